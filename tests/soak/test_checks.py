"""The soak's checks fail when they should."""

import pytest

from testbed.objects import apart, members, nodes, occupants, pod
from tests.soak.checks import Splits, Violation, check_apart, check_memory, check_room
from tests.soak.workload import jobs


@pytest.mark.parametrize("extra", [{"gpus": 1}, {"cpu": "62001m"}])
def test_node_may_be_full_but_no_fuller(extra):
    full = occupants(2, gpus=4, per_node=2)
    check_room(nodes(1), [*full, pod("pending", **extra)])
    with pytest.raises(Violation, match="node-0 is overbooked"):
        check_room(nodes(1), [*full, pod("bound", nodeName="node-0", **extra)])


def test_gang_may_be_split_only_for_a_moment():
    splits = Splits()
    splits.check({"brief", "stuck"}, now=0)
    splits.check({"stuck"}, now=1)
    with pytest.raises(Violation, match=r"left split: stuck$"):
        splits.check({"stuck"}, now=4)


def test_gang_that_a_kill_split_gets_longer_but_not_for_ever():
    splits = Splits()
    splits.excuse({"train"}, now=0)
    splits.check({"train"}, now=30)
    splits.excuse({"train"}, now=40)
    with pytest.raises(Violation, match="left split"):
        splits.check({"train"}, now=60)


def test_memory_may_warm_up_but_not_keep_growing():
    assert check_memory([70, 75, *[80] * 10]) == (80, 80)
    with pytest.raises(Violation, match="memory grew"):
        check_memory(list(range(70, 82)))


def test_seed_decides_the_jobs():
    assert list(jobs(50, seed=1)) == list(jobs(50, seed=1)) != list(jobs(50, seed=2))


def test_members_that_share_a_node_against_their_anti_affinity_are_found():
    pods = members("g", 2, affinity=apart("g"))
    check_apart(pods)
    for each in pods:
        each["spec"]["nodeName"] = "node-0"
    with pytest.raises(Violation, match="g-0 and g-1 share node-0"):
        check_apart(pods)


def test_ordinary_pod_beside_a_member_that_it_shuns_is_found():
    shy = pod("shy", affinity=apart("g"), nodeName="node-0")
    check_apart([shy, pod("g-0", "g", nodeName="node-1"), pod("h-0", "h", nodeName="node-0")])
    with pytest.raises(Violation, match="shy and g-0 share node-0"):
        check_apart([shy, pod("g-0", "g", nodeName="node-0")])
