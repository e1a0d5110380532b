"""Room is held for a gang that later pods have overtaken, and for no other."""

from extender.core.api.records import Owner
from tests.core.given import START, amounts, gang, given, group, nodes, occupants, pod

LATER = START + 1


def overtaken(**later):
    """`big` needs both nodes; a later pod takes half of one."""
    blocker = pod("blocker", gpus=4, node="node-0", **{"created": LATER, **later})
    return given(nodes(2), gang("big", 2, gpus=8), blocker, reserve_after=10)


def small(**details):
    return pod("small", gpus=4, **{"created": LATER, **details})


def test_room_is_held_only_once_the_gang_has_waited():
    cluster = overtaken()
    assert cluster.wait(9).filter(small()).nodes == ["node-0", "node-1"]
    assert cluster.wait(2).filter(small()).refusal == "the room is reserved for gang default/big"
    assert len(cluster.delete("blocker").plan("big")) == 2


def test_waiting_counts_from_quorum_and_not_from_the_pod_group():
    cluster = overtaken().delete("big-1").wait(100).put(pod("big-new", "big", gpus=8))
    assert cluster.wait(9).filter(small()).nodes


def test_waiting_is_not_forgotten_in_a_restart():
    old = gang("big", 2, gpus=8, created=START - 100)
    cluster = given(nodes(2), old, occupants(1, gpus=4), reserve_after=10)
    assert cluster.filter(small()).refusal


def test_nothing_is_held_while_older_work_blocks_the_gang_anyway():
    assert overtaken(created=START - 1).wait(20).filter(small()).nodes


def test_nothing_is_held_against_work_that_outranks_the_gang():
    assert overtaken(priority=1).wait(20).filter(small()).nodes


def test_hold_ends_when_work_of_higher_priority_takes_the_room():
    cluster = overtaken().wait(20).put(pod("urgent", gpus=4, priority=1)).schedule("urgent")
    assert cluster.wait().filter(small()).nodes


def test_gang_that_can_never_fit_holds_nothing():
    cluster = given(nodes(2), gang("huge", 3, gpus=8), reserve_after=10)
    assert cluster.wait(20).filter(small()).nodes


def test_hold_keeps_out_later_gangs_but_not_older_ones():
    cluster = overtaken().wait(20)
    cluster.put(gang("young", 1, gpus=4, created=LATER), gang("old", 1, gpus=4, created=START - 1))
    assert cluster.plan("old") == ["node-0"]


def test_later_gang_waits_behind_the_hold():
    assert overtaken().wait(20).put(gang("young", 1, gpus=4, created=LATER)).plan("young") == []


def test_held_room_is_lent_to_a_pod_that_ends_in_time():
    cluster = overtaken(lifetime=100).wait(20)
    assert cluster.filter(small(lifetime=80)).nodes == ["node-0", "node-1"]
    assert cluster.filter(small(lifetime=82)).refusal


def test_nothing_is_lent_if_the_gang_could_start_at_any_time():
    assert overtaken().wait(20).filter(small(lifetime=1)).refusal


def test_hold_takes_the_nodes_that_are_nearest_to_free():
    busy = [pod(f"x{i}", gpus=g, node=f"node-{i}", created=LATER) for i, g in enumerate([4, 1, 2])]
    cluster = given(nodes(3), gang("big", 2, gpus=8), busy, reserve_after=10).wait(20)
    assert cluster.filter(small()).nodes == ["node-0"]


def test_hold_lets_a_later_app_have_the_executors_that_it_needs_to_finish():
    app = group("app", 1, resources=amounts(gpus=8), created=LATER)
    driver = pod("driver", "app", gpus=4, node="node-0", created=LATER)
    cluster = given(nodes(2), gang("big", 2, gpus=8), app, driver, reserve_after=10).wait(20)
    assert cluster.filter(small()).refusal
    assert cluster.filter(pod("executor", "app", gpus=4, created=LATER)).nodes


def test_hold_lets_a_later_driver_have_executors_even_if_it_has_none_reserved():
    driver = pod("driver", "app", gpus=4, node="node-0", created=LATER)
    cluster = given(nodes(2), gang("big", 2, gpus=8), group("app", 1), driver, reserve_after=10)
    executor = pod("x", "app", gpus=4, created=LATER, owner=Owner("Pod", "driver", driver.uid))
    assert cluster.wait(20).filter(executor).nodes


def test_nothing_is_held_against_daemon_sets_which_never_leave():
    assert overtaken(owner=Owner("DaemonSet", "logs", "uid")).wait(20).filter(small()).nodes


def test_long_queue_for_another_pool_does_not_keep_a_gang_from_its_hold():
    elsewhere = {"selector": {"pool": "other"}, "created": START - 9}
    line = [gang(f"q{index}", 1, cpu=1 + index, **elsewhere) for index in range(40)]
    assert overtaken().put(*line).wait(20).filter(small()).refusal


def test_stream_of_gangs_does_not_starve_an_older_ordinary_pod():
    plain = pod("plain", gpus=8, refusal="Insufficient nvidia.com/gpu")
    cluster = given(nodes(1), plain, gang("young", 1, gpus=8, created=LATER), reserve_after=10)
    assert cluster.filter("plain").refusal
    assert cluster.wait(10).schedule("plain").bound() == {"plain": "node-0"}


def test_overtaken_gangs_hold_one_at_a_time():
    busy = [pod(f"x{n}", gpus=4, node=f"node-{n}", created=LATER) for n in range(4)]
    cluster = given(nodes(4), gang("a", 2, gpus=8), gang("b", 2, gpus=8), busy, reserve_after=10)
    assert cluster.wait(20).filter(small()).nodes == ["node-2", "node-3"]


def test_hold_takes_the_node_that_the_fewest_pods_have_to_leave():
    many = [pod(f"x{n}", gpus=1, node="node-0", created=LATER) for n in range(2)]
    one = pod("one", gpus=4, node="node-1", created=LATER)
    cluster = given(nodes(2), gang("big", 1, gpus=8), many, one, reserve_after=10).wait(20)
    assert cluster.filter(small()).nodes == ["node-0"]


def test_after_a_hold_with_no_end_in_sight_only_the_first_in_line_holds_at_once():
    stuck = gang("stuck", 3, gpus=8, created=START - 9)
    for ahead, rests in ((stuck, True), ([], False)):
        cluster = overtaken().put(ahead).wait(110).delete("blocker").delete(gang("big", 2))
        again = pod("again", gpus=4, node="node-0", created=LATER)
        cluster.put(again, gang("next", 2, gpus=8)).wait(290)
        assert bool(cluster.filter(small()).nodes) == rests
        assert cluster.wait(20).filter(small()).refusal
