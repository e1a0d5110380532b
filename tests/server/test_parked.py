import socket

import gevent
import pytest

from extender.core.api.events import BindCall, HungUp
from extender.server.parked import ParkedBinds
from tests.server.fakes import settle

CALL = BindCall(1, "ml", "train-0", "uid", "node-0")


class Scene:
    def __init__(self, ours, scheduler):
        self.events, self.scheduler = [], scheduler
        self.parked = ParkedBinds(self.events.append)
        self.waiter = gevent.spawn(self.parked.wait, CALL, ours.fileno())
        settle(lambda: self.events == [CALL])

    def end(self, error):
        self.parked.answer(CALL.call, error)
        return self.waiter.get(timeout=10)


@pytest.fixture
def scene():
    ours, scheduler = socket.socketpair()
    with ours, scheduler:
        yield Scene(ours, scheduler)


def test_live_call_passes_verification_and_waits_for_its_answer(scene):
    scene.parked.verify([1])
    assert scene.end("") == ""
    assert (scene.events, len(scene.parked)) == ([CALL], 0)


def test_closed_connection_is_reported_and_still_answered(scene):
    scene.scheduler.close()
    settle(lambda: scene.events == [CALL, HungUp(1)])
    assert scene.end("given up") == "given up"


def test_verification_finds_a_close_before_the_event_loop_does_and_reports_it_once(scene):
    scene.scheduler.close()
    scene.parked.verify([1, 99])
    assert scene.events == [CALL, HungUp(1)]
    gevent.sleep(0.01)
    scene.end("given up")
    assert scene.events == [CALL, HungUp(1)]
