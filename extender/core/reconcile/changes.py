"""What a change to the cache puts on the agenda. Nothing is decided here, so an event is cheap."""

from collections.abc import Iterable

from msgspec.structs import replace

from extender.core.api.events import Observed
from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Budget, Group, Node, Phase, Pod, Record
from extender.core.cache.cluster import Change
from extender.core.fit.room import footprint
from extender.core.gangs.refusals import refused_for_gang
from extender.core.holds import min_resources as debts
from extender.core.holds.nominations import follow_nomination
from extender.core.holds.ordinary import recall_kept_out
from extender.core.reservations.precedence import Purpose
from extender.core.reservations.reservations import Seat
from extender.core.state.memory import Gang, Loss
from extender.core.state.state import State

# A review visits every member. Changes that can alter no decision wait this long for one together.
_LEISURE = 0.2
_LARGE_GANG = 64


def observe(state: State, event: Observed) -> None:
    """Pods come last, since what they change is booked by node row."""
    cluster, rows = state.cluster, state.room.rows_version
    for record in event.gone:
        if not isinstance(record, Pod) and (old := cluster.stored(record)):
            cluster.unload(record)
            _note_other(state, record, old, None)
    for record in event.put:
        if not isinstance(record, Pod) and (old := cluster.stored(record)) != record:
            cluster.load(record)
            _note_other(state, record, old, record)
    if state.room.rows_version != rows:
        state.reservations.rebook()
    for record in event.gone:
        if isinstance(record, Pod):
            note(state, cluster.forget(record, state.now))
    for record in event.put:
        if isinstance(record, Pod):
            note(state, cluster.observe(record, state.now))


def note(state: State, changes: Iterable[Change]) -> None:
    for old, new in changes:
        if state.reservations or state.line or state.memory.kept_out:  # Or nobody cares.
            before, after = footprint(old), footprint(new)
            if before != after:
                state.agenda.freed.update([old.node] if old and before else ())
                state.agenda.squeezed |= bool(after)
        if state.acting and ((old and not old.node) or (new and not new.node)):
            _note_unbound(state, old, new)
        if old and not new:
            state.memory.immune.pop(old.uid, None)
        if not ((old and old.memberships) or (new and new.memberships)):
            continue
        was_in, is_in = gang_keys(old) if old else (), gang_keys(new) if new else ()
        for key in dict.fromkeys(was_in + is_in):
            _note_member(state, key, old if key in was_in else None, new if key in is_in else None)


def follow_nodes(state: State) -> None:
    """The nodes' set, labels, taints or sizes have changed."""
    state.memory.nodes_changed_at, state.agenda.grew = state.now, True
    for gang in state.gangs.values():
        if gang.rests_until > state.now:
            state.agenda.reviews.add(gang.key)
        _start_afresh(gang)
    state.agenda.reviews.update(each.holder for each in state.reservations.made_for(Purpose.OWED))


def _start_afresh(gang: Gang) -> None:
    """What made the gang's plans fail may be gone."""
    gang.failures, gang.rests_until = 0, 0.0


def _note_unbound(state: State, old: Pod | None, new: Pod | None) -> None:
    if new is None or not new.pending:
        if old is not None:
            state.memory.kept_out.pop(old.uid, None)
            state.cancel(old.uid, Purpose.NOMINATION)
        return
    if not (new.nominated and new.memberships):  # A member's depends on how its gang stands.
        follow_nomination(state, new)
    if new.refusal and new.refusal != (old and old.refusal):
        recall_kept_out(state, new)


def _note_scheduling(state: State, gang: Gang, old: Pod, new: Pod) -> None:
    """Only what kube-scheduler writes on a pod has changed."""
    if old.nominated != new.nominated:
        gang.withdrawn.discard(new.uid)
        if new.nominated and gang.plan is None:
            state.agenda.reviews.add(gang.key)
    if old.refusal != new.refusal and new.uid not in gang.told and refused_for_gang(new, gang.key):
        # The extender before us has refused it.
        if gang.plan is not None:
            gang.plan.recalls[new.uid] = state.now
        state.timers.remind(gang.key, state.now + _LEISURE)


def _note_member(state: State, key: str, old: Pod | None, new: Pod | None) -> None:
    gang = state.gangs.get(key)
    if old is not None and new is not None:
        same = replace(old, version=new.version, refusal=new.refusal, nominated=new.nominated)
        if same == new:
            if gang is not None:
                _note_scheduling(state, gang, old, new)
            return
    state.recount(key)
    if not state.acting:
        return
    if gang is None:
        state.agenda.reviews.add(key)
        return
    if old is not None and old.placed and not (new and new.placed):
        if new and new.phase is Phase.SUCCEEDED and not new.terminating:
            gang.finished.add(old.uid)
        else:
            gang.losses[old.uid] = Loss(old.name, Seat(old.node, old.shape))
    if _makeup(old) != _makeup(new):
        _start_afresh(gang)
        gang.worded_at = 0.0
    if not _can_wait(gang, old, new):
        state.agenda.reviews.add(key)
        return
    state.timers.remind(key, state.now + _LEISURE)
    if gang.gathering:
        gang.gathering -= 1
    elif new and new.placed and not (old and old.placed):
        debts.draw(state, gang, new)


def _makeup(pod: Pod | None) -> object:
    """Its part in the gang. Being bound is no change, or a failing binding would never back off."""
    return (pod.shape, pod.role, pod.topology) if pod and (pod.pending or pod.placed) else None


def _can_wait(gang: Gang, old: Pod | None, new: Pod | None) -> bool:
    if old and old.placed:
        if new is None or not new.placed:
            return False
        return replace(old, version=new.version, phase=new.phase, started=new.started) == new
    if gang.size < _LARGE_GANG:
        return False
    return gang.started or (gang.gathering > 1 and not (new and new.node))


def _note_other(
    state: State, record: Node | Group | Budget, old: Record | None, new: Record | None
) -> None:
    if isinstance(record, Node):
        state.agenda.nodes_changed = True
    elif isinstance(record, Group):
        _note_group(state, record, old, new)
    elif new is None:
        state.memory.budgets_left.pop(gang_key(record.namespace, record.name), None)
        state.agenda.grew = True
    elif not isinstance(old, Budget) or record.allowed >= old.allowed:
        state.agenda.grew = True  # It may allow an eviction that it forbade.


def _note_group(state: State, group: Group, old: Record | None, new: Record | None) -> None:
    key = gang_key(group.namespace, group.name)
    state.recount(key)
    if not state.acting:
        return
    gang = state.gangs.get(key)
    if gang is not None:
        gang.written.pop(group.dialect, None)
        if isinstance(old, Group) and replace(old, status=group.status) == new:
            state.timers.remind(key, state.now + _LEISURE)
            return
        _start_afresh(gang)
        gang.worded_at = 0.0
    state.agenda.reviews.add(key)
