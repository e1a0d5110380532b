"""The engine: `handle(event, now)` gives a reply and effects, and depends on nothing else.

Invariants:

- No member below its gang's minimum is bound, except together with all that the gang needs.
- Bound pods and promised room never exceed a node, for longer than it takes to settle.
- A change to the cache only adds to the work queue. That is settled before any call is answered,
  and otherwise on a tick soon after.
- An engine restored from a snapshot decides exactly as the one that it was taken from.
- An error in deciding about one gang or pod stops no other.
"""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import assert_never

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


class Engine:
    def __init__(
        self,
        settings: Settings,
        snapshot: Snapshot | None = None,
        on_error: Callable[[Exception], object] = lambda _error: None,
    ) -> None:
        """`on_error` hears of each error that was contained, for its traceback."""
        self.settings = settings
        self._state = state = State(settings, snapshot or Snapshot((), Memory()))
        self._on_error = on_error
        self.view = View(state)
        state.cluster.subscribe(partial(changes.note, state))

    @property
    def mode(self) -> Mode:
        return self._state.activity.mode

    def snapshot(self) -> Snapshot:
        return self._state.snapshot()

    def must_wait(self, call: Call) -> bool:
        """Whether the call would be better answered once the watch has caught up."""
        state = self._state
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
        reply = self._dispatch(event)
        self._ask_for_tick()
        for error in state.errors:
            self._on_error(error)
        return reply, state.effects

    def _dispatch(self, event: Event) -> Reply | None:
        state = self._state
        match event:
            case Observed():
                state.cluster.observe(event, state.now)
            case FilterCall() | PrioritizeCall() | PreemptCall():
                state.cluster.trust(event.pod, state.now)
                settle(state)
                return dispatch.reply_to(state, event)
            case BindCall():
                settle(state)
                dispatch.take_bind(state, event)
            case Verified():
                settle(state)
                with Contained(state, event.gang):
                    barrier.release(state, event.gang)
            case HungUp():
                if parked := state.bind_calls.parked.get(event.call):
                    with Contained(state, parked.gang):
                        barrier.hang_up(state, state.gangs[parked.gang], parked.uid, event.call)
            case BindEnded():
                bindings.end(state, event.uid, event.error)
            case EvictionFailed():
                eviction.note_failure(state, event)
            case WriteFailed():
                note_failed_write(state, event)
            case ModeChanged():
                change_mode(state, event.mode)
                settle(state)
            case Tick():
                state.activity.see_tick()
                settle(state)
            case _:
                assert_never(event)
        return None

    def _ask_for_tick(self) -> None:
        state = self._state
        soon = state.now + _SETTLE_AFTER if state.has_work else inf
        at = min(soon, state.timers.next(), state.cluster.assumed.next_expiry())
        if state.activity.advance_tick(at):
            state.emit(SetTimer(at))
