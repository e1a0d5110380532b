"""What kube-scheduler's own configuration changes in where a pod fits."""

import pytest

from extender.core.api.settings import Profile
from tests.core.constrained import at
from tests.core.given import GPU, gang, given, nodes, on, pod


def test_added_affinity_holds_for_the_pods_of_its_profile_only():
    profiles = (Profile("batch", added_affinity=at("node-1")),)
    gangs = gang("ours", 1, scheduler="batch") + gang("other", 1, cpu=64)
    names = ("batch", "default-scheduler")
    cluster = given(nodes(2), gangs, profiles=profiles, scheduler_names=names)
    assert (cluster.plan("ours"), cluster.plan("other")) == (on(1), on(0))


@pytest.mark.parametrize(
    "ignored", [{"ignored_resources": (GPU,)}, {"ignored_groups": ("nvidia.com",)}]
)
def test_ignored_resource_need_not_be_there(ignored):
    profiles = (Profile("default-scheduler", **ignored),)
    assert given(nodes(1, gpus=0), gang("g", 2, gpus=8), profiles=profiles).plan("g") == on(0, 0)


def test_nomination_by_another_scheduler_keeps_no_room():
    foreign = pod("foreign", gpus=8, nominated="node-0", scheduler="other", priority=9)
    assert given(nodes(1), foreign, gang("train", 1, gpus=8)).plan("train") == on(0)
