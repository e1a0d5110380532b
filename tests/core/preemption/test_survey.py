"""Clusters with too many pods for one event to weigh."""

import pytest
from msgspec.structs import replace

from extender.core.api.records import Budget, Requirement, Topology
from extender.core.preemption import victims
from tests.core.given import RACK, START, amounts, gang, given, node, occupants, pod, urgent

NODES = 600


def racks():
    return [node(f"node-{row}", rack=f"r{row // 10}") for row in range(NODES)]


def gangs_on(rows, size):
    rows = [f"node-{row}" for row in rows]
    firsts = range(0, len(rows), size)
    made = (gang(f"on-{rows[at]}", size, gpus=8, on=rows[at : at + size]) for at in firsts)
    return [record for each in made for record in each]


def guarded(apps, allowed):
    pods = [replace(p, labels={"app": apps(row)}) for row, p in enumerate(occupants(NODES))]
    selectors = {app: (Requirement("app", "In", (app,)),) for app in allowed}
    return pods + [Budget("default", app, selectors[app], n) for app, n in allowed.items()]


def test_lowest_priority_goes_wherever_it_runs():
    pods = [replace(p, priority=0 if p.node == "node-599" else 5) for p in occupants(NODES)]
    assert given(racks(), pods).put(urgent(1)).wait(1).evicted() == ["occupant-599"]


def test_pod_in_no_gang_goes_before_any_gang():
    cluster = given(racks(), gangs_on(range(NODES - 2), 2), occupants(NODES)[-2:]).wait(1)
    assert cluster.put(urgent(2)).wait(1).evicted() == ["occupant-598", "occupant-599"]


def test_small_gang_at_the_far_end_goes_before_a_large_one():
    cluster = given(racks(), gangs_on(range(596), 596), gangs_on(range(596, 600), 4)).wait(1)
    assert len(cluster.put(urgent(2)).wait(2).evicted()) == 4


def test_victims_are_found_under_budgets_that_are_far_apart():
    pods = guarded(lambda row: "abc"[row // 200], {"a": 1, "b": 0, "c": 1})
    evicted = given(racks(), pods).put(urgent(2)).wait(2).evicted()
    assert sorted(int(name.removeprefix("occupant-")) // 200 for name in evicted) == [0, 2]


def test_victims_are_found_in_the_one_rack_that_can_be_cleared():
    pods = guarded(lambda row: "free" if row % 10 or row == 590 else "a", {"a": 0})
    cluster = given(racks(), pods).put(urgent(10, topology=Topology(RACK))).wait(2)
    assert cluster.evicted() == [f"occupant-{row}" for row in range(590, 600)]


def test_min_resources_beyond_the_shortlist_is_cleared_too():
    cluster = given(racks(), occupants(NODES)).put(urgent(1, resources=amounts(gpus=800)))
    assert len(cluster.wait(2).evicted()) == 100


def test_gang_behind_does_not_take_the_only_victim_while_the_survey_goes_on():
    cluster = given(racks(), guarded(lambda row: "a" if row < 599 else "free", {"a": 0}))
    cluster.put(urgent(1), gang("later", 1, gpus=8, cpu=2, priority=10, created=START + 1)).wait(3)
    assert cluster.delete("occupant-599").plan("urgent") == ["node-599"]


@pytest.mark.parametrize("eased", [False, True])
def test_search_in_vain_is_not_repeated_for_each_pod_that_ends(monkeypatch, eased):
    searches, choose = [], victims._Choice
    monkeypatch.setattr(victims, "_Choice", lambda *terms: searches.append(1) or choose(*terms))
    cluster = given(racks(), guarded(lambda _: "a", {"a": 0})).put(urgent(1)).wait(0.2)
    for number in range(5):
        visitor = pod(f"visitor-{number}", node="node-0")
        cluster.put(visitor).delete(visitor)
    assert len(searches) == 1
    cluster.put(Budget("default", "a", (), int(eased))).wait(31)
    assert len(cluster.evicted()) == eased
