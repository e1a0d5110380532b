"""The fit model gives the real kube-scheduler's verdict on seeded pairs of a pod and a node."""

import json
from collections import defaultdict
from random import Random

from extender.core.fit.room import Room
from extender.objects.nodes import decode_node
from extender.objects.pods import decode_pod
from testbed.api import address
from testbed.objects import HOSTNAME, node, pod, resource
from testbed.waiting import wait_until
from tests.e2e.fit_rules import RULES, container

DRAWS = 12
RUNTIME = resource(
    "node.k8s.io/v1",
    "RuntimeClass",
    "with-250m-overhead",
    handler="sandbox",
    overhead={"podFixed": {"cpu": "250m"}},
)


def draw_pairs():
    """The rule and the pair by name. A pair's pod and node both have that name."""
    pairs = {}
    for rule, draw in RULES.items():
        rng = Random(rule)
        for _ in range(DRAWS):
            name = f"pair-{len(pairs)}"
            pairs[name] = rule, draw(rng, name)
    return pairs


def build(cluster, pairs):
    objects, occupants = [], []
    for name, (_, pair) in pairs.items():
        host = node(name, labels=pair.labels, **pair.node)
        room = {"cpu": "64", "memory": "512Gi", "pods": "110", **pair.room}
        host["status"] = {"allocatable": {k: v for k, v in room.items() if v is not None}}
        empty = {"containers": [container()], "terminationGracePeriodSeconds": 600}
        pinned = {**pair.pod.get("nodeSelector", {}), HOSTNAME: name}
        objects += [host, pod(name, **{**empty, **pair.pod, "nodeSelector": pinned})]
        for index, occupant in enumerate(pair.occupants):
            objects.append(
                pod(f"occupant-{index}-of-{name}", nodeName=name, **empty | occupant.spec)
            )
            occupants.append((objects[-1], occupant))
    cluster.create(RUNTIME)
    cluster.create_many(objects)
    for item, occupant in occupants:
        if occupant.status:
            cluster.patch(item, {"status": occupant.status})
        if occupant.terminating:
            cluster.call("DELETE", address(item))


def ask_model(cluster):
    room = Room()
    for item in cluster.items("/api/v1/nodes"):
        room.put_node(decode_node(json.dumps(item).encode()))
    pods = [decode_pod(json.dumps(item).encode()) for item in cluster.pods()]
    for record in pods:
        assert not record.problem
        if record.takes_room:
            room.add(record)
    free, row = room.free(), room.nodes.row
    return {p.name: bool(free.capacity(p.shape)[row(p.name)]) for p in pods if p.pending}


def ask_scheduler(cluster, names):
    def verdicts():
        return {
            item["metadata"]["name"]: condition["status"] == "True"
            for item in cluster.pods()
            for condition in item["status"].get("conditions", [])
            if item["metadata"]["name"] in names
            and (item["spec"].get("nodeName") or condition.get("reason") == "Unschedulable")
        }

    cluster.start_scheduler()
    assert wait_until(lambda: len(verdicts()) == len(names), 60, step=1)
    return verdicts()


def test_model_agrees_with_kube_scheduler_on_every_rule(idle):
    pairs = draw_pairs()
    build(idle, pairs)
    model = ask_model(idle)
    scheduler = ask_scheduler(idle, pairs.keys())

    seen = defaultdict(set)
    for name, (rule, _) in pairs.items():
        seen[rule].add(scheduler[name])
    assert [rule for rule in RULES if seen[rule] != {True, False}] == []
    assert len(pairs) >= 400
    disagreements = [
        f"{rule}: kube-scheduler says fits={scheduler[name]} of {pair}"
        for name, (rule, pair) in pairs.items()
        if model[name] != scheduler[name]
    ]
    assert not disagreements, "\n".join(disagreements)
