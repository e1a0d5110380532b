"""A gang that does not fit evicts, or else has room held for it, if it is entitled to either."""

from msgspec.structs import replace

from extender.core.gangs.gang import Gang
from extender.core.holds import split, starvation
from extender.core.preemption import preemptor
from extender.core.preemption.grounds import OVERSTAY_GRACE
from extender.core.queues.queue import Entry
from extender.core.reconcile import sleep
from extender.core.reservations.precedence import Purpose
from extender.core.state.state import Seeker, State

_SECONDS_A_NODE = 1 / 5000
_AWAITED = (Purpose.PREEMPTION, Purpose.OVERTAKEN)


def make_room(state: State, seeker: Seeker, entry: Entry, classes_ahead: int) -> None:
    key, search = entry.key, seeker.search
    may_hold = starvation.is_due(state, entry)
    for pod in state.room.backfilled[key].values() if key in state.room.backfilled else ():
        state.has_come(key, pod.ends_at + OVERSTAY_GRACE)
    may_preempt = preemptor.is_entitled(state, entry)
    if not may_preempt:
        search.end_survey()
    if not (may_preempt or may_hold or entry.underway or entry.holds_room):
        return
    # These questions are dear in a large cluster, where room comes free all the time.
    if not (search.survey or state.may_search(seeker)):
        return
    search.not_before(state.now + len(state.nodes) * _SECONDS_A_NODE)
    if may_preempt and preemptor.preempt(state, seeker, entry):
        state.cancel(key, Purpose.OVERTAKEN)
    elif search.survey:
        return
    else:
        gang = seeker if isinstance(seeker, Gang) else None
        if gang and gang.told.nominations and state.reservations.get(key, Purpose.PREEMPTION):
            state.work.reconcile(key)  # To withdraw them.
        had_room = any(state.reservations.get(key, each) for each in _AWAITED)
        state.cancel(key, Purpose.PREEMPTION)
        if not (may_hold and starvation.hold(state, seeker, entry, classes_ahead)):
            state.cancel(key, Purpose.OVERTAKEN)
            if had_room:
                search.rest_after_loss(state.now)
        if gang and entry.underway:
            split.report_deadlock(state, gang, entry)
    has_changed = entry.evicts_no_more != seeker.right_to_preempt.is_suspended(state.now)
    if has_changed or entry.holds_room != state.holds_room(key):
        state.enqueue(seeker, replace(entry, is_asleep=sleep.may_sleep(state, seeker, entry)))
