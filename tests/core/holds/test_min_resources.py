"""`minResources`: free before the first member starts, and reserved while one lives."""

import pytest

from extender.core.api.records import Phase, Taint, Topology
from tests.core.given import RACK, START, amounts, gang, given, group, node, nodes, pod

TAINTED = (Taint("dedicated", "NoSchedule"),)


def spark(name, wants, created=START, **driver):
    terms = group(name, 1, resources=wants, created=created)
    return [terms, pod(f"{name}-driver", name, created=created, **driver)]


def running_app():
    return given(node("only", cpu=3), spark("a", amounts(cpu=3))).schedule("a-driver").wait()


def test_driver_starts_only_when_min_resources_is_free():
    cluster = given(nodes(1), spark("app", amounts(cpu=100)))
    assert "minResources is not free; short of cpu" in cluster.filter("app-driver").refusal
    assert cluster.explain("app").short == {"cpu": 36_000}
    assert cluster.put(node("late")).woken() == ["app-driver"]


def test_unused_room_is_kept_from_gangs_and_ordinary_pods_but_not_executors():
    cluster = running_app().put(gang("other", 1))
    assert "reserved for gang default/a" in cluster.filter("other-0").refusal
    assert "reserved for gang default/a" in cluster.filter(pod("solo")).refusal
    assert cluster.filter(pod("a-executor", "a", cpu=2)).nodes == ["only"]


def test_room_is_reserved_from_the_plan_on():
    cluster = given(node("only", cpu=3), spark("a", amounts(cpu=2)), spark("b", amounts(cpu=2)))
    assert (cluster.plan("a"), cluster.plan("b")) == (["only"], [])


def test_unused_min_resources_leaves_the_rest_of_the_room_to_others():
    cluster = running_app().put(node("more", cpu=2), gang("two", 2), gang("z-one", 1))
    assert (len(cluster.plan("two")), cluster.plan("z-one")) == (2, [])


def test_unused_min_resources_survives_an_executors_crash_and_a_restart():
    cluster = running_app().put(pod("a-executor", "a", cpu=2)).schedule("a-executor")
    cluster.change("a-executor", phase=Phase.FAILED)
    assert cluster.filter(pod("solo")).refusal
    assert cluster.restarted().filter(pod("solo")).refusal


def test_unused_min_resources_ends_with_the_last_live_member():
    cluster = running_app().put(pod("solo")).schedule("solo")
    assert cluster.change("a-driver", phase=Phase.SUCCEEDED).woken() == ["solo"]


def test_priority_outranks_unused_min_resources():
    assert running_app().filter(pod("urgent", priority=1)).nodes == ["only"]


def test_apps_that_ask_for_more_than_there_is_do_not_block_each_other():
    apps = [spark(name, amounts(cpu=3), node="only") for name in "ab"]
    assert given(node("only", cpu=4), *apps).filter(pod("a-executor", "a")).nodes == ["only"]


def test_room_on_nodes_that_the_gang_cannot_use_does_not_count():
    cluster = given(nodes(1), node("master", taints=TAINTED), spark("app", amounts(cpu=100)))
    assert cluster.plan("app") == []


def test_pinned_driver_does_not_confine_its_executors():
    on_demand = node("on-demand", cpu=2, gpus=0, labels={"pool": "drivers"})
    app = spark("app", amounts(cpu=10, gpus=8), selector={"pool": "drivers"})
    assert given(on_demand, node("gpu", taints=TAINTED), app).plan("app") == ["on-demand"]


def test_worker_that_has_succeeded_has_no_room_kept():
    job = gang("mpi", 2, resources=amounts(cpu=2), on=["only"] * 2)
    cluster = given(node("only", cpu=2), job).change("mpi-1", phase=Phase.SUCCEEDED)
    assert cluster.filter(pod("solo")).nodes == ["only"]


def test_min_resources_that_is_too_low_does_not_hide_the_real_requests():
    assert given(nodes(1), gang("train", 2, gpus=8, resources=amounts(cpu=2))).plan("train") == []


def torch(name, *where):
    return gang(name, 2, gpus=8, resources=amounts(gpus=16), on=where)


def test_unused_min_resources_does_not_keep_out_another_gangs_replacement():
    cluster = given(nodes(3), torch("a", "node-0"), torch("b", "node-1"))
    assert cluster.plan("a") == ["node-2"]


def test_lost_member_is_not_held_twice_as_assignment_and_as_min_resources():
    cluster = given(nodes(3), torch("a", "node-0", "node-1")).delete("a-1")
    assert cluster.put(gang("next", 1, gpus=8)).plan("next") == ["node-2"]


def test_evicted_executors_room_is_not_reserved_again_at_the_drivers_priority():
    app = spark("a", amounts(cpu=2, gpus=8), node="node-0", priority=100)
    executor = pod("x", "a", gpus=8, node="node-0")
    cluster = given(nodes(1), app, executor, gang("urgent", 1, gpus=8, priority=10))
    assert cluster.delete(*cluster.evicted()).plan("urgent") == ["node-0"]


def test_driver_with_a_required_topology_goes_where_min_resources_fits():
    racks = [node("a-0", cpu=2, rack="a"), node("b-0", cpu=64, rack="b")]
    app = spark("app", amounts(cpu=20), topology=Topology(required=RACK))
    assert given(racks, app).plan("app") == ["b-0"]


def test_room_that_deleted_members_leave_is_let_go_after_the_timeout_also_after_a_restart():
    cluster = given(nodes(2), torch("a", "node-0", "node-1"), gang("next", 1, gpus=8)).delete("a-1")
    assert (cluster.wait(59).plan("next"), cluster.wait(2).plan("next")) == ([], ["node-1"])
    assert cluster.restarted().wait(61).plan("next") == ["node-1"]


@pytest.mark.parametrize("restart", [False, True])
def test_raised_min_resources_takes_nothing_until_it_is_free(restart):
    cluster = running_app().put(node("more", cpu=2))
    cluster.put(group("a", 1, resources=amounts(cpu=10_000), is_edited=True))
    cluster = cluster.restarted() if restart else cluster
    assert cluster.filter(pod("solo")).nodes
    assert "not free yet" in cluster.explain("a").reason


def test_raised_min_resources_comes_after_the_gangs_that_were_waiting():
    cluster = running_app().put(gang("older", 1, cpu=2)).wait(5)
    cluster.put(group("a", 1, resources=amounts(cpu=5), is_edited=True))
    assert len(cluster.put(node("more", cpu=2)).plan("older")) == 1
    cluster.put(node("most", cpu=2), gang("younger", 1, cpu=2, created=START + 100))
    assert (cluster.plan("younger"), cluster.explain("a").reason) == ([], "")


def test_member_that_leaves_does_not_renew_the_hold_on_what_others_have_left():
    ray = gang(
        "ray", 3, minimum=2, gpus=8, resources=amounts(gpus=24), on=[f"node-{i}" for i in range(3)]
    )
    cluster = given(nodes(3), ray, gang("next", 1, gpus=8)).delete("ray-2").wait(50)
    cluster.put(pod("brief", "ray", node="node-0")).delete("brief")
    assert cluster.wait(11).plan("next") == ["node-2"]
