"""Whatever status a PodGroup shows can be written back, and then reads the same."""

import json

import pytest

from extender.core.api.records import Dialect, GroupStatus
from extender.objects.groups import decode_group, status_patch
from testbed.objects import pod_group


def read(patch):
    return decode_group(Dialect.PLUGINS, json.dumps(pod_group("odd", 1) | patch).encode()).status


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("9999-12-31T23:59:59-01:00", "9999-12-31T23:59:59Z"),
        ("9999-12-31T23:59:59.999999Z", "9999-12-31T23:59:59Z"),
        ("0001-01-01T00:00:00+01:00", "0001-01-01T00:00:00Z"),
        ("0999-06-01T12:00:00-01:00", "0999-06-01T13:00:00Z"),
        ("0000-12-31T23:59:59-01:00", None),
    ],
)
def test_start_time_is_written_as_the_nearest_that_utc_has(given, written):
    status = read({"status": {"phase": "Running", "scheduleStartTime": given}})
    patch = status_patch(Dialect.PLUGINS, status)
    assert patch["status"]["scheduleStartTime"] == written
    assert read(patch) == status


def test_counts_are_written_within_32_bits():
    patch = status_patch(Dialect.PLUGINS, GroupStatus("Running", 2**31, 2**40, 2**63))
    assert read(patch) == GroupStatus("Running", *[2**31 - 1] * 3)
