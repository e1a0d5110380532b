import pytest

from extender.core.api.records import Phase
from extender.core.gangs.phase import TRANSITIONS, GangPhase, Lifecycle
from tests.core.given import given, group, members, nodes, occupants


def test_gang_goes_through_each_phase_of_its_life():
    cluster = given(nodes(2), occupants(1), group("train", 2, timeout=10))
    first, second = members("train", 2, gpus=8)

    def phase_after(_step):
        return cluster.state.gangs["default/train"].phase

    assert phase_after(cluster) is GangPhase.IDLE
    assert phase_after(cluster.put(first)) is GangPhase.INCOMPLETE
    assert phase_after(cluster.put(second)) is GangPhase.QUEUED
    assert phase_after(cluster.delete("occupant-0")) is GangPhase.PLANNED
    assert phase_after(cluster.wait(10)) is GangPhase.BACKING_OFF
    assert phase_after(cluster.wait(2).schedule("train-0", "train-1")) is GangPhase.RUNNING
    cluster.change("train-0", phase=Phase.SUCCEEDED)
    assert phase_after(cluster.change("train-1", phase=Phase.SUCCEEDED)) is GangPhase.IDLE


def test_only_the_queue_leads_to_a_plan():
    assert [old for old, new in TRANSITIONS.items() if GangPhase.PLANNED in new] == ["queued"]
    assert set(TRANSITIONS) == set(GangPhase)


@pytest.mark.parametrize(
    ("old", "new"), [(GangPhase.PLANNED, GangPhase.QUEUED), (GangPhase.QUEUED, GangPhase.PLANNED)]
)
def test_step_outside_the_table_or_to_planned_without_a_plan_is_an_error(old, new):
    with pytest.raises(RuntimeError, match=f"cannot go from {old} to {new}"):
        Lifecycle(old).enter(new)
