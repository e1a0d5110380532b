"""The one place where events enter the engine and its effects leave it.

`handle` never lets another greenlet run, so the engine needs no lock and the recording has the
events in the order in which they were decided. While the fence is up, the events that lead to
decisions wait: calls, ticks and `Verified`.
"""

import math
import time
from collections import deque
from typing import assert_never

import gevent
import gevent.event

from extender.core.api.effects import (
    Answer,
    Bind,
    Deallocate,
    DelayScaleUp,
    Effect,
    Evict,
    Filtered,
    Reply,
    Report,
    SetTimer,
    Verify,
    Wake,
    Withdraw,
    WriteQueueStatus,
    WriteStatus,
)
from extender.core.api.events import (
    BindCall,
    Call,
    Event,
    FilterCall,
    Mode,
    ModeChanged,
    Tick,
    Verified,
)
from extender.core.engine import Engine
from extender.kube.writes import Writes
from extender.recording.recorder import Recorder
from extender.server.evictor import Evictor
from extender.server.fence import Fence
from extender.server.metrics import Metrics
from extender.server.pacer import PAUSE, Pacer
from extender.server.parked import ParkedBinds
from extender.server.reporter import Reporter
from extender.server.tasks import Tasks, pause
from extender.server.writer import Writer
from extender.subjects import subject_of

RESTARTING = "the extender is restarting; see its log"

_GATE_POLLS, _GATE_INTERVAL = 10, 0.1


class Driver:
    def __init__(
        self,
        engine: Engine,
        tasks: Tasks,
        writes: Writes,
        metrics: Metrics,
        recorder: Recorder | None = None,
        fence: Fence | None = None,
    ) -> None:
        self.engine = engine
        self.parked = ParkedBinds(self.handle)
        self._tasks = tasks
        self._recorder = recorder
        self._fence = fence = fence or Fence()
        self._writer = Writer(tasks, writes, self.handle, fence)
        self.reporter = Reporter(tasks, writes, metrics, fence)
        self._evictor = Evictor(tasks, writes, self.reporter, metrics, self.handle, fence)
        self._epoch = time.time() - time.monotonic()
        self._tick_at = math.inf
        self._timer_moved = gevent.event.Event()
        self._unverified: deque[Verify] = deque()
        self._verifying = False
        self._pacer = Pacer()

    def now(self) -> float:
        """Unix time, except that it never jumps."""
        return self._epoch + time.monotonic()

    def handle(self, event: Event) -> Reply | None:
        """Decide, record, and set the effects going. After a failure nothing more is decided."""
        if self._tasks.failure:
            return None
        now = self.now()
        try:
            try:
                reply, effects = self.engine.handle(event, now)
            except Exception as error:
                if self._recorder:
                    self._recorder.record_crash(now, event, error)
                raise
            if self._recorder:
                self._recorder.record(now, event, reply, effects)
            for effect in effects:
                self._perform(effect)
            # Then it covers the bindings that came with it, and no plan is made on top of it.
            for gang in sorted({each.gang for each in effects if type(each) is Withdraw}):
                self._writer.bindings.withdraw(gang)
        except Exception as error:
            self._tasks.fail(error)
            return None
        if self._unverified and not self._verifying:
            self._verify()
        return reply

    def ask(self, call: Call) -> Reply | None:
        self._wait_at_gate(call)
        return self.handle(call)

    def filter(self, call: FilterCall) -> Reply | None:
        """Any pause comes before the decision, so that the answer is never an old one."""
        view, pod = self.engine.view, call.pod
        if self._pacer.is_idle_retry(pod, self.now(), view.room_version) and not self.parked:
            gevent.sleep(PAUSE)
        reply = self.ask(call)
        if pod.memberships and isinstance(reply, Filtered):
            self._pacer.see_answer(pod, reply, self.now(), view.room_version)
        return reply

    def bind(self, call: BindCall, descriptor: int) -> str:
        """Park the call that came in on this socket; the error that it ends with, or ""."""
        self._wait_at_gate(call)
        return RESTARTING if self._tasks.failure else self.parked.wait(call, descriptor)

    def change_mode(self, mode: Mode) -> None:
        self._fence.see_mode(mode)
        self.handle(ModeChanged(mode))
        if mode is not Mode.ACTIVE:
            self._evictor.stand_down()
        if mode in (Mode.STANDBY, Mode.STOPPING):
            self._writer.stand_down()
            self.reporter.stand_down()
        if mode is Mode.STANDBY:
            self._writer.bindings.abandon()
        elif mode is Mode.STOPPING:
            self._writer.bindings.abandon_gangs_not_begun()

    def keep_time(self) -> None:
        """Send each `Tick` when it is due, for ever."""
        while True:
            remaining = self._tick_at - self.now()
            if remaining > 0:
                self._timer_moved.clear()
                self._timer_moved.wait(None if remaining == math.inf else remaining)
            else:
                self._fence.wait()
                self._tick_at = math.inf
                self.handle(Tick())
                pause()

    def stop(self, grace: float) -> int:
        """Fail the parked binds and finish the released ones; how many could not be finished."""
        if self._fence.is_up():
            self.change_mode(Mode.STANDBY)
        self.change_mode(Mode.STOPPING)
        with gevent.Timeout(grace, False):
            while self._writer.bindings:
                gevent.sleep(0.01)
        self.parked.answer_all(RESTARTING)
        return len(self._writer.bindings)

    def _wait_at_gate(self, call: Call) -> None:
        """Give the cache a moment to catch up. If it does not, the engine answers with an error."""
        for _ in range(_GATE_POLLS):
            if not self.engine.must_wait(call):
                break
            gevent.sleep(_GATE_INTERVAL)
        self._fence.wait()

    def _perform(self, effect: Effect) -> None:
        match effect:
            case Answer():
                self.parked.answer(effect.call, effect.error)
            case Bind():
                self._writer.bind(effect)
            case Withdraw():
                pass  # After all the others.
            case Wake():
                self._pacer.see_wake(self.now())
                self._writer.wake(effect)
            case SetTimer():
                self._tick_at = effect.at
                self._timer_moved.set()
            case Report():
                self.reporter.report(effect, subject_of(effect, self.engine.view))
            case WriteStatus():
                self._writer.write_status(effect)
            case WriteQueueStatus():
                self._writer.write_queue_status(effect)
            case DelayScaleUp():
                self._writer.delay_scale_up(effect)
            case Deallocate():
                self._writer.deallocate(effect)
            case Verify():
                self._unverified.append(effect)
            case Evict():
                self._evictor.evict(effect, subject_of(effect, self.engine.view))
            case _:
                assert_never(effect)

    def _verify(self) -> None:
        """Answer each `Verify` only after the effects that came with it have been performed."""
        self._verifying = True
        while self._unverified:
            if self._fence.is_up():
                self._tasks.spawn(self._verify_later)
                return
            verify = self._unverified.popleft()
            self.parked.verify(verify.calls)
            self.handle(Verified(verify.gang))
        self._verifying = False

    def _verify_later(self) -> None:
        self._fence.wait()
        self._verify()
