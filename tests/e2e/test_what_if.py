"""The recording of a live run, simulated as it was and with more nodes."""

import json
import time
from signal import SIGTERM

import pytest

from testbed.objects import apart, members, nodes, pod, pod_group, priority_class
from testbed.rig import run
from tests.offline.simulate.recordings import scheduling_time


def test_recording_gives_the_live_waits_and_shows_what_more_nodes_would_change(idle):
    idle.create(*nodes(3), priority_class("urgent", 1000), pod("tenant", gpus=8, nodeName="node-2"))
    idle.start()
    gangs = {
        "first": members("first", 2, gpus=8),
        "apart": members("apart", 2, gpus=1, affinity=apart("apart")),
        "wide": members("wide", 3, gpus=8),
    }
    for name, placed in (("first", 2), ("apart", 0), ("wide", 0)):
        idle.create(pod_group(name, len(gangs[name])), *gangs[name])
        idle.expect(name, placed)
        time.sleep(1)
    time.sleep(2)
    idle.delete(*gangs["first"])
    idle.expect("apart", 2, within=20)
    time.sleep(3)
    idle.delete(pod("tenant"))
    idle.stays("wide", 0, seconds=3)
    idle.delete(*gangs["apart"])
    idle.expect("wide", 3, within=20)
    time.sleep(3)
    idle.create(pod_group("urgent", 1), *members("urgent", 1, gpus=8, priorityClassName="urgent"))
    idle.expect("urgent", 1, within=20)
    idle.stays("urgent", 1)
    idle.kill("extender", SIGTERM)

    def simulate(*flags):
        done = run("simulate", "--recording", *idle.recordings, "--json", *flags)
        assert done.returncode == 0, done.stderr
        report = json.loads(done.stdout)
        return report, {e["job"]: e for e in report["recording"]["by_job"] if e["is_gang"]}

    report, jobs = simulate()
    print(*jobs.values(), sep="\n")
    assert (len(jobs), report["evictions"]) == (4, 1)
    assert jobs["default/wide"]["recorded_wait_s"] > 8
    # A gang's wait holds the time that it took to schedule those ahead of it, too.
    took = scheduling_time(idle.recordings)
    for job in jobs.values():
        assert job["simulated_wait_s"] == pytest.approx(job["recorded_wait_s"], abs=took + 0.5)
    report, jobs = simulate("--add-nodes", "node-0=8")
    assert report["evictions"] == 0
    assert max(job["simulated_wait_s"] for job in jobs.values()) < 1
