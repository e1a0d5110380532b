"""A format 1 `memory` as format 2 holds it."""

import re

from msgspec.structs import astuple, replace

from extender.core.gangs import condition, refusal
from extender.recording.schema import gangs, memory, room
from extender.recording.schema import memory_1 as old
from extender.recording.schema.records import Ref

_UNSEEN = re.compile(r"deleted-[0-9]+")
"""Format 1 made up such a UID for each Succeeded member that only the PodGroup told of."""


def migrate(was: old.Memory) -> memory.Memory:
    agenda = was.agenda
    return memory.Memory(
        memory.Activity(
            was.mode, was.active_since, was.nodes_changed_at, was.tick_at, was.last_hold_turn
        ),
        _assumed(was.ahead),
        memory.WorkQueue(
            agenda.reviews,
            agenda.freed,
            agenda.grew,
            agenda.squeezed,
            agenda.nodes_changed,
            agenda.kept_out,
        ),
        was.timers,
        {key: _gang(gang) for key, gang in was.gangs.items()},
        [_entry(gang.entry) for gang in was.gangs.values() if gang.entry],
        agenda.untried,
        [_reservation(each) for each in was.reservations],
        memory.BindCalls(
            {call: memory.ParkedCall(*each) for call, each in was.parked.items()},
            {uid: memory.Binding(*astuple(each)) for uid, each in was.bindings.items()},
            was.crowded,
        ),
        memory.KeptOut({uid: memory.Refused(*astuple(each)) for uid, each in was.kept_out.items()}),
        memory.Evictions(
            {uid: memory.EvictionBackoff(*astuple(each)) for uid, each in was.immune.items()},
            {key: memory.BudgetLeft(*astuple(each)) for key, each in was.budgets_left.items()},
        ),
    )


def _assumed(was: old.Foresight) -> memory.AssumedPods:
    return memory.AssumedPods(
        {
            uid: memory.Unconfirmed(Ref(namespace, name, uid), until)
            for uid, (namespace, name, until) in was.guests.items()
        },
        was.spoken_for,
        was.departed,
        was.released,
        {uid: Ref(namespace, name, uid) for uid, (namespace, name) in was.evicted.items()},
    )


def _entry(was: old.Entry) -> room.Entry:
    key, demand, *rest = astuple(was)
    return room.Entry(key, _demand(demand), *rest)


def _demand(was: old.Demand) -> room.Demand:
    pod_sets = tuple(room.PodSet(kind.shape, kind.count, kind.ruled_out) for kind in was.kinds)
    roles = tuple(
        room.Part(minimum, tuple(i for i, k in enumerate(was.kinds) if k.role == role), name=role)
        for role, minimum in was.roles
    )
    level = room.Level(was.topology.required, was.topology.preferred, was.anchors)
    root = room.Part(was.need, tuple(range(len(pod_sets))), level, roles)
    return room.Demand(pod_sets, root, was.resources)


def _reservation(was: old.Reservation) -> room.Reservation:
    purpose, *rest = astuple(was.tier)
    pool = was.pool
    return room.Reservation(
        was.holder,
        was.title,
        room.ReservationClass(room.Purpose(purpose), *rest),
        was.age,
        {uid: room.Assignment(*astuple(seat)) for uid, seat in was.seats.items()},
        was.owed,
        room.NodeSet(pool.constraints, pool.devices, pool.domain and room.Domain(*pool.domain)),
    )


def _gang(was: old.Gang) -> gangs.Gang:
    standing = _refusal(was.key, was.refusal) if was.refusal else None
    plan = _plan(was.plan) if was.plan else None
    threat = gangs.Threat(*astuple(was.sentence)) if was.sentence else None
    reported = replace(standing, text="") if standing and was.reported else None
    succeeded = {uid for uid in was.finished if not _UNSEEN.fullmatch(uid)}
    lost = {
        uid: gangs.Loss(loss.name, room.Assignment(*astuple(loss.seat)), loss.until)
        for uid, loss in was.losses.items()
    }
    unseen = len(was.finished) - len(succeeded)
    return gangs.Gang(
        was.key,
        gangs.Summary(
            was.ours, was.minimum, was.size, was.placed, was.pending, was.topology, was.started
        ),
        gangs.Lifecycle(_phase(was), plan, was.complete_at, was.gathering),
        gangs.StandingRefusal(standing, was.worded_at, was.checked_at, reported),
        gangs.Told(
            {uid: _mark(was, headline) for uid, headline in was.told.items() if headline},
            {uid for uid, headline in was.told.items() if not headline},
            was.withdrawn,
        ),
        gangs.Backoff(was.failures, was.rests_until, was.setback),
        gangs.Lessons(
            {uid: gangs.RuledOut(*astuple(each)) for uid, each in was.ruled_out.items()},
            was.absences,
        ),
        gangs.Search(was.next_look, was.hold_turn),
        gangs.RightToPreempt(was.has_evicted, was.evicts_no_more),
        gangs.Run(was.ran_as, succeeded, unseen, was.whole_with, was.lowest_priority),
        gangs.Losses(lost, was.broken_at, was.broken_reported, was.blocked_by),
        gangs.Cascade(threat, was.spared_until),
        was.written,
    )


def _phase(was: old.Gang) -> gangs.GangPhase:
    if was.plan is not None:
        return gangs.GangPhase.PLANNED
    if was.entry is not None:
        return gangs.GangPhase.QUEUED
    if was.refusal is not None:
        is_backing_off = was.refusal.cause is old.Cause.BACKING_OFF
        return gangs.GangPhase.BACKING_OFF if is_backing_off else gangs.GangPhase.INCOMPLETE
    if was.complete_at is not None:
        return gangs.GangPhase.UNDECIDED
    return gangs.GangPhase.RUNNING if was.placed or was.pending else gangs.GangPhase.IDLE


def _plan(was: old.Plan) -> gangs.Plan:
    return gangs.Plan(
        room.Requester(*astuple(was.asker)),
        room.Purpose(was.purpose),
        gangs.Terms(*astuple(was.terms)),
        was.deadline,
        was.sent,
        was.parked,
        gangs.Stragglers(was.missed, was.recalls, was.wakes, was.stalls_at),
    )


def _refusal(key: str, was: old.Refusal) -> gangs.Refusal:
    """Only its first clause is recognised, since no decision follows the others."""
    _, first = condition.read_unmarked(key, was.text)
    return gangs.Refusal(gangs.Cause(was.cause), was.text, (gangs.Point(first.topic, first.names),))


def _mark(gang: old.Gang, headline: str) -> str:
    """A headline has lost its numbers, even those in a name; the standing refusal has them all."""
    text = gang.refusal.text if gang.refusal else ""
    is_standing = condition.headline_of(text) == condition.headline_of(headline)
    return refusal.mark_for(*condition.read_unmarked(gang.key, text if is_standing else headline))
