"""The engine: `handle(event, now)` gives a reply and effects, and depends on nothing else.

Invariants:

- No member below its gang's minimum is bound, except together with all that the gang needs.
- Tenants and promised seats never exceed a node, for longer than it takes to settle.
- A change to the cache only adds to the agenda. The agenda is settled before any call is answered,
  and otherwise on a tick soon after.
- An engine restored from a snapshot decides exactly as the one that it was taken from.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple, assert_never

from msgspec import msgpack
from msgspec.structs import replace

from extender.core.api.effects import Effect, Reply, Scored, SetTimer, Steered
from extender.core.api.events import (
    BindCall,
    BindEnded,
    Call,
    Event,
    EvictionFailed,
    FilterCall,
    HungUp,
    Mode,
    ModeChanged,
    Observed,
    PreemptCall,
    PrioritizeCall,
    Tick,
    Verified,
    WriteFailed,
)
from extender.core.api.records import Record
from extender.core.api.settings import Settings
from extender.core.holds import ordinary
from extender.core.plans import barrier, overbooking
from extender.core.preemption import eviction
from extender.core.reconcile import changes, waiting
from extender.core.reconcile.admission import admit
from extender.core.reconcile.failed_writes import note_failed_write
from extender.core.reconcile.gang import review
from extender.core.reconcile.modes import change_mode
from extender.core.reservations.precedence import Purpose
from extender.core.state.memory import Memory
from extender.core.state.state import State
from extender.core.verbs import filter as verbs
from extender.core.verbs.preempt import steer
from extender.core.verbs.prioritize import score

# Changes come in bursts, and one settling serves a whole burst.
_SETTLE_AFTER = 0.02
# Far more than any settling takes. Past it, failing is better than hanging every call.
_MAX_STEPS = 10_000


class Snapshot(NamedTuple):
    records: Sequence[Record]
    memory: Memory


class Engine:
    def __init__(self, settings: Settings, snapshot: Snapshot | None = None) -> None:
        records, memory = snapshot or ((), Memory())
        self.settings = settings
        self.state = State(settings, records, _copy(memory))
        self.cluster = self.state.cluster

    @property
    def mode(self) -> Mode:
        return self.state.memory.mode

    def snapshot(self) -> Snapshot:
        memory = replace(self.state.memory, reservations=list(self.state.reservations))
        return Snapshot(self.cluster.everything(), _copy(memory))

    def must_wait(self, call: Call) -> bool:
        """Whether the call would be better answered once the watch has caught up."""
        if isinstance(call, BindCall):
            pod = self.cluster.find(call.namespace, call.name, call.uid)
            if pod is None:
                return self.mode is Mode.SYNCING or self.state.acting
        elif isinstance(call, FilterCall):
            pod = call.pod
        else:
            return False
        return self.mode is Mode.SYNCING and not verbs.is_bystander(self.state, pod)

    def handle(self, event: Event, now: float) -> tuple[Reply | None, list[Effect]]:
        state = self.state
        state.now, state.effects = now, []
        reply = self._dispatch(event)
        self._ask_for_tick()
        return reply, state.effects

    def _dispatch(self, event: Event) -> Reply | None:
        state = self.state
        match event:
            case Observed():
                changes.observe(state, event)
            case FilterCall() | PrioritizeCall() | PreemptCall():
                changes.note(state, state.cluster.trust(event.pod, state.now))
                self._settle()
                return self._reply(event)
            case BindCall():
                self._settle()
                verbs.bind(state, event)
            case Verified():
                self._settle()
                barrier.release(state, event.gang)
            case HungUp():
                barrier.hang_up(state, event.call)
            case BindEnded():
                barrier.end_binding(state, event.uid, event.error)
            case EvictionFailed():
                eviction.note_failure(state, event)
            case WriteFailed():
                note_failed_write(state, event)
            case ModeChanged():
                change_mode(state, event.mode)
                self._settle()
            case Tick():
                state.memory.tick_at = None
                self._settle()
            case _:
                assert_never(event)
        return None

    def _reply(self, call: FilterCall | PrioritizeCall | PreemptCall) -> Reply:
        state = self.state
        if isinstance(call, FilterCall):
            return verbs.filter_nodes(state, call.pod, call.nodes)
        pod = state.cluster.find(call.pod.namespace, call.pod.name, call.pod.uid)
        is_ours = state.acting and state.is_ours(call.pod)
        if isinstance(call, PrioritizeCall):
            return Scored(score(state, pod or call.pod, call.nodes) if is_ours else {})
        if verbs.is_bystander(state, call.pod):
            return Steered(call.candidates)
        if not is_ours or pod is None or not verbs.may_preempt(state, pod):
            return Steered()
        return Steered(steer(state, pod, call.candidates))

    def _settle(self) -> None:
        state, agenda = self.state, self.state.agenda
        if state.cluster.next_expiry() <= state.now:
            changes.note(state, state.cluster.expire(state.now))
        for key in state.timers.pop_due(state.now):
            if key == ordinary.TIMER:
                agenda.kept_out = True
            else:
                agenda.reviews.add(key)
        if not (agenda and state.acting):
            return
        for _ in range(_MAX_STEPS):
            if not agenda:
                break
            self._take_step()
        else:
            raise RuntimeError(f"the agenda does not settle: {agenda}")
        for key in sorted(state.under_review):
            if key in state.gangs:
                waiting.tell(state, state.gangs[key])
        state.end_reviews()

    def _take_step(self) -> None:
        """The most urgent work first: no room is given out while a claim to it may be unknown."""
        state, agenda = self.state, self.state.agenda
        if agenda.reviews:
            keys = sorted(agenda.reviews)
            state.under_review.update(keys)
            for key in keys:
                agenda.reviews.discard(key)
                review(state, key)
        elif agenda.nodes_changed:
            agenda.nodes_changed = False
            changes.follow_nodes(state)
            overbooking.resolve(state, nodes_changed=True)
        elif agenda.squeezed:
            agenda.squeezed = False
            overbooking.resolve(state, nodes_changed=False)
            awaiting = state.reservations.made_for(Purpose.PREEMPTION, Purpose.OVERTAKEN)
            agenda.untried.update(each.holder for each in awaiting)
        elif agenda.grew or agenda.freed or agenda.untried:
            agenda.kept_out |= agenda.grew or bool(agenda.freed)
            admit(state)
        else:
            agenda.kept_out = False
            ordinary.wake_kept_out(state)

    def _ask_for_tick(self) -> None:
        state, memory = self.state, self.state.memory
        soon = state.now + _SETTLE_AFTER if state.agenda and state.acting else inf
        at = min(soon, state.timers.next(), state.cluster.next_expiry())
        if at < (inf if memory.tick_at is None else memory.tick_at):
            memory.tick_at = at
            state.effects.append(SetTimer(at))


def _copy(memory: Memory) -> Memory:
    return msgpack.decode(msgpack.encode(memory), type=Memory)
