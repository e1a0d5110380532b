"""The verbs called directly, in both wire forms, with no scheduler running."""

import json

import pytest

from testbed.objects import nodes, pod, pod_group, priority_class

NAMES = ["node-0", "node-1", "node-2"]
FORMS = ["NodeNames", "Nodes"]


def post(rig, verb, body):
    status, text = rig.ask("POST", f"/{verb}", json.dumps(body).encode())
    assert status == 200, text
    return json.loads(text)


def offer(rig, verb, item, form):
    offers = {"NodeNames": NAMES, "Nodes": {"items": rig.items("/api/v1/nodes")}}
    return post(rig, verb, {"Pod": rig.get(item), **dict.fromkeys(FORMS), form: offers[form]})


def passed(reply, form):
    assert not reply.get("Error")
    if form == "Nodes":
        return [item["metadata"]["name"] for item in reply["Nodes"]["items"]]
    return reply["NodeNames"]


@pytest.mark.parametrize("form", FORMS)
def test_filter_passes_an_ordinary_pod_and_refuses_half_a_gang(idle, form):
    solo, member = pod("solo"), pod("train-0", "train")
    idle.create(*nodes(3), pod_group("train", 2), solo, member)
    idle.start_extender()
    assert sorted(passed(offer(idle, "filter", solo, form), form)) == NAMES
    refusal = offer(idle, "filter", member, form)
    assert passed(refusal, form) == []
    assert "default/train" in next(iter(refusal["FailedAndUnresolvableNodes"].values()))


@pytest.mark.parametrize("form", FORMS)
def test_prioritize_prefers_the_gangs_node_then_the_fuller_one(idle, form):
    extra = pod("train-1", "train", gpus=1)
    running = pod("train-0", "train", gpus=1, nodeName="node-1")
    occupant = pod("occupant", gpus=6, cpu="48", nodeName="node-2")
    idle.create(*nodes(3), pod_group("train", 1), running, occupant, extra)
    idle.start_extender()
    score = {entry["Host"]: entry["Score"] for entry in offer(idle, "prioritize", extra, form)}
    assert 10 >= score["node-1"] > score["node-2"] > score.get("node-0", 0) >= 0


def test_preempt_lets_an_ordinary_pod_evict_but_not_a_lone_member(idle):
    occupant = pod("occupant", gpus=8, nodeName="node-0")
    solo = pod("solo", gpus=8, priorityClassName="high")
    member = pod("train-0", "train", gpus=8, priorityClassName="high")
    idle.create(
        *nodes(1), priority_class("high", 100), pod_group("train", 2), occupant, solo, member
    )
    idle.start_extender()
    candidates = {"node-0": {"Pods": [{"UID": idle.get(occupant)["metadata"]["uid"]}]}}

    def allowed(item):
        reply = post(idle, "preempt", {"Pod": idle.get(item), "NodeNameToMetaVictims": candidates})
        return list(reply["NodeNameToMetaVictims"])

    assert allowed(solo) == ["node-0"]
    assert allowed(member) == []


def test_bind_call_cannot_get_a_member_past_its_gang(idle):
    member = pod("train-0", "train")
    idle.create(*nodes(1), pod_group("train", 2, scheduleTimeoutSeconds=2), member)
    idle.start_extender()
    uid = idle.get(member)["metadata"]["uid"]
    call = {"PodName": "train-0", "PodNamespace": "default", "PodUID": uid, "Node": "node-0"}
    assert "default/train" in post(idle, "bind", call)["Error"]
    idle.expect("train", 0)
