import time

import gevent

from extender.backoff import Doubling
from extender.kube.errors import NO_REPLY, ApiError
from extender.server.outbox import Outbox
from tests.server.fakes import BUSY, GONE, NotedWrites, ref, settle


def outbox(tasks, writes, **limits):
    ended = []
    box = Outbox(tasks, writes.evict, lambda pod, error: ended.append((pod.name, error)), **limits)
    return box, ended


def test_no_more_than_its_width_is_in_flight(tasks):
    flying, peaks = set(), []

    def send(number):
        flying.add(number)
        peaks.append(len(flying))
        gevent.sleep(0.001)
        flying.remove(number)

    box = Outbox(tasks, send, lambda *_: None, width=3)
    for number in range(20):
        box.put(number, number)
    settle(lambda: not box)
    assert (len(peaks), max(peaks)) == (20, 3)


def test_later_write_replaces_an_unsent_one_and_follows_one_in_flight(tasks):
    writes = NotedWrites()
    box, _ = outbox(tasks, writes, width=4)
    box.put("key", ref("a"))
    box.put("key", ref("b"))
    gevent.sleep(0)
    box.put("key", ref("c"))
    gevent.sleep(0)
    assert writes.sent == [("b",)]
    settle(lambda: not box)
    assert writes.sent == [("b",), ("c",)]


def test_passing_error_is_retried_and_any_other_is_the_last_word(tasks):
    box, ended = outbox(tasks, writes := NotedWrites(BUSY, GONE), width=1)
    box.put("key", ref("a"))
    settle(lambda: ended)
    assert (len(writes.sent), ended) == (2, [("a", GONE)])


def test_server_that_has_just_come_back_may_forbid_a_write_once(tasks):
    down, forbidden = ApiError(NO_REPLY, "Unreachable", "down"), ApiError(403, "Forbidden", "no")
    box, ended = outbox(tasks, NotedWrites(down, forbidden, None, forbidden), width=1)
    box.put("key", ref("a"))
    settle(lambda: ended)
    box.put("key", ref("b"))
    settle(lambda: len(ended) == 2)
    assert ended == [("a", None), ("b", forbidden)]


def test_retry_waits_as_long_as_the_server_asks(tasks):
    box, ended = outbox(tasks, NotedWrites(ApiError(429, "", "slow down", 0.4)), width=2)
    began = time.monotonic()
    box.put("key", ref("a"))
    settle(lambda: ended)
    assert time.monotonic() - began >= 0.39


def test_writes_that_keep_failing_are_logged_but_not_each_of_them(tasks, monkeypatch, caplog):
    monkeypatch.setattr("extender.server.outbox._BACKOFF", Doubling(0.1, 0.2))
    box, ended = outbox(tasks, NotedWrites(*[BUSY] * 6), width=2)
    box.put(1, ref("a"))
    box.put(2, ref("b"))
    settle(lambda: len(ended) == 2)
    assert caplog.messages == [f"a write keeps failing, with 2 waiting: {BUSY}; trying again"]


def test_patience_runs_out(tasks):
    box, ended = outbox(tasks, NotedWrites(*[BUSY] * 100), width=1, patience=0.2)
    box.put("key", ref("a"))
    settle(lambda: ended)
    assert ended == [("a", BUSY)]


def test_failing_write_does_not_hold_up_the_others(tasks):
    box, ended = outbox(tasks, NotedWrites(BUSY), width=1)
    box.put(1, ref("a"))
    box.put(2, ref("b"))
    settle(lambda: not box)
    assert ended == [("b", None), ("a", None)]


def test_cleared_writes_are_neither_sent_nor_retried(tasks):
    box, _ = outbox(tasks, writes := NotedWrites(BUSY), width=1)
    box.put(1, ref("flying"))
    box.put(2, ref("queued"))
    box.put(3, ref("delayed"), delay=0.01)
    gevent.sleep(0)
    box.clear()
    gevent.sleep(0.2)
    assert (writes.sent, len(box)) == ([("flying",)], 0)


def test_unexpected_error_fails_that_write_only_and_is_logged_with_its_traceback(tasks, caplog):
    box, ended = outbox(tasks, writes := NotedWrites(bug := KeyError("bug")), width=1)
    box.put(1, ref("a"))
    box.put(2, ref("b"))
    settle(lambda: not box)
    assert writes.sent == [("a",), ("b",)]
    assert "KeyError('bug')" in str(ended[0][1])
    assert ended[1] == ("b", None)
    assert [record.exc_info[1] for record in caplog.records] == [bug]
