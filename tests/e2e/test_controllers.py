"""Gangs whose pods the real kube-controller-manager creates."""

from pathlib import Path

import pytest
import yaml

from testbed.api import collection
from testbed.objects import indexed_job, node, nodes, pod_group, resource, template
from testbed.waiting import wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def rig(idle):
    idle.start_controller_manager("job", "statefulset")
    idle.start()
    return idle


def pods_of(rig, prefix, count):
    def found():
        return [item for item in rig.pods() if item["metadata"]["name"].startswith(prefix)]

    assert wait_until(lambda: len(found()) == count, 30), f"{len(found())} pods of {prefix}"
    return [{"apiVersion": "v1", "kind": "Pod", **item} for item in found()]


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


def test_example_job_is_valid_and_starts_whole(rig):
    rig.create(node("small", cpu="1500m"))
    for item in yaml.safe_load_all((EXAMPLES / "job.yaml").read_text()):
        rig.call("POST", f"{collection(item)}?fieldValidation=Strict", item)
    for member in pods_of(rig, "train", 4):
        rig.refused(member, "default/train")
    rig.create(node("late", cpu="500m"))
    rig.expect("train", 4)
