"""Whether another of the scheduler's pods could take over."""

import json

import pytest

from extender.kube.client import Client
from extender.kube.install import Install
from tests.kube.scripted import Scripted, failure, item, kubeconfig, page


def pod(name, ready="True", **metadata):
    return item(name, **metadata) | {"status": {"conditions": [{"type": "Ready", "status": ready}]}}


@pytest.mark.parametrize(
    ("reply", "lacks"),
    [
        (page(pod("one")), True),
        (page(pod("one"), pod("two", "False"), item("unscheduled")), True),
        (page(pod("one"), pod("two", deletionTimestamp="2026-01-01T00:00:00Z")), True),
        (page(pod("one", "False"), pod("two")), False),
        (page(), False),  # Beside the default scheduler.
        (failure(403), False),
    ],
)
def test_standby_is_lacking_only_if_the_pods_show_that(reply, lacks, tmp_path):
    with Scripted() as api:
        (file := tmp_path / "config").write_text(json.dumps(kubeconfig({"server": api.url}, {})))
        install = Install(Client.connect(str(file)), "ml")
        for identity in "one", "one_uuid":
            api.says(reply)
            assert install.lacks_a_standby(identity) is lacks
