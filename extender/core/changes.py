"""What a change to the cache puts on the agenda. Nothing is decided here, so an event is cheap."""

from collections.abc import Iterable

from msgspec.structs import replace

from extender.core.cluster import Change
from extender.core.events import Observed
from extender.core.membership import gang_key, gang_keys
from extender.core.memory import Gang, Loss
from extender.core.nominations import follow_nomination
from extender.core.precedence import Purpose
from extender.core.records import Budget, Group, Node, Phase, Pod
from extender.core.reservations import Seat
from extender.core.room import footprint
from extender.core.state import State

# A review visits every member. Changes that can alter no decision wait this long for one together.
_LEISURE = 0.2
_LARGE_GANG = 64


def observe(state: State, event: Observed) -> None:
    cluster, rows_changed = state.cluster, False
    for records, is_gone in ((event.gone, True), (event.put, False)):
        for record in records:
            if isinstance(record, Pod):
                note(state, (cluster.forget if is_gone else cluster.observe)(record, state.now))
                continue
            old, new = cluster.stored(record), None if is_gone else record
            if old == new:
                continue
            (cluster.unload if is_gone else cluster.load)(record)
            if isinstance(record, Node):
                state.agenda.nodes_changed = True
                rows_changed |= old is None or is_gone
            elif isinstance(record, Group):
                _note_group(state, record, old, new)
            elif is_gone:
                state.memory.budgets_left.pop(gang_key(record.namespace, record.name), None)
                state.agenda.grew = True
            elif not isinstance(old, Budget) or record.allowed >= old.allowed:
                state.agenda.grew = True  # It may allow an eviction that it forbade.
    if rows_changed:
        state.reservations.rebook()


def note(state: State, changes: Iterable[Change]) -> None:
    for old, new in changes:
        if state.reservations or state.line or state.memory.kept_out:  # Or nobody cares.
            before, after = footprint(old), footprint(new)
            if before != after:
                state.agenda.grew |= bool(before)
                state.agenda.squeezed |= bool(after)
        if state.acting and ((old and not old.node) or (new and not new.node)):
            _note_unbound(state, old, new)
        if old and not new:
            state.memory.immune.pop(old.uid, None)
        if not ((old and old.claims) or (new and new.claims)):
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
    if old is not None and (new is None or not new.pending):
        state.memory.kept_out.pop(old.uid, None)
        state.cancel(old.uid, Purpose.NOMINATION)
    elif new is not None and not new.claims and (new.nominated or (old and old.nominated)):
        follow_nomination(state, new)


def _note_member(state: State, key: str, old: Pod | None, new: Pod | None) -> None:
    gang = state.gangs.get(key)
    if old is not None and new is not None:
        same = replace(old, version=new.version, refusal=new.refusal, nominated=new.nominated)
        if same == new:
            if gang and gang.plan is None and old.nominated != new.nominated:
                state.agenda.reviews.add(key)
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
    if _can_wait(state, gang, old, new):
        state.timers.remind(key, state.now + _LEISURE)
    else:
        state.agenda.reviews.add(key)


def _makeup(pod: Pod | None) -> object:
    """Its part in the gang. Being bound is no change, or a failing binding would never back off."""
    return (pod.shape, pod.role, pod.topology) if pod and (pod.pending or pod.placed) else None


def _can_wait(state: State, gang: Gang, old: Pod | None, new: Pod | None) -> bool:
    if old and new and old.placed and new.placed:
        return replace(old, version=new.version, phase=new.phase, started=new.started) == new
    if not gang.gathering or (new and new.node):
        return False
    return _LARGE_GANG <= len(state.cluster.members(gang.key)) < gang.minimum


def _note_group(state: State, group: Group, old: object, new: object) -> None:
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
