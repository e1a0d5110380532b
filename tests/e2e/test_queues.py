"""Teams share a cluster: limits, borrowing, reclaim and fair order, and what is shown of them."""

import json
import time
from pathlib import Path
from signal import SIGKILL

import pytest
import yaml

from extender.objects.scale_up import DELAY, OUR_DELAY
from testbed import claims, crds
from testbed.api import ApiError
from testbed.objects import (
    GPU,
    QUEUE_LABEL,
    annotated,
    elastic_quota,
    gang_queue,
    labelled,
    members,
    namespace,
    node,
    nodes,
    pod,
    pod_group,
    priority_class,
    volcano_group,
    volcano_pod,
    volcano_queue,
)
from testbed.rig import run
from testbed.waiting import wait_until
from tests.e2e.replica import kubectl
from tests.e2e.scraping import samples

EXAMPLE = Path(__file__).parents[2] / "examples" / "queues.yaml"
BOTH_WAYS = pytest.mark.parametrize("way", ["--no-direct-bind", "--direct-bind"])
HIGH = {"priorityClassName": "high"}


def start(rig, *objects, flags=()):
    """What is there at the start is read before any decision."""
    rig.create(namespace("red"), namespace("blue"), *objects)
    rig.start(*flags)


def submit(rig, team, name, size, **details):
    gang = members(name, size, gpus=8, namespace=team, **details)
    rig.create(pod_group(name, size, namespace=team), *gang)
    return gang


def status(rig, name):
    return rig.get(gang_queue(name)).get("status", {})


def condition(rig, name, kind):
    return next((c for c in status(rig, name).get("conditions", []) if c["type"] == kind), {})


def delay(rig, item):
    return rig.get(item)["metadata"].get("annotations", {}).get(DELAY)


def shown(rig):
    return {each["name"]: each for each in json.loads(rig.ask("GET", "/queues")[1])}


def evictions(rig, team):
    return [each["message"] for each in rig.events(team) if each["reason"] == "Evicted"]


@BOTH_WAYS
def test_gang_over_the_limit_waits_whole_says_so_and_buys_no_node(idle, way):
    start(idle, *nodes(4), gang_queue("red", at_most=24), flags=[way])
    first = submit(idle, "red", "first", 2)
    idle.expect("first", 2, namespace="red")
    second = submit(idle, "red", "second", 2)
    idle.refused(second[0], f"queue red past its limit of 24 {GPU}")
    assert wait_until(lambda: all(delay(idle, each) == OUR_DELAY for each in second), 8)
    idle.stays("second", 0, seconds=0, namespace="red")
    explained = run("explain", "red/second", "--url", idle.url).stdout
    assert f"a limit of 32 {GPU} for queue red" in explained
    idle.delete(*first)
    idle.expect("second", 2, namespace="red")


def test_ordinary_pods_count_and_only_our_own_mark_is_taken_back(idle):
    start(idle, *nodes(1, gpus=4), queue := gang_queue("red", at_most=3))
    idle.create_many(pod(f"solo-{index}", gpus=1, namespace="red") for index in range(8))
    idle.expect("solo", 3, namespace="red")
    idle.create(theirs := annotated(pod("theirs", gpus=2, namespace="red"), {DELAY: "5m"}))

    def marked():
        waiting = (each for each in idle.named("solo", "red") if "nodeName" not in each["spec"])
        return sum(delay(idle, each) == OUR_DELAY for each in waiting)

    assert wait_until(lambda: marked() == 5, 8)
    idle.stays("solo", 3, seconds=0, namespace="red")
    idle.patch(queue, {"spec": {"limit": {GPU: "100"}}})
    idle.expect("solo", 4, within=15, namespace="red")
    assert wait_until(lambda: marked() == 0, 8)
    assert delay(idle, theirs) == "5m"


@BOTH_WAYS
def test_idle_guarantee_is_lent_and_comes_back_whatever_the_priority(idle, way):
    queues = gang_queue("red", 16), gang_queue("blue", 16)
    start(idle, *nodes(4), *queues, priority_class("high", 100), flags=[way])
    for name in ("old", "young"):
        submit(idle, "red", name, 2, **HIGH)
        idle.expect(name, 2, namespace="red")
        time.sleep(1.1)
    submit(idle, "blue", "train", 2)
    idle.expect("train", 2, within=15, namespace="blue")
    idle.expect("old", 2, namespace="red")
    idle.expect("young", 0, namespace="red")
    assert wait_until(lambda: len(evictions(idle, "red")) == 2, 8)
    assert all("queue blue reclaims" in each for each in evictions(idle, "red"))
    counted = (each for each in samples(idle) if each.name.endswith("reclaimed_pods_total"))
    assert {each.labels["queue"]: each.value for each in counted} == {"red": 0, "blue": 2}


