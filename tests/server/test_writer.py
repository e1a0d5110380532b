import gevent
import pytest

from extender.core.api.effects import Bind, Deallocate, Wake, WriteStatus
from extender.core.api.events import BindEnded, WriteFailed
from extender.core.api.records import Backfill, GroupStatus
from extender.kube.errors import ApiError
from extender.server import writer as writer_module
from extender.server.writer import Writer
from tests.server.fakes import BUSY, GONE, NotedWrites, ref, settle


def test_later_wake_keeps_an_unsent_nomination(tasks):
    writer = Writer(tasks, writes := NotedWrites(), print)
    for wake in Wake(ref("a"), "node-0"), Wake(ref("a")), Wake(ref("b"), "x"), Wake(ref("b"), ""):
        writer.wake(wake)
    settle(lambda: len(writes.sent) == 2)
    assert writes.sent == [("a", "node-0"), ("b", "")]


def test_later_wake_keeps_a_nomination_that_failed_but_does_not_repeat_one_that_was_sent(tasks):
    writer = Writer(tasks, writes := NotedWrites(BUSY, None), print)
    writer.wake(Wake(ref("failed"), "node-0"))
    writer.wake(Wake(ref("sent"), "node-1"))
    gevent.sleep(0)
    writer.wake(Wake(ref("failed")))
    writer.wake(Wake(ref("sent")))
    settle(lambda: len(writes.sent) == 4)
    assert set(writes.sent[2:]) == {("sent", None), ("failed", "node-0")}


def test_bind_cancels_the_pods_unsent_wake(tasks):
    ended = []
    writer = Writer(tasks, writes := NotedWrites(), ended.append)
    writer.wake(Wake(ref("a"), "node-0"))
    writer.bind(Bind(ref("a"), "node-1"))
    settle(lambda: ended)
    assert (writes.sent, ended) == ([("a", "node-1")], [BindEnded("uid-a")])


def test_binding_that_fails_for_good_ends_with_the_cause(tasks):
    ended = []
    Writer(tasks, NotedWrites(BUSY, GONE), ended.append).bind(Bind(ref("a"), "node-0"))
    settle(lambda: ended)
    assert ended == [BindEnded("uid-a", "404 NotFound: no such pod")]


def test_only_the_latest_status_of_a_burst_is_written(tasks):
    writer = Writer(tasks, writes := NotedWrites(), print)
    for running in range(3):
        writer.write_status(WriteStatus(ref("train"), GroupStatus(running=running)))
        gevent.sleep(0)
    settle(lambda: writes.sent)
    assert writes.sent == [("train", GroupStatus(running=2))]


def test_standing_down_drops_all_but_bindings(tasks):
    writer = Writer(tasks, writes := NotedWrites(), lambda _: None)
    writer.wake(Wake(ref("woken")))
    writer.write_status(WriteStatus(ref("train"), GroupStatus()))
    writer.deallocate(Deallocate("ml/train", ref("gpus"), 7))
    writer.bind(Bind(ref("released"), "node-0"))
    writer.stand_down()
    gevent.sleep(0.4)
    assert writes.sent == [("released", "node-0")]


def test_abandoned_bindings_are_not_sent_or_retried_and_each_ends_once(tasks):
    ended = []
    writer = Writer(tasks, writes := NotedWrites(BUSY, BUSY), ended.append)
    writer.bind(Bind(ref("resting"), "node-0"))
    gevent.sleep(0.02)
    writer.bind(Bind(ref("flying"), "node-0"))
    gevent.sleep(0)
    writer.bind(Bind(ref("queued"), "node-0"))
    writer.abandon_bindings()
    gevent.sleep(0.3)
    assert [name for name, _ in writes.sent] == ["resting", "flying"]
    failed = sorted((end.uid, bool(end.error)) for end in ended)
    assert failed == [("uid-flying", True), ("uid-queued", True), ("uid-resting", True)]


