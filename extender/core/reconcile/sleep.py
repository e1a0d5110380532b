"""Thousands may be reclaiming at once, so a sweep visits only one of each kind.

The others sleep until a pod leaves one of their nodes.
"""

from collections.abc import Iterable
from functools import partial

from msgspec.structs import replace

from extender.core.placement.demand import Demand
from extender.core.placement.place import fits
from extender.core.queues.queue import Entry
from extender.core.reservations.precedence import Purpose
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import Seeker, State


def wake_those_on(state: State, nodes: Iterable[str]) -> None:
    for node in sorted(nodes):
        for key in state.reservations.preempting_on(node):
            held, entry = state.reservations.get(key, Purpose.PREEMPTION), state.queue.get(key)
            if held and entry and entry.is_asleep and _has_its_room(state, held):
                state.queue.put(replace(entry, is_asleep=False))
                state.queue.note_tried(key)


def sleeps_on(state: State, seeker: Seeker, entry: Entry) -> bool:
    """Whether there is nothing for it to do, which is seen without a view of its own."""
    held = _awaited(state, seeker, entry)
    if held is None or (entry.key in state.queue.untried and not entry.is_asleep):
        return False
    return not (
        _has_its_room(state, held) or would_fit(state, entry.demand, beside_reservations=True)
    )


def fall_asleep(state: State, seeker: Seeker) -> None:
    """After its visit."""
    entry = state.queue.get(seeker.key)
    if entry and not entry.is_asleep and may_sleep(state, seeker, entry):
        state.queue.put(replace(entry, is_asleep=True))


def may_sleep(state: State, seeker: Seeker, entry: Entry) -> bool:
    held = _awaited(state, seeker, entry)
    return held is not None and not _has_its_room(state, held)


def would_fit(state: State, demand: Demand, beside_reservations: bool) -> bool:
    """Like gangs of different queues are no equivalence class, but share this answer."""
    free = partial(state.reservations.free, lambda _: beside_reservations)
    return state.worked_out((demand, beside_reservations), lambda: fits(demand, free()))


def _awaited(state: State, seeker: Seeker, entry: Entry) -> Reservation | None:
    """Unless what it waits for may come free somewhere else."""
    held = state.reservations.get(entry.key, Purpose.PREEMPTION) if entry.share.path else None
    if held is None or seeker.search.is_limited or held.unused or entry.underway:
        return None
    return held if all(each.shape.is_plain for each in entry.demand.pod_sets) else None


def _has_its_room(state: State, held: Reservation) -> bool:
    return all(state.room.may_take(each.shape, each.node) for each in held.assignments.values())
