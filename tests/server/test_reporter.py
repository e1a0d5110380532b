import gevent
import pytest

from extender.core.api.effects import Report, Step
from extender.server import reporter
from extender.server.metrics import Metrics
from tests.server.fakes import NotedWrites, ref, settle


@pytest.fixture
def tell(tasks, monkeypatch):
    """Reports steps all at once; the Events written so far."""
    monkeypatch.setattr(reporter, "_WAITING_DELAY", 0.01)
    writes = NotedWrites()
    teller = reporter.Reporter(tasks, writes, Metrics())

    def tell(*steps):
        for number, step in enumerate(steps):
            teller.report(Report("ml/train", step, f"message {number}", ref("train")))
        gevent.sleep(0.1)
        return [event[1:] for event in writes.sent]

    return tell


def test_gang_that_starts_as_soon_as_it_is_created_leaves_no_event(tell):
    assert tell(Step.WAITING, Step.COMPLETE, Step.PLANNED, Step.RELEASED, Step.ENDED) == []


def test_only_the_cause_that_lasts_is_written(tell):
    assert tell(Step.WAITING, Step.COMPLETE, Step.WAITING) == [("Waiting", "message 2", False)]


def test_gang_that_was_said_to_wait_is_said_to_start_once(tell):
    tell(Step.WAITING)
    tell(Step.PLANNED, Step.RELEASED)
    assert [reason for reason, *_ in tell(Step.RELEASED)] == ["Waiting", "Released"]


@pytest.mark.parametrize("step", [Step.TIMED_OUT, Step.UNREACHABLE, Step.NOT_A_GANG])
def test_trouble_is_a_warning(tell, step):
    assert tell(step) == [(step, "message 0", True)]


def test_run_time_that_makes_no_sense_is_a_warning(tell):
    assert tell(Step.BAD_RUN_TIME) == [("BadRunTime", "message 0", True)]


def test_estimate_is_not_written_for_a_gang_that_has_started_meanwhile(tasks):
    teller = reporter.Reporter(tasks, writes := NotedWrites(), Metrics())
    for name in "early", "late":
        teller.estimated(f"ml/{name}", ref(name), "at noon")
    teller.report(Report("ml/early", Step.RELEASED, "", ref("early")))
    settle(lambda: writes.sent)
    assert writes.sent == [("late", "Estimated", "at noon", False)]
