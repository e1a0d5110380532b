"""Gangs whose pods the real kube-controller-manager creates."""

from pathlib import Path

import pytest
import yaml

from testbed.api import collection
from testbed.objects import (
    indexed_job,
    node,
    nodes,
    pod,
    pod_group,
    priority_class,
    resource,
    template,
)
from testbed.waiting import wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"
SCHEDULER = "gang-scheduler"


@pytest.fixture
def rig(idle):
    idle.start_controller_manager("job", "statefulset")
    idle.start()
    return idle


def pods_of(rig, prefix, count):
    wait_until(lambda: len(rig.named(prefix)) == count, 30)
    found = rig.named(prefix)
    assert len(found) == count, f"{len(found)} pods of {prefix}"
    return found


def succeed(rig, job):
    for item in pods_of(rig, job["metadata"]["name"], job["spec"]["completions"]):
        rig.patch(item, {"status": {"phase": "Succeeded"}})
    assert wait_until(lambda: "completionTime" in rig.get(job)["status"], 15)


def test_two_indexed_jobs_that_each_need_most_of_the_cluster_both_complete(rig):
    jobs = {name: indexed_job(name, 3, gpus=8) for name in "ab"}
    rig.create(pod_group("a", 3), pod_group("b", 3), *jobs.values())
    pods_of(rig, "", 6)
    rig.create(*nodes(4))
    rig.expect("", 3)
    rig.stays("", 3)
    first, second = sorted("ab", key=lambda name: -len(rig.placed(name)))
    rig.expect(first, 3)
    succeed(rig, jobs[first])
    rig.expect(second, 3)
    succeed(rig, jobs[second])


def test_parallel_stateful_set_starts_whole(rig):
    pods = template("db", gpus=8)
    spec = {
        "replicas": 3,
        "podManagementPolicy": "Parallel",
        "selector": {"matchLabels": pods["metadata"]["labels"]},
        "template": pods,
    }
    rig.create(*nodes(2), pod_group("db", 3), resource("apps/v1", "StatefulSet", "db", spec=spec))
    for member in pods_of(rig, "db", 3):
        rig.refused(member, "default/db")
    rig.create(node("late"))
    rig.expect("db", 3)


def test_failed_pods_replacement_joins_its_gang_ahead_of_a_waiting_job(rig):
    rig.create(*nodes(3), pod_group("train", 3), indexed_job("train", 3, gpus=8))
    rig.expect("train", 3, within=30)
    rig.create(pod_group("next", 1), indexed_job("next", 1, gpus=8))
    rig.refused(*pods_of(rig, "next", 1))
    rig.patch(pods_of(rig, "train", 3)[0], {"status": {"phase": "Failed"}})
    rig.expect("train", 4, within=30)  # the Job controller backs off for 10 s
    rig.expect("next", 0)


@pytest.fixture
def example(idle):
    """The example Job has been created, and the scheduler that it names runs."""
    idle.start_controller_manager("job")
    idle.start_extender("--scheduler-name", SCHEDULER)
    idle.start_configured_scheduler("--scheduler-name", SCHEDULER)
    idle.wait_for_scheduler(SCHEDULER)
    group, job = yaml.safe_load_all((EXAMPLES / "job.yaml").read_text())
    for item in (group, job):
        idle.call("POST", f"{collection(item)}?fieldValidation=Strict", item)
    return job


def test_example_job_starts_whole_and_runs_again_soon_after_it_is_preempted(idle, example):
    idle.create(node("small", cpu="1750m"), priority_class("high", 100))
    first = pods_of(idle, "train", 8)
    for member in first:
        idle.refused(member, "default/train")
    idle.create(node("late", cpu="250m"))
    idle.expect("train", 8)
    for member in first:
        idle.patch(member, {"status": {"phase": "Running"}})

    urgent = pod("urgent", "urgent", priorityClassName="high", schedulerName=SCHEDULER)
    idle.create(pod_group("urgent", 1), urgent)
    assert wait_until(lambda: all(is_terminating(idle.get(member)) for member in first), 15)
    for member in first:  # as a kubelet does
        idle.patch(member, {"status": {"phase": "Failed"}})
        idle.delete(member)
    idle.expect("urgent", 1)
    assert wait_until(lambda: not idle.placed("train"), 15)

    idle.delete(urgent)
    idle.expect("train", 8, within=30)
    assert not idle.get(example)["status"].get("conditions")


def is_terminating(item):
    return "deletionTimestamp" in item["metadata"]
