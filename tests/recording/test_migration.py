"""A format 1 memory loses nothing. Real ones are replayed in tests/offline/replay."""

from pathlib import Path

from msgspec import Raw, inspect, json

from extender.core.gangs import refusals
from extender.core.gangs.phase import GangPhase
from extender.recording import memory, migration
from extender.recording.schema import memory_1

KEY = "ml/train"


def restored(**gang):
    old = {"mode": "active", "gangs": {KEY: {"key": KEY, **gang}}}
    return memory.restore(Raw(json.encode(old)), 1).gangs[KEY]


def test_every_field_of_the_memory_and_of_a_gang_is_carried_over():
    source = Path(migration.__file__).read_text()
    for kind in (memory_1.Memory, memory_1.Gang, memory_1.Plan, memory_1.Foresight):
        fields = [each.name for each in inspect.type_info(kind).fields]
        assert [name for name in fields if f"was.{name}" not in source] == []


def test_what_members_were_told_becomes_marks():
    invalid = refusals.bad_group(KEY, "minMember 0 is bad")
    told = {"a": "", "b": f"gang {KEY}:  of  members exist"}
    told["c"] = f"gang {KEY}: its PodGroup is invalid: minMember  is bad"
    gang = restored(told=told, refusal={"cause": "Invalid", "text": invalid.text})
    assert (gang.phase, gang.standing.refusal) == (GangPhase.INCOMPLETE, invalid)
    assert gang.told.admitted == {"a"}
    assert gang.told.refused == {"b": "gang-extender:TooFewMembers", "c": invalid.mark}


def test_made_up_members_become_a_count():
    run = restored(finished=["7c1e", "deleted-0", "deleted-1"], placed=1).run
    assert (run.succeeded, run.finished) == ({"7c1e"}, 3)


def test_gang_whose_plan_was_just_given_up_is_undecided():
    assert restored(complete_at=5.0, pending=2).phase is GangPhase.UNDECIDED
