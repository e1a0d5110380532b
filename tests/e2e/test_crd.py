"""Our PodGroup CRD takes what job operators write, and no nonsense."""

import pytest

from testbed.api import ApiError
from testbed.objects import pod_group

ACCEPTED = [
    {},
    {"minMember": 2**31 - 1},
    {"minMember": 1, "scheduleTimeoutSeconds": 0},
    {"minMember": 1, "scheduleTimeoutSeconds": -1},
    {"minResources": {"cpu": 2, "memory": "1.5Gi", "nvidia.com/gpu": "8"}},
    *({"minResources": {"cpu": text}} for text in ("100m", ".5", "5.", "+1k", "1E", "12e-3")),
]
REJECTED = [
    {"minMember": 0},
    {"minMember": "3"},
    {"minMember": 1.5},
    {"scheduleTimeoutSeconds": "1m"},
    {"minResources": ["cpu"]},
    *({"minResources": {"cpu": value}} for value in ("", "lots", "1K", "1 Gi", "1gi", ".", 0.5)),
]


@pytest.mark.parametrize("spec", ACCEPTED, ids=str)
def test_valid_spec_is_stored_as_written(idle, spec):
    group = {**pod_group("train", 1), "spec": spec}
    idle.create(group)
    assert idle.get(group)["spec"] == spec


@pytest.mark.parametrize("spec", REJECTED, ids=str)
def test_invalid_spec_is_rejected_with_the_field_named(idle, spec):
    with pytest.raises(ApiError, match=f"422.*spec.{next(iter(spec))}"):
        idle.create({**pod_group("train", 1), "spec": spec})


def test_status_is_a_subresource_with_every_field_of_scheduler_plugins(idle):
    counts = {"running": 1, "succeeded": 2, "failed": 3}
    started = "2026-01-01T00:00:00Z"
    status = {"phase": "Running", "occupiedBy": "ml/train", "scheduleStartTime": started, **counts}
    group = {**pod_group("train", 1), "status": status}
    idle.create(group)
    assert "status" not in idle.get(group)
    idle.patch(group, {"status": status})
    assert idle.get(group)["status"] == status
