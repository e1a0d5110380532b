"""The engine: `handle(event, now)` gives a reply and effects, and depends on nothing else.

Invariants:

- No member below its gang's minimum is bound, except together with all that the gang needs.
- Bound pods and promised room never exceed a node, for longer than it takes to settle.
- A change to the cache only adds to the work queue. What an answer depends on is settled before
  the answer, and all else on a tick soon after, or on several.
- An engine restored from a snapshot decides exactly as the one that it was taken from.
- An error in deciding about one gang or pod stops no other.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from extender.core.api.effects import Effect, Reply, SetTimer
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
from extender.core.api.settings import Settings
from extender.core.explain.view import View
from extender.core.plans import barrier, bindings
from extender.core.preemption import eviction
from extender.core.reconcile import changes
from extender.core.reconcile.failed_writes import note_failed_write
from extender.core.reconcile.modes import change_mode
from extender.core.reconcile.settling import settle
from extender.core.state.faults import Contained
from extender.core.state.memory import Memory, Snapshot
from extender.core.state.state import State
from extender.core.verbs import dispatch, screening

__all__ = ["Engine", "Memory", "Snapshot"]

# Changes come in bursts, and one settling serves a whole burst.
_SETTLE_AFTER = 0.02
# Long enough for the calls and watch events that have piled up.
_RESUME_AFTER = 0.004
_MANY_GANGS = 200


class Engine:
    def __init__(
        self,
        settings: Settings,
        snapshot: Snapshot | None = None,
        on_error: Callable[[Exception], object] = lambda _error: None,
    ) -> None:
        """It takes the snapshot over. `on_error` hears of each error that was contained."""
        self.settings = settings
        self._state = state = State(settings, snapshot or Snapshot((), Memory()))
        self._on_error = on_error
        self.view = View(state)
        state.cluster.subscribe(partial(changes.note, state))

    @property
    def mode(self) -> Mode:
        return self._state.activity.mode

    @property
    def is_busy(self) -> bool:
        """A tick would go on with work that was put off."""
        return self._state.work.is_put_off

    @property
    def steps_taken(self) -> int:
        """By the last event, each of about a microsecond."""
        return self._state.meter.spent

    def snapshot(self) -> Snapshot:
        return self._state.snapshot()

    def must_wait(self, call: Call) -> bool:
        """Whether the call would be better answered once the watch or the work has caught up."""
        state = self._state
        if len(state.work.gangs) > _MANY_GANGS and state.activity.is_acting:
            return True
        if isinstance(call, BindCall):
            pod = state.cluster.find(call.pod)
            if pod is None:
                return self.mode is Mode.SYNCING or state.activity.is_acting
        elif isinstance(call, FilterCall):
            pod = call.pod
        else:
            return False
        return self.mode is Mode.SYNCING and not screening.is_bystander(state, pod)

    def handle(self, event: Event, now: float) -> tuple[Reply | None, list[Effect]]:
        state = self._state
        state.begin(now)
        reply = _HANDLERS[type(event)](state, event)
        at = min(state.timers.next(), state.cluster.assumed.next_expiry())
        if state.has_work:
            at = min(at, now + (_RESUME_AFTER if state.work.is_put_off else _SETTLE_AFTER))
        if state.activity.advance_tick(at):
            state.emit(SetTimer(at))
        for error in state.errors:
            self._on_error(error)
        return reply, state.effects


def _observe(state: State, event: Observed) -> None:
    state.cluster.observe(event, state.now)


def _answer(state: State, call: FilterCall | PrioritizeCall | PreemptCall) -> Reply:
    state.cluster.trust(call.pod, state.now)
    settle(state, for_a_call=True)
    return dispatch.reply_to(state, call)


def _take_bind(state: State, call: BindCall) -> None:
    settle(state, for_a_call=True)
    dispatch.take_bind(state, call)


def _release(state: State, event: Verified) -> None:
    settle(state, for_a_call=True)
    with Contained(state, event.gang):
        barrier.open_if_full(state, event.gang)


def _hang_up(state: State, event: HungUp) -> None:
    if parked := state.bind_calls.parked.get(event.call):
        with Contained(state, parked.gang):
            barrier.hang_up(state, state.gangs[parked.gang], parked.uid, event.call)


def _change_mode(state: State, event: ModeChanged) -> None:
    change_mode(state, event.mode)
    settle(state, for_a_call=False)


def _tick(state: State, _event: Tick) -> None:
    state.activity.see_tick(state.now)
    settle(state, for_a_call=False)


_HANDLERS: dict[type, Callable[[State, Any], Reply | None]] = {
    Observed: _observe,
    FilterCall: _answer,
    PrioritizeCall: _answer,
    PreemptCall: _answer,
    BindCall: _take_bind,
    Verified: _release,
    HungUp: _hang_up,
    BindEnded: bindings.end,
    EvictionFailed: eviction.note_failure,
    WriteFailed: note_failed_write,
    ModeChanged: _change_mode,
    Tick: _tick,
}