def test_priority_and_labels_do_not_reach_into_another_queue(idle):
    start(idle, *nodes(2), gang_queue("red", 16), gang_queue("blue"), priority_class("high", 100))
    submit(idle, "red", "train", 2)
    idle.expect("train", 2, namespace="red")
    submit(idle, "blue", "urgent", 2, **HIGH)
    sly = labelled(pod("sly", namespace="blue"), {QUEUE_LABEL: "red"})
    idle.create(pod("solo", gpus=8, namespace="blue", **HIGH), sly)
    idle.refused(sly, "queue red does not list namespace blue")
    idle.stays("train", 2, seconds=2, namespace="red")


def test_ordinary_pod_reclaims_after_the_minimum_runtime_and_is_no_gang(idle):
    queues = gang_queue("red", 8, minRuntime="5s"), gang_queue("blue", 8)
    start(idle, *nodes(2), *queues, flags=["--log-format", "json"])
    idle.create(*(pod(f"borrower-{index}", gpus=8, namespace="red") for index in range(2)))
    idle.expect("borrower", 2, namespace="red")
    idle.create(pod("notebook", gpus=1, namespace="blue"))
    idle.stays("borrower", 2, seconds=2, namespace="red")
    idle.expect("notebook", 1, within=20, namespace="blue")
    idle.stays("borrower", 1, seconds=0.3, namespace="red")
    lines = [json.loads(line) for line in idle.log("extender").splitlines()]
    assert [each.get("step") for each in lines if "pod" in each] == ["Preempting", None]
    assert not any("gang" in each for each in lines)
    assert json.loads(idle.ask("GET", "/gangs")[1]) == []


def test_freed_room_goes_to_the_queue_furthest_below_its_share(idle):
    leaving = pod("leaving", gpus=8, nodeName="node-2")
    start(idle, *nodes(3), leaving, gang_queue("red", minRuntime="1h"), gang_queue("blue"))
    submit(idle, "red", "running", 2)
    idle.expect("running", 2, namespace="red")
    submit(idle, "red", "older", 1)
    time.sleep(1.1)
    submit(idle, "blue", "newer", 1)
    assert wait_until(lambda: shown(idle)["blue"]["waiting"], 8)
    idle.delete(leaving)
    idle.expect("newer", 1, namespace="blue")


def test_limit_on_one_gpu_model_in_a_queue_that_the_pod_group_chooses(idle):
    fleet = [node(f"{m}-{n}", labels={"model": m}) for m in ("h100", "a100") for n in range(2)]
    pool = {"name": "h100", "nodeSelector": {"model": "h100"}, "limit": {GPU: "8"}}
    chosen = gang_queue("second", namespaces=["red"], pools=[pool])
    start(idle, *fleet, gang_queue("red", at_most=0), chosen)
    for name, size in ("wide", 4), ("train", 3):
        group = labelled(pod_group(name, size, "red"), {QUEUE_LABEL: "second"})
        idle.create(group, *members(name, size, gpus=8, namespace="red"))
    idle.expect("train", 3, namespace="red")
    idle.refused(pod("wide-0", namespace="red"), "red/wide")
    assert sum(name.startswith("h100") for name in idle.placed("train", "red").values()) == 1


def test_status_is_kept_true_and_a_restart_keeps_past_use_and_limits_and_writes_none(idle):
    flags = ["--usage-half-life", "60"]
    start(idle, *nodes(3), gang_queue("red", 8, 16), gang_queue("blue", parent="gone"), flags=flags)
    assert wait_until(lambda: condition(idle, "red", "Valid"), 8)
    valid = condition(idle, "red", "Valid")
    first = submit(idle, "red", "first", 2)
    assert wait_until(lambda: status(idle, "red").get("borrowed") == {GPU: "8"}, 8)
    assert status(idle, "red")["used"] == {"cpu": "2", GPU: "16", "pods": "2"}
    assert f'{{"{GPU}":"8"}}' in kubectl(idle, "get", "gq", "red")
    idle.delete(*first)
    submit(idle, "red", "second", 1)
    third = submit(idle, "red", "third", 2)
    assert wait_until(lambda: all(delay(idle, each) for each in third), 8)
    assert wait_until(lambda: status(idle, "red")["waiting"] == 1, 8)
    assert wait_until(lambda: "borrowed" not in status(idle, "red"), 8)
    assert condition(idle, "red", "Valid") == valid
    assert condition(idle, "blue", "Valid")["reason"] == "MissingParent"
    before = status(idle, "red")
    assert before["pastUse"]["average"][GPU] > 0

    idle.kill("extender", SIGKILL)
    written = len(idle.extender_writes())
    idle.start_extender(*flags)
    idle.stays("third", 0, seconds=3, namespace="red")
    assert [each for each in idle.extender_writes()[written:] if "gangqueues" in each] == []
    assert shown(idle)["red"]["share"] > 0
    assert all(delay(idle, each) for each in third)

    idle.create(gang_queue("gone", 64))
    assert wait_until(lambda: condition(idle, "blue", "Valid")["status"] == "True", 8)
    assert wait_until(lambda: condition(idle, "red", "Overcommitted")["status"] == "True", 8)
    assert condition(idle, "red", "Valid") == valid


