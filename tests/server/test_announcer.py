import time

import gevent
import pytest

from extender.core.api.effects import Bind
from extender.core.api.events import Mode
from extender.server import announcer
from extender.server.announcer import Announcer
from extender.server.fence import Fence
from extender.server.writer import Writer
from tests.server.fakes import BUSY, GONE, NotedWrites, ref, settle


@pytest.fixture
def fence():
    fence = Fence()
    fence.see_mode(Mode.ACTIVE)
    return fence


def announced(writes):
    return [name for name, what, *_ in writes.sent if what == "Scheduled"]


def announce(teller, names):
    for name in names:
        teller.announce(Bind(ref(name), "node-0", is_direct=True))


def test_only_a_direct_binding_that_succeeded_gets_kube_schedulers_event(tasks, fence):
    writer = Writer(tasks, writes := NotedWrites(GONE), lambda _: None, fence)
    began = time.time()
    writer.bind(Bind(ref("gone"), "node-0", is_direct=True))
    writer.bind(Bind(ref("asked-for"), "node-0"))
    writer.bind(Bind(ref("a"), "node-1", is_direct=True))
    settle(lambda: announced(writes))
    [(*event, at)] = writes.sent[3:]
    assert event == ["a", "Scheduled", "Successfully assigned ml/a to node-1", False]
    assert at >= began


def test_events_follow_the_last_binding(tasks, fence):
    writer = Writer(tasks, writes := NotedWrites(), lambda _: None, fence)
    for index in range(300):
        writer.bind(Bind(ref(f"a-{index}"), "node-0", is_direct=True))
    settle(lambda: announced(writes))
    writer.stand_down()
    assert {what for _, what, *_ in writes.sent[:300]} == {"node-0"}


def test_bindings_that_never_cease_hold_events_back_only_for_a_while(tasks, fence, monkeypatch):
    monkeypatch.setattr(announcer, "_GIVES_WAY_FOR", 0.05)
    announce(Announcer(tasks, writes := NotedWrites(), fence, lambda: True), "a")
    settle(lambda: announced(writes))


def test_one_is_written_in_each_interval(tasks, fence, monkeypatch):
    monkeypatch.setattr(announcer, "_INTERVAL", 3600)
    announce(Announcer(tasks, writes := NotedWrites(), fence, lambda: False), "abc")
    gevent.sleep(0.05)
    assert announced(writes) == ["a"]


def test_oldest_are_dropped_when_too_many_wait(tasks, fence, monkeypatch):
    monkeypatch.setattr(announcer, "_MAX_UNSENT", 2)
    announce(Announcer(tasks, writes := NotedWrites(), fence, lambda: False), "abcd")
    settle(lambda: len(writes.sent) == 2)
    assert announced(writes) == ["c", "d"]


def test_passing_error_is_retried_a_few_times_and_holds_up_no_other(
    tasks, fence, monkeypatch, caplog
):
    monkeypatch.setattr(announcer, "_REST", 0)
    writes = NotedWrites(BUSY, None, BUSY, BUSY)
    announce(Announcer(tasks, writes, fence, lambda: False), "ab")
    settle(lambda: caplog.messages)
    assert announced(writes) == ["a", "b", "a", "a"]
    assert caplog.messages == [f"cannot write an Event on ml/a: {BUSY}"]


def test_standby_writes_none_even_for_a_binding_that_was_in_flight(tasks, fence):
    teller = Announcer(tasks, writes := NotedWrites(), fence, lambda: False)
    announce(teller, "a")
    fence.see_mode(Mode.STANDBY)
    teller.stand_down()
    announce(teller, "b")
    gevent.sleep(0.05)
    assert writes.sent == []
