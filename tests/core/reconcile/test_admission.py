"""Plans and reservations: who gets room, and whom it is kept from."""

import pytest
from msgspec.structs import replace

from extender.core.api.effects import Step
from extender.core.api.events import Mode, ModeChanged
from extender.core.api.records import GroupStatus, HostPort, Phase, Taint
from tests.core.given import START, gang, given, group, members, node, nodes, occupants, pod


def test_gang_that_does_not_fit_reserves_nothing():
    cluster = given(nodes(2), gang("train", 3, gpus=8))
    refusal = cluster.filter("train-0").refusal
    assert refusal == "gang default/train: 2 of 3 members fit; short of nvidia.com/gpu"
    assert cluster.filter(pod("solo", gpus=8)).nodes == ["node-0", "node-1"]


def test_reservation_keeps_ordinary_pods_off_only_the_room_it_needs():
    cluster = given(nodes(3), gang("train", 2, gpus=8))
    assert cluster.filter(pod("solo", gpus=1)).nodes == ["node-2"]
    assert cluster.filter(pod("cpu-only")).nodes == ["node-0", "node-1", "node-2"]


def test_ordinary_pod_is_told_whose_reservation_it_is_and_woken_when_that_ends():
    cluster = given(nodes(1), gang("train", 1, gpus=8), pod("solo", gpus=8))
    assert cluster.filter("solo").refusal == "the room is reserved for gang default/train"
    assert cluster.delete("train-0").woken() == ["solo"]


def test_ordinary_pod_is_checked_again_at_its_bind():
    cluster = given(nodes(1), pod("solo", gpus=8))
    assert cluster.filter("solo").nodes == ["node-0"]
    cluster.put(gang("train", 1, gpus=8))
    assert "reserved for gang default/train" in cluster.bind("solo", "node-0")


def test_reserved_host_port_is_kept_too():
    cluster = given(nodes(2), gang("train", 1, ports=(HostPort(80),)))
    assert cluster.filter(pod("solo", ports=(HostPort(80, address="10.0.0.1"),))).nodes == [
        "node-1"
    ]


def test_other_schedulers_ordinary_pod_passes_and_takes_room_once_bound():
    cluster = given(nodes(1), gang("train", 1, gpus=8))
    stranger = pod("stranger", gpus=8, scheduler="other")
    assert cluster.filter(stranger).nodes == ["node-0"]
    assert cluster.bind(stranger, "node-0") == ""
    assert cluster.wait().plan("train") == []


def test_two_gangs_that_each_fit_alone_do_not_share_the_room():
    cluster = given(nodes(4), gang("a", 3, gpus=8), gang("b", 3, gpus=8))
    assert len(cluster.plan("a")) == 3
    assert "the room is reserved for gang default/a" in cluster.filter("b-0").refusal


def test_freed_room_goes_by_priority_then_age_whoever_asks_first():
    waiters = [
        gang("new", 1, gpus=8, created=START + 2),
        gang("old", 1, gpus=8, created=START + 1),
        gang("high", 1, gpus=8, created=START + 3, priority=1, preempts=False),
    ]
    cluster = given(nodes(1), occupants(1), *waiters)
    for leaves, starts in [("occupant-0", "high"), ("high-0", "old"), ("old-0", "new")]:
        cluster.delete(leaves).schedule(*dict.fromkeys(["new-0", f"{starts}-0"]))
        assert list(cluster.bound()) == [f"{starts}-0"]


def test_split_gang_goes_before_any_priority():
    half = gang("half", 2, gpus=8, on=["node-0"])
    cluster = given(nodes(2), half, gang("high", 1, gpus=8, priority=9, preempts=False))
    assert (cluster.plan("half"), cluster.plan("high")) == (["node-1"], [])


def test_gang_that_does_not_fit_blocks_nobody_behind_it():
    cluster = given(nodes(2), gang("big", 3, gpus=8), gang("small", 1, gpus=8, created=START + 1))
    assert cluster.plan("small") == ["node-0"]


def test_pod_group_that_has_run_before_dates_from_its_new_members():
    reused = group("again", 1, created=START - 100, status=GroupStatus(started=START - 90))
    rerun = members("again", 1, gpus=8, created=START + 5)
    cluster = given(nodes(1), reused, rerun, gang("first-run", 1, gpus=8))
    assert cluster.plan("first-run") == ["node-0"]


def test_gang_has_the_priority_of_its_lowest_member():
    mixed = [group("mixed", 2), pod("a", "mixed", gpus=4, priority=9), pod("b", "mixed", gpus=4)]
    cluster = given(nodes(1), mixed, gang("even", 1, gpus=8, priority=5))
    assert cluster.plan("even") == ["node-0"]


def test_pod_of_higher_priority_takes_reserved_room_and_the_plan_is_redone():
    cluster = given(nodes(3), gang("train", 2, gpus=8), pod("urgent", gpus=8, priority=1))
    assert cluster.filter("urgent").nodes == ["node-0", "node-1", "node-2"]
    assert cluster.bind("urgent", "node-0") == ""
    assert cluster.wait().plan("train") == ["node-1", "node-2"]


