"""Queues in a running extender: its watches, its writes, the route and the metrics."""

import logging
from collections import Counter

import gevent

from extender.core.api.effects import DelayScaleUp, Wake, WriteQueueStatus
from extender.core.api.records import QueueStatus, Ref
from extender.kube.errors import ApiError
from extender.server import queue_metrics
from extender.server.writer import Writer
from testbed.objects import GPU, gang_queue, volcano_queue
from tests.server.fakes import NotedWrites, ref, settle
from tests.server.scripted import COLLECTIONS
from tests.server.teams import queue, shared

RED = Ref("", "red", "uid-red")


def test_nothing_is_decided_while_the_queues_are_there_but_fail_to_be_read(extender):
    extender.api.add(gang_queue("red", 8), volcano_queue("batch"))
    extender.api.failing.add(COLLECTIONS["GangQueue"])
    extender.spawn()
    extender.wait_for(lambda: "gangqueues" in extender.get("/readyz")[1]["Error"])
    assert extender.get("/queues")[0] == 503
    extender.api.failing.clear()
    extender.wait_for(lambda: extender.get("/queues")[0] == 200)
    assert [(each["name"], each["guarantee"]) for each in extender.get("/queues")[1]] == [
        ("red", {GPU: 8})
    ]
    assert not any("volcano" in each for each in extender.api.reads)


def test_mark_for_the_autoscaler_gives_way_to_wakes_and_only_the_last_is_written(tasks):
    writer = Writer(tasks, writes := NotedWrites(), print)
    writer.delay_scale_up(DelayScaleUp(ref("over"), True))
    for index in range(100):
        writer.wake(Wake(ref(f"woken-{index}")))
    gevent.sleep(0)
    writer.delay_scale_up(DelayScaleUp(ref("over"), False))
    settle(lambda: len(writes.sent) == 101)
    assert writes.sent[-1] == ("over", False)


def test_standing_down_drops_a_mark_that_is_giving_way_and_a_status(tasks):
    writer = Writer(tasks, writes := NotedWrites(), print)
    writer.delay_scale_up(DelayScaleUp(ref("over"), True))
    writer.write_queue_status(WriteQueueStatus(RED, QueueStatus()))
    gevent.sleep(0)
    writer.stand_down()
    gevent.sleep(0.4)
    assert writes.sent == []


def test_denied_marks_are_logged_once_and_blamed_on_no_gang(tasks, caplog):
    denied, told = ApiError(403, "Forbidden", "not you"), []
    writer = Writer(tasks, writes := NotedWrites(denied, denied), told.append)
    for name in "abc":
        writer.delay_scale_up(DelayScaleUp(ref(name), True))
    settle(lambda: len(writes.sent) == 3)
    [line] = [each.message for each in caplog.records if each.levelno == logging.WARNING]
    assert ("pod ml/a" in line, told) == (True, [])


def test_metrics_have_only_the_resources_that_some_queue_names():
    cluster = shared(queue("web", limit=(("cpu", 1500),)))
    families = queue_metrics.readings(cluster.engine.view.queues(cluster.now), Counter(speech=3))
    found = {
        (each.name.removeprefix("gang_extender_queue_"), *each.labels.values()): each.value
        for family in families
        for each in family.samples
    }
    wanted = {
        ("guarantee", "vision", GPU): 8,
        ("limit", "web", "cpu"): 1.5,
        ("used", "research", GPU): 16,
        ("used", "speech", GPU): 0,
        ("borrowed", "vision", GPU): 8,
        ("wanted", "vision", GPU): 16,
        ("waiting", "research"): 1,
        ("pool_used", "vision", "h100", GPU): 8,
        ("valid", "stray"): 0,
        ("reclaimed_pods_total", "speech"): 3,
    }
    assert {key: found.get(key) for key in wanted} == wanted
    assert not any("pods" in key for key in found)
    assert list(queue_metrics.readings([], Counter())) == []