def test_other_projects_queues_are_read_on_request(idle):
    quota = elastic_quota("team", "red", min={GPU: "8"}, max={GPU: "16"})
    batch = volcano_queue("batch", parent="root", capability={GPU: "8", "cpu": "0"})
    flags = ["--queues-from", "elastic-quota,volcano"]
    start(idle, *nodes(6), quota, volcano_queue("root"), batch, flags=flags)
    assert list(shown(idle)) == ["elastic-quota/red/team", "volcano/batch"]
    submit(idle, "red", "first", 2)
    idle.expect("first", 2, namespace="red")
    idle.refused(submit(idle, "red", "second", 1)[0], "elastic-quota/red/team past its limit")

    def submit_to_batch(name, gpus):
        idle.create(volcano_group(name, 1, queue="batch"), it := volcano_pod(name, name, gpus=gpus))
        return it

    submit_to_batch("small", 4)
    idle.expect("small", 1)
    idle.refused(submit_to_batch("large", 8), "volcano/batch past its limit")
    idle.patch(batch, {"status": {"state": "Closed"}})
    assert wait_until(lambda: "pods" in shown(idle)["volcano/batch"]["limit"], 8)
    idle.refused(submit_to_batch("late", 1), "limit of 0 pods")
    assert not any("queues" in each or "quotas" in each for each in idle.extender_writes())


def test_claimed_devices_count_under_their_class(idle):
    devices = "deviceclass.resource.kubernetes.io/gpu"
    queue = gang_queue("team", namespaces=["default"], guarantee={}, limit={devices: "3"})
    start(idle, *nodes(1), claims.device_class(), claims.device_slice("node-0", 8), queue)

    def submit_with_claims(name):
        gang = [
            pod(f"{name}-{n}", name, resourceClaims=claims.sharing(f"{name}-{n}")) for n in "01"
        ]
        wanted = (claims.device_claim(f"{name}-{n}", claims.exactly(1)) for n in "01")
        idle.create(*wanted, pod_group(name, 2), *gang)
        return gang

    submit_with_claims("first")
    idle.expect("first", 2)
    idle.refused(submit_with_claims("second")[0], f"limit of 3 {devices}")
    assert shown(idle)["team"]["used"][devices] == 2
    idle.patch(queue, {"spec": {"limit": {devices: "4"}}})
    idle.expect("second", 2)


def test_crd_that_is_installed_later_is_found(bare):
    start(bare, *nodes(1))
    bare.install_crd(crds.GANG_QUEUE)
    bare.create(gang_queue("red", at_most=0))
    assert wait_until(lambda: shown(bare), 10)
    bare.create(solo := pod("solo", gpus=1, namespace="red"))
    bare.refused(solo, "limit")


POOL = {"name": "h100", "nodeSelector": {"model": "h100"}}
ACCEPTED = [
    {},
    {"namespaces": ["*", "a-1"], "parent": "a.b", "weight": 2**31 - 1},
    {"limit": {"cpu": 0, "memory": "1.5Gi", "pods": "1e3", "hugepages-2Mi": "1Gi", GPU: 8}},
    *({"minRuntime": text} for text in ("0", "90s", "1h30m", "1.5h")),
    {"pools": [POOL | {"guarantee": {GPU: "1"}, "limit": {GPU: "2"}}]},
    *(each["spec"] for each in yaml.safe_load_all(EXAMPLE.read_text())),
]
REJECTED = [
    *({"parent": name} for name in ("red", "Research")),
    *({"namespaces": names} for names in (["team-*"], ["a", "a"], [""])),
    *({"limit": {GPU: value}} for value in ("lots", "-1", -1, 0.5, "")),
    *({"guarantee": {name: "1"}} for name in ("gpu", f"requests.{GPU}", "count/pods")),
    {"weight": 0},
    *({"minRuntime": value} for value in ("10", 10, "1d", "-1m", "10 m")),
    *({"pools": pools} for pools in ([POOL, POOL], [{"name": "a"}], [POOL | {"limit": {"x": 1}}])),
]


def test_crd_stores_valid_specs_as_written_and_names_the_field_of_others(idle):
    for spec in ACCEPTED:
        idle.create(queue := gang_queue("red") | {"spec": spec})
        assert idle.get(queue)["spec"] == spec
        idle.delete(queue)
    for spec in REJECTED:
        with pytest.raises(ApiError, match=f"422.*spec.{next(iter(spec))}"):
            idle.create(gang_queue("red") | {"spec": spec})
