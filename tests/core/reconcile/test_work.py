"""How much work the engine does, counted in calls and never timed."""

import pytest
from msgspec.structs import replace

from extender.core.api.events import BindEnded
from extender.core.api.records import Topology
from extender.core.placement import packing
from extender.core.plans import overbooking, planning
from extender.core.reconcile import waiting
from extender.core.state import member_cache
from tests.core.given import RACK, amounts, gang, given, group, members, node, nodes, occupants, pod

SIZE = 400


@pytest.fixture
def spy(monkeypatch):
    def watch(module, name):
        calls, real = [], getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args: calls.append(args) or real(*args))
        return calls

    return watch


def test_of_many_like_gangs_only_the_first_is_tried(spy):
    cluster = given(nodes(2), occupants(2), *(gang(f"g{index}", 2, gpus=8) for index in range(50)))
    tried = spy(planning, "lay_out")
    cluster.delete("occupant-0")
    assert len(tried) == 1


def test_pod_that_leaves_no_room_for_a_member_gets_no_gang_tried(spy):
    cluster = given(nodes(1), occupants(1), pod("web", node="node-0"), gang("train", 1, gpus=8))
    tried = spy(planning, "lay_out")
    cluster.delete("web")
    assert tried == []


def test_pod_that_leaves_its_rack_still_too_small_gets_no_gang_tried(spy):
    racks = [node(f"node-{row}", rack=f"r{row // 2}") for row in range(3)]
    tenants = pod("web", node="node-0"), pod("job", gpus=1, node="node-1")
    cluster = given(racks, *tenants, gang("train", 2, gpus=8, topology=Topology(RACK)))
    tried = spy(planning, "lay_out")
    cluster.delete("web")
    assert tried == []
    assert sorted(cluster.delete("job").plan("train")) == ["node-0", "node-1"]


def test_repeated_refusal_is_not_worked_out_again(spy):
    cluster = given(nodes(2), gang("train", 3, gpus=8))
    work = spy(planning, "lay_out"), spy(waiting, "shortfall")
    for _ in range(3):
        assert cluster.wait(2).filter("train-0").refusal
    assert work == ([], [])


def test_failed_search_is_not_repeated_for_room_that_the_gang_has_no_use_for(spy):
    mixed = [*members("train", 4, gpus=5), pod("odd", "train", gpus=4)]
    cluster = given(nodes(4), node("far", gpus=0), group("train", 5), mixed, occupants(4, gpus=0))
    searches = spy(packing, "_Search")
    for index in range(4):
        cluster.delete(f"occupant-{index}")
    assert (cluster.plan("train"), searches) == ([], [])


def test_binding_does_not_look_at_every_plan(spy):
    plans = [gang(f"g{index}", 1, resources=amounts(cpu=4)) for index in range(20)]
    cluster = given(nodes(5), *plans, pod("solo"))
    looks = spy(overbooking, "_lost_assignments")
    assert (list(cluster.schedule("solo").wait().bound()), looks) == (["solo"], [])


def ungated_one_by_one(pods):
    cluster = given(nodes(8), group("g", SIZE), [replace(each, gated=True) for each in pods])
    assert [bool(cluster.filter(each).nodes) for each in pods].index(True) == SIZE - 1


def without_a_pod_group(pods):
    cluster = given(nodes(8))
    assert all(cluster.filter(each).refusal for each in pods)


def beyond_the_minimum(pods):
    cluster = given(nodes(8), group("g", 1, resources=amounts(cpu=20)), pods)
    assert len(cluster.schedule(*pods).bound()) == SIZE


def with_failing_bindings(pods):
    cluster = given(nodes(8), group("g", SIZE), pods)
    cluster.holds_bindings = True
    for each in cluster.schedule(*pods).bound():
        cluster.send(BindEnded(f"uid-{each}", "denied by a webhook"))
    assert all(cluster.answer(each.name) for each in pods)


@pytest.mark.parametrize(
    "story", [ungated_one_by_one, without_a_pod_group, beyond_the_minimum, with_failing_bindings]
)
def test_large_gang_is_not_counted_again_for_each_member(monkeypatch, story):
    visited, real = [], member_cache.Members

    def counting(key, pods, *rest):
        visited.append(len(pods))
        return real(key, pods, *rest)

    monkeypatch.setattr(member_cache, "Members", counting)
    story(members("g", SIZE, cpu=0.1))
    assert sum(visited) <= 20 * SIZE
