"""While the Lease looks lost, the driver decides nothing and writes nothing."""

import gevent
import pytest

from extender.core.api.effects import Bind, Evict, Report, SetTimer, Step, Verify, Wake
from extender.core.api.events import Mode, ModeChanged, Observed, Tick, Verified
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.server.driver import Driver
from extender.server.fence import Fence
from extender.server.metrics import Metrics
from tests.server.fakes import NotedWrites, ref, settle

EFFECTS = [
    Bind(ref("bound"), "node-0"),
    Wake(ref("woken")),
    Evict("ml/train", (ref("evicted"),), "for ml/train"),
    Report("ml/train", Step.HOLDING, "holding", ref("train")),
    Verify("ml/train", ()),
    SetTimer(0),
]


class LongStep:
    """An engine in whose one step the Lease comes to look expired."""

    def __init__(self, tasks):
        self.objection, self.events, self.writes = "", [], NotedWrites()
        self.view = Engine(Settings()).view
        self.driver = Driver(
            self, tasks, self.writes, Metrics(), fence=Fence(lambda: self.objection)
        )

    def handle(self, event, _now):
        if isinstance(event, Observed):
            self.objection = "no renewal was seen"
            return None, EFFECTS
        if not isinstance(event, ModeChanged):
            self.events.append(event)
        return None, []


@pytest.fixture
def scene(tasks):
    scene = LongStep(tasks)
    scene.driver.change_mode(Mode.ACTIVE)
    clock = gevent.spawn(scene.driver.keep_time)
    scene.driver.handle(Observed())
    gevent.sleep(0.1)
    assert (scene.events, scene.writes.sent) == ([], [])
    yield scene
    clock.kill()


def test_all_goes_on_once_the_lease_is_known_to_be_ours(scene):
    scene.objection = ""
    written = {"bound", "woken", "evicted", "train"}
    settle(lambda: {name for name, *_ in scene.writes.sent} == written)
    settle(lambda: Tick() in scene.events and Verified("ml/train") in scene.events)


@pytest.mark.parametrize(
    "end", [lambda driver: driver.change_mode(Mode.STANDBY), lambda driver: driver.stop(1)]
)
def test_nothing_that_was_held_back_is_written_after_standing_down_or_stopping(scene, end):
    end(scene.driver)
    gevent.sleep(0.1)
    assert scene.writes.sent == []
