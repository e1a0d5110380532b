import gevent
import pytest

from extender.core.api.effects import Bind, Deallocate, Wake, WriteStatus
from extender.core.api.events import BindEnded, WriteFailed
from extender.core.api.records import Backfill, GroupStatus
from extender.kube.errors import ApiError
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
    assert ended == [BindEnded("uid-a", "404 NotFound: no such pod", is_denied=True)]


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
    writer.bindings.abandon()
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


def test_binding_carries_the_word_on_which_the_pod_was_let_in(tasks):
    word = Backfill("ml/big", 1_800_000_000)
    Writer(tasks, writes := NotedWrites(), print).bind(Bind(ref("a"), "node-0", backfill=word))
    settle(lambda: writes.sent)
    assert writes.sent == [("a", "node-0", word)]
