import gevent
import pytest

from extender.core.api.effects import Evict
from extender.core.api.events import EvictionFailed
from extender.kube.errors import ApiError
from extender.server.evictor import Evictor
from extender.server.metrics import Metrics
from extender.server.reporter import Reporter
from tests.server.fakes import BUSY, NotedWrites, ref, settle

TRIALS = [("b", True), ("c", True)]


class Scene:
    def __init__(self, tasks):
        self.evictions, self.events, self.failures = NotedWrites(), NotedWrites(), []
        metrics = Metrics()
        reporter = Reporter(tasks, self.events, metrics)
        self.evictor = Evictor(tasks, self.evictions, reporter, metrics, self.failures.append)
        self.evictor.evict(Evict("ml/train", (ref("a"), ref("b"), ref("c")), "for gang ml/train"))


@pytest.fixture
def scene(tasks):
    return Scene(tasks)


def test_victims_go_in_order_despite_a_hiccup_and_each_gets_an_event(scene):
    scene.evictions.errors = [None, None, None, BUSY]
    settle(lambda: len(scene.events.sent) == 3)
    assert scene.evictions.sent == TRIALS + [(name, False) for name in "abbc"]
    assert scene.events.sent == [(name, "Evicted", "for gang ml/train", True) for name in "abc"]
    assert scene.failures == []


def test_first_refusal_spares_the_rest(scene):
    scene.evictions.errors = [
        None,
        None,
        None,
        ApiError(429, "DisruptionBudget", "needs 2 healthy pods"),
    ]
    settle(lambda: scene.failures)
    cause = "pod ml/b: 429 DisruptionBudget: needs 2 healthy pods"
    assert scene.failures == [EvictionFailed("ml/train", ("uid-b", "uid-c"), cause)]
    assert scene.evictions.sent == [*TRIALS, ("a", False), ("b", False)]


def test_refusal_in_the_dry_run_spares_them_all(scene):
    scene.evictions.errors = [None, ApiError(403, "Forbidden", "denied by a webhook")]
    settle(lambda: scene.failures)
    assert scene.failures[0].spared == ("uid-c", "uid-a", "uid-b")
    assert scene.evictions.sent == TRIALS


def test_standing_down_spares_the_rest(scene):
    gevent.sleep(0)
    scene.evictor.stand_down()
    settle(lambda: scene.failures)
    assert scene.evictions.sent == TRIALS[:1]
    assert sorted(scene.failures[0].spared) == ["uid-a", "uid-b", "uid-c"]


def test_unexpected_error_spares_the_rest_and_names_its_cause(scene, caplog):
    scene.evictions.errors = [None, None, None, KeyError("bug")]
    settle(lambda: scene.failures)
    assert scene.failures[0].spared == ("uid-b", "uid-c")
    assert "KeyError('bug')" in scene.failures[0].error
    assert "Traceback" in caplog.text


def test_unexpected_error_in_one_event_loses_no_other(scene):
    scene.events.errors = [KeyError("bug")]
    settle(lambda: len(scene.events.sent) == 3)
    assert scene.failures == []