def test_unexpected_error_in_a_binding_ends_it_with_the_cause(tasks):
    ended = []
    Writer(tasks, NotedWrites(KeyError("bug")), ended.append).bind(Bind(ref("a"), "node-0"))
    settle(lambda: ended)
    assert ended == [BindEnded("uid-a", "unexpected KeyError('bug'); see the extender's log")]


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (ApiError(422, "Invalid", "denied by site policy"), "422 Invalid: denied by site policy"),
        (KeyError("bug"), "unexpected KeyError('bug'); see the extender's log"),
    ],
)
def test_failed_wake_or_status_is_logged_and_told_to_the_engine(tasks, caplog, error, words):
    told = []
    writer = Writer(tasks, NotedWrites(error, error), told.append)
    writer.wake(Wake(ref("a")))
    writer.write_status(WriteStatus(ref("train"), GroupStatus()))
    settle(lambda: len(told) == 2)
    assert told == [WriteFailed(ref("a"), words), WriteFailed(ref("train"), words)]
    assert f"cannot wake pod ml/a: {words}" in caplog.messages


def test_wake_that_is_overtaken_or_no_longer_wanted_is_only_logged(tasks, caplog):
    caplog.set_level("INFO")
    told = []
    writer = Writer(tasks, NotedWrites(GONE, BUSY), told.append)
    writer.wake(Wake(ref("a")))
    writer.wake(Wake(ref("b")))
    gevent.sleep(0)
    writer.stand_down()
    settle(lambda: len(caplog.messages) == 2)
    assert ([record.levelname for record in caplog.records], told) == (["INFO"] * 2, [])


def test_deallocation_is_retried_and_its_denial_told_to_the_engine(tasks):
    told = []
    writer = Writer(tasks, writes := NotedWrites(BUSY, ApiError(403, "", "no")), told.append)
    writer.deallocate(Deallocate("ml/train", ref("gpus"), 7))
    settle(lambda: told)
    assert (writes.sent, told) == ([("gpus", 7)] * 2, [WriteFailed(ref("gpus"), "403: no")])


def release(writer, gang, size):
    writer.see_release()
    for index in range(size):
        writer.bind(Bind(ref(f"{gang}-{index}"), "node-0", is_direct=True))


def test_gangs_are_bound_one_after_another(tasks):
    writer = Writer(tasks, writes := NotedWrites(), lambda _: None)
    for gang in "abc":
        release(writer, gang, 40)
    settle(lambda: not writer.bindings)
    assert [name[0] for name, _ in writes.sent] == sorted("abc" * 40)


def test_patience_does_not_run_out_in_the_queue(tasks, monkeypatch):
    monkeypatch.setattr(writer_module, "_BIND_PATIENCE", 0)
    ended = []
    release(Writer(tasks, NotedWrites(), ended.append), "a", 200)
    settle(lambda: len(ended) == 200)
    assert not any(end.error for end in ended)


def test_binding_is_tried_again_before_the_gangs_that_wait_behind_it(tasks):
    writer = Writer(tasks, writes := NotedWrites(BUSY), lambda _: None)
    release(writer, "first", 1)
    release(writer, "later", 5000)
    settle(lambda: writes.sent.count(("first-0", "node-0")) == 2)
    assert ("later-4999", "node-0") not in writes.sent
    writer.abandon_bindings()


def test_stopping_finishes_the_gang_that_has_begun_and_begins_no_other(tasks):
    ended = []
    writer = Writer(tasks, writes := NotedWrites(), ended.append)
    release(writer, "begun", 40)
    release(writer, "next", 40)
    writer.bind(Bind(ref("asked-for"), "node-0"))
    gevent.sleep(0)
    writer.abandon_gangs_not_begun()
    settle(lambda: len(ended) == 81)
    assert [name.partition("-")[0] for name, _ in writes.sent] == ["begun"] * 40 + ["asked"]
    assert {end.uid for end in ended if end.error} == {f"uid-next-{n}" for n in range(40)}


def test_binding_carries_the_word_on_which_the_pod_was_let_in(tasks):
    word = Backfill("ml/big", 1_800_000_000)
    Writer(tasks, writes := NotedWrites(), print).bind(Bind(ref("a"), "node-0", backfill=word))
    settle(lambda: writes.sent)
    assert writes.sent == [("a", "node-0", word)]