def test_gang_of_higher_priority_takes_reserved_room_only_if_it_must():
    cluster = given(nodes(3), gang("low", 2, gpus=8)).put(gang("high", 1, gpus=8, priority=1))
    assert (cluster.plan("low"), cluster.plan("high")) == (["node-0", "node-1"], ["node-2"])
    cluster.put(gang("higher", 1, gpus=8, priority=2))
    assert (cluster.plan("low"), len(cluster.plan("high")), len(cluster.plan("higher"))) == (
        [],
        1,
        1,
    )


def test_nominated_pod_takes_room_against_equal_priority_but_not_higher():
    nominee = pod("nominee", gpus=8, priority=5, nominated="node-0")
    assert given(nodes(1), nominee, gang("same", 1, gpus=8, priority=5)).plan("same") == []
    assert given(nodes(1), nominee, gang("high", 1, gpus=8, priority=6)).plan("high") == ["node-0"]


def test_nominated_pod_is_not_kept_from_its_own_room():
    cluster = given(nodes(1), pod("nominee", gpus=8, nominated="node-0"))
    assert cluster.filter("nominee").nodes == ["node-0"]


def test_terminating_pod_takes_room_and_a_finished_one_does_not():
    cluster = given(nodes(1), occupants(1, terminating=True), gang("train", 1, gpus=8))
    assert cluster.plan("train") == []
    assert cluster.change("occupant-0", phase=Phase.SUCCEEDED).plan("train") == ["node-0"]


def test_plan_moves_off_a_node_that_is_tainted_or_deleted():
    first, second, _ = all_three = nodes(3)
    cluster = given(all_three, gang("train", 1, gpus=8))
    cluster.put(replace(first, taints=(Taint("repair", "NoSchedule"),)))
    assert cluster.plan("train") == ["node-1"]
    assert cluster.delete(second).plan("train") == ["node-2"]


def test_refusal_names_the_constraint_that_rules_nodes_out():
    tainted = node("tainted", taints=(Taint("repair", "NoSchedule"),))
    cluster = given(node("ok"), tainted, node("off", cordoned=True), gang("train", 2, gpus=8))
    assert cluster.filter("train-0").refusal.endswith(
        "a cordon rules out 1 node; taint repair rules out 1 node"
    )


def test_refusal_names_the_gang_ahead():
    cluster = given(nodes(1), gang("a", 2, gpus=8), gang("b", 2, gpus=8))
    assert cluster.filter("b-0").refusal.endswith("gang default/a is ahead of it")


def test_members_beyond_the_minimum_wait_for_it_then_go_like_ordinary_pods():
    cluster = given(nodes(3), gang("train", 2, gpus=8), pod("z-extra", "train", gpus=4))
    assert "until the minimum has started" in cluster.filter("z-extra").refusal
    assert cluster.schedule("train-0", "train-1").wait().woken() == ["z-extra"]
    assert cluster.bind("z-extra", "node-2") == ""


def test_stale_cache_admits_no_new_gang_but_lets_ordinary_pods_go():
    cluster = given(nodes(1))
    cluster.send(ModeChanged(Mode.STALE))
    assert "lost touch" in cluster.put(gang("train", 1)).filter("train-0").refusal
    assert cluster.filter(pod("solo")).nodes == ["node-0"]
    cluster.send(ModeChanged(Mode.ACTIVE))
    assert cluster.woken() == ["train-0"]


def test_story_is_reported_once_for_each_step():
    cluster = given(nodes(1), occupants(1), gang("train", 1, gpus=8))
    cluster.filter("train-0")
    cluster.delete("occupant-0").schedule("train-0").wait().delete("train-0")
    assert cluster.steps() == [Step.COMPLETE, Step.WAITING, Step.PLANNED, Step.RELEASED, Step.ENDED]


def test_pod_group_created_after_its_pods_has_had_its_first_run_too():
    late_group = group("again", 1, created=START + 1)
    cluster = given(nodes(1), members("again", 1, gpus=8), late_group, status=False)
    cluster.schedule("again-0").put(occupants(1), gang("other", 1, gpus=8, created=START + 50))
    cluster.delete("again-0").put(pod("rerun", "again", gpus=8, created=START + 99))
    assert cluster.delete("occupant-0").plan("other") == ["node-0"]


@pytest.mark.parametrize(
    ("cpu", "count", "load"),
    [
        (63, 32, [(0, 12, 1), (1, 8, 6)]),
        (95, 64, [(4, 32, 1), (0, 2, 7), (1, 24, 2)]),
        (95, 32, [(4, 4, 1), (1, 16, 4), (0, 6, 4)]),
    ],
)
def test_large_mixed_gang_that_fits_only_as_the_same_load_on_each_node_is_planned(cpu, count, load):
    pods = [
        pod(f"p{kind}-{index}", "train", gpus=gpus, cpu=cores)
        for kind, (gpus, cores, each) in enumerate(load)
        for index in range(each * count)
    ]
    cluster = given(nodes(count, cpu=cpu), group("train", len(pods)), pods)
    assert len(cluster.plan("train")) == len(pods)
