"""Pods bound a second on a real control plane: kube-scheduler alone, with `floor`, and with us.

All pods exist before the scheduler starts. The clock runs from the binding of one ordinary pod of
higher priority, which goes first, to that of the last member. All sides sample the same share of
nodes, and take turns in each round.

With `--direct-bind` the extender would not wait for the scheduler. So it follows the scheduler's
Lease, as in the manifests, and its clock starts when it becomes active, before it plans anything.
The scheduler is at work on the same pods by then.
"""

import argparse
import json
import statistics
import sys
import time
from datetime import datetime

import yaml

from benchmarks.measure import Figures, progress
from extender.cli.scheduler_config import SAMPLED_PERCENT
from testbed import crds
from testbed.cluster import STOCK_CONFIG
from testbed.objects import members, nodes, pod, pod_group, priority_class
from testbed.rig import COMMAND, Rig

SIDES = ("alone", "floor", "barrier", "direct")
FLOOR = (sys.executable, "-m", "benchmarks.floor")
ALONE = {**yaml.safe_load(STOCK_CONFIG), "percentageOfNodesToScore": SAMPLED_PERCENT}
DIRECT = ("--direct-bind", "--follow-lease=kube-system/kube-scheduler", "--log-format=json")
TARGETS = {("barrier", "floor"): 0.9, ("direct", "alone"): 1.1}
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


def bindings(rig, version):
    headers = {"Authorization": f"Bearer {rig.token}", "Accept": METADATA_ONLY}
    while True:  # The API server drops a watcher that falls behind.
        watch = rig.connect()
        path = f"/api/v1/pods?watch=1&fieldSelector=spec.nodeName!%3D&resourceVersion={version}"
        watch.request("GET", path, headers=headers)
        for event in map(json.loads, watch.getresponse()):
            version = event["object"]["metadata"]["resourceVersion"]
            if event["type"] == "ADDED":
                yield event["object"]["metadata"]["name"], time.time()


def start(rig, side):
    if side == "alone":
        rig.start_scheduler(ALONE)
    elif side == "direct":
        rig.start_extender(*DIRECT)
        rig.start_scheduler(rig.scheduler_config(), "--leader-elect=true")
    else:
        rig.start_extender(*["--no-direct-bind"] * (side == "barrier"))
        rig.start_configured_scheduler()


def became_active(rig):
    lines = map(json.loads, rig.log("extender").splitlines())
    first = next(line for line in lines if line["message"].startswith("active:"))
    return datetime.fromisoformat(first["time"]).timestamp()


def pods_a_second(side, node_count, gangs, size):
    with Rig(FLOOR if side == "floor" else COMMAND) as rig:
        rig.install_crd(crds.PLUGINS)
        rig.create_many(nodes(node_count))
        rig.create_many(pod_group(f"gang{index}", size) for index in range(gangs))
        rig.create_many(m for index in range(gangs) for m in members(f"gang{index}", size, gpus=1))
        rig.create(priority_class("first", 1), pod("starter", priorityClassName="first"))
        version = rig.call("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
        start(rig, side)
        watch, times, left = bindings(rig, version), [], gangs * size
        while left:
            name, at = next(watch)
            times.append(at)
            left -= name != "starter"
        began = became_active(rig) if side == "direct" else times[0]
        return gangs * size / (times[-1] - began)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in [("nodes", 500), ("gangs", 125), ("size", 16), ("rounds", 5)]:
        parser.add_argument(f"--{flag}", type=int, default=default)
    options = parser.parse_args()
    rounds = []
    for _ in range(options.rounds):
        shape = options.nodes, options.gangs, options.size
        rounds.append({side: pods_a_second(side, *shape) for side in SIDES})
        progress(", ".join(f"{side} {rate:.0f}/s" for side, rate in rounds[-1].items()))
    with Figures() as figures:
        for ours, way in ("barrier", "through the barrier"), ("direct", "bound directly"):
            figures.show(f"pods a second, {way}", statistics.median(r[ours] for r in rounds), "")
            for side, name in ("floor", "the floor"), ("alone", "the scheduler alone"):
                ratio = statistics.median(each[ours] / each[side] for each in rounds)
                figures.show(f"  against {name}", ratio, "x", at_least=TARGETS.get((ours, side)))


if __name__ == "__main__":
    main()
