import gevent
import pytest
from msgspec.structs import replace

from extender.core.api.effects import Bind
from extender.core.api.events import FilterCall, Mode, Observed
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.server import binder as binder_module
from extender.server.binder import Binder
from extender.server.driver import Driver
from extender.server.fence import Fence
from extender.server.metrics import Metrics
from tests.core.given import gang, nodes, on
from tests.server.fakes import BUSY, NotedWrites, ref, settle


class Watched(Binder):
    def __init__(self, tasks, *answers):
        self.writes, self.ended = NotedWrites(*answers), []
        super().__init__(tasks, self.writes, self.ended.append, Fence())

    def release(self, name, size, is_direct=True):
        for index in range(size):
            self.bind(Bind(ref(f"{name}-{index}"), "node-0", is_direct, gang=name))
        return self

    def gangs_sent(self):
        return [name.partition("-")[0] for name, _ in self.writes.sent]

    def failed(self):
        return {end.uid for end in self.ended if end.error}


def test_gangs_are_bound_one_after_another(tasks):
    binder = Watched(tasks).release("a", 40).release("b", 40).release("c", 40)
    settle(lambda: not binder)
    assert binder.gangs_sent() == sorted("abc" * 40)


def test_ordinary_pod_does_not_wait_behind_a_gang(tasks):
    binder = Watched(tasks).release("large", 500)
    binder.bind(Bind(ref("solo"), "node-0"))
    settle(lambda: not binder)
    assert binder.gangs_sent().index("solo") < 50


def test_patience_does_not_run_out_in_the_queue(tasks, monkeypatch):
    monkeypatch.setattr(binder_module, "_PATIENCE", 0)
    binder = Watched(tasks).release("a", 200)
    settle(lambda: len(binder.ended) == 200)
    assert not binder.failed()


def test_binding_is_tried_again_before_the_gangs_that_wait_behind_it(tasks):
    binder = Watched(tasks, BUSY).release("first", 1).release("later", 5000)
    settle(lambda: binder.writes.sent.count(("first-0", "node-0")) == 2)
    assert ("later-4999", "node-0") not in binder.writes.sent
    binder.abandon()


def withdraw_all(binder):
    for name in "begun", "next", "parked", "unknown":
        binder.withdraw(name)


@pytest.mark.parametrize("call_back", [Binder.abandon_gangs_not_begun, withdraw_all])
def test_direct_gang_is_called_back_whole_unless_it_has_begun(tasks, call_back):
    binder = Watched(tasks).release("begun", 40).release("next", 40)
    binder.bind(Bind(ref("next-40"), "node-0", gang="next"))  # Beyond its minimum.
    binder.release("parked", 2, is_direct=False)
    gevent.sleep(0)
    call_back(binder)
    settle(lambda: len(binder.ended) == 83)
    assert binder.gangs_sent() == ["begun"] * 40 + ["parked"] * 2
    assert binder.failed() == {f"uid-next-{n}" for n in range(41)}


def test_gang_that_was_bound_before_can_be_called_back_at_its_next_start(tasks):
    binder = Watched(tasks).release("a", 2)
    settle(lambda: not binder)
    binder.release("a", 2).withdraw("a")
    settle(lambda: len(binder.ended) == 4)
    assert (len(binder.writes.sent), len(binder.failed())) == (2, 2)


@pytest.mark.parametrize("is_replaced", [False, True], ids=["by a spare", "under the same name"])
def test_gang_that_is_called_back_gets_no_repair_meanwhile(tasks, is_replaced):
    writes, records = NotedWrites(), gang("train", 4, 3, gpus=8)
    driver = Driver(Engine(Settings(direct_bind=True)), tasks, writes, Metrics())
    driver.handle(Observed([*nodes(3), *records]))
    driver.change_mode(Mode.ACTIVE)
    assert len(driver.engine.view.members("default/train").placed) == 3
    if not is_replaced:
        driver.handle(Observed(gone=[records[1]]))
    asking = replace(records[1], uid="new") if is_replaced else records[4]
    driver.handle(FilterCall(asking, on(0, 1, 2)))
    gevent.sleep(0.05)
    assert not [each for each in writes.sent if each[1] in on(0, 1, 2)]
    assert not driver.engine.view.members("default/train").placed
