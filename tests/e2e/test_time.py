"""Declared run times: backfill, overstaying and estimates."""

import json
import time
from datetime import UTC, datetime
from signal import SIGKILL

import pytest

from extender.objects.run_times import BACKFILL
from testbed.objects import indexed_job, lasting, members, nodes, pod, pod_group
from testbed.rig import run
from testbed.waiting import wait_until

HOLD_SOON = "--reserve-after", 1


def submit(rig, name, size, duration):
    rig.create(lasting(pod_group(name, size), duration), *members(name, size, gpus=8))


def told(rig, reason, name):
    events = (each for each in rig.events() if each["reason"] == reason)
    return [each for each in events if each["involvedObject"]["name"] == name]


def explained(rig, name):
    return json.loads(rig.ask("GET", f"/gangs/default/{name}")[1])


def block(rig, *flags):
    """One of two nodes is taken for an hour, and a gang that needs both holds the other."""
    rig.start(*HOLD_SOON, *flags)
    tenant = lasting(pod("tenant", gpus=8, nodeName="node-0"), "1h")
    rig.create(*nodes(2), tenant)
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    rig.patch(tenant, {"status": {"phase": "Running", "startTime": now}})
    submit(rig, "big", 2, "8h")
    assert wait_until(lambda: told(rig, "Holding", "big"), 10)


@pytest.mark.parametrize("way", ["--no-direct-bind", "--direct-bind"])
def test_only_what_ends_in_time_uses_held_room_and_is_evicted_for_overstaying(idle, way):
    block(idle, way)
    submit(idle, "long", 1, "2h")
    idle.stays("long", 0)
    submit(idle, "short", 1, "2s")
    idle.expect("short", 1)
    word = json.loads(idle.get(pod("short-0"))["metadata"]["annotations"][BACKFILL])
    assert word["gang"] == "default/big"

    idle.kill("extender", SIGKILL)
    idle.start_extender(*HOLD_SOON, way)
    idle.stays("short", 1, seconds=4)  # It is in nobody's way yet.
    idle.delete(pod("tenant"))
    idle.expect("big", 2, within=20)
    assert wait_until(lambda: told(idle, "Evicted", "short-0"), 5)


def test_jobs_own_deadline_is_a_declared_run_time(idle):
    block(idle)
    idle.start_controller_manager("job")
    for name, deadline in ("long", 7200), ("short", 600):
        job = indexed_job(name, 1, gpus=8)
        job["spec"]["activeDeadlineSeconds"] = deadline
        idle.create(pod_group(name, 1), job)
        assert wait_until(lambda name=name: idle.named(name), 30)
        idle.stays("long", 0)
    idle.expect("short", 1)


def test_gangs_are_told_when_they_start_and_time_passing_writes_nothing(idle):
    block(idle)
    submit(idle, "behind", 2, "soon")
    assert wait_until(lambda: explained(idle, "behind").get("place"), 5)
    assert explained(idle, "big")["starts_in"] == pytest.approx(3600, abs=60)
    assert explained(idle, "behind")["starts_in"] == pytest.approx(9 * 3600, abs=60)
    assert "STARTS-IN" in run("gangs", "--url", idle.url).stdout

    submit(idle, "last", 2, "1h")
    idle.create(lasting(pod("solo"), "-1h"))
    assert wait_until(lambda: explained(idle, "last").get("place"), 5)
    last = explained(idle, "last")
    assert (last["starts_in"], last["undeclared"]) == (None, ["gang default/behind"])
    for name in "behind", "solo":
        assert wait_until(lambda name=name: told(idle, "BadRunTime", name), 5)
        assert told(idle, "BadRunTime", name)[0]["type"] == "Warning"

    def writes():
        return [each for each in idle.extender_requests() if each["verb"] in ("create", "patch")]

    assert wait_until(lambda: told(idle, "Estimated", "behind"), 5)
    time.sleep(2)
    before, starts_in = len(writes()), explained(idle, "big")["starts_in"]
    time.sleep(3)
    assert explained(idle, "big")["starts_in"] < starts_in - 2
    assert len(writes()) == before
    assert len(told(idle, "Estimated", "big")) == 1

    idle.patch(pod("tenant"), lasting({"metadata": {}}, "3h"))
    assert wait_until(lambda: len(told(idle, "Estimated", "big")) == 2, 8)
