"""Pods bound a second on a real control plane: kube-scheduler alone, with `floor`, and with us.

All pods exist before the scheduler starts. The clock runs from the binding of one ordinary pod of
higher priority, which goes first, to the last. The three take turns in each round.
"""

import argparse
import json
import statistics
import sys
import time

from benchmarks.measure import Figures, progress
from testbed import crds
from testbed.cluster import STOCK_CONFIG
from testbed.objects import members, nodes, pod, pod_group, priority_class
from testbed.rig import COMMAND, Rig

SIDES = {"alone": None, "floor": (sys.executable, "-m", "benchmarks.floor"), "extender": COMMAND}
METADATA_ONLY = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"


def binding_times(rig, version):
    headers = {"Authorization": f"Bearer {rig.token}", "Accept": METADATA_ONLY}
    while True:  # The API server drops a watcher that falls behind.
        watch = rig.connect()
        path = f"/api/v1/pods?watch=1&fieldSelector=spec.nodeName!%3D&resourceVersion={version}"
        watch.request("GET", path, headers=headers)
        for event in map(json.loads, watch.getresponse()):
            version = event["object"]["metadata"]["resourceVersion"]
            if event["type"] == "ADDED":
                yield time.monotonic()


def pods_a_second(command, node_count, gangs, size):
    with Rig(command or COMMAND) as rig:
        rig.install_crd(crds.PLUGINS)
        rig.create_many(nodes(node_count))
        rig.create_many(pod_group(f"gang{index}", size) for index in range(gangs))
        rig.create_many(m for index in range(gangs) for m in members(f"gang{index}", size, gpus=1))
        rig.create(priority_class("first", 1), pod("starter", priorityClassName="first"))
        if command:
            rig.start_extender()
        version = rig.call("GET", "/api/v1/pods?limit=1")["metadata"]["resourceVersion"]
        rig.start_scheduler(rig.scheduler_config() if command else STOCK_CONFIG)
        watch = binding_times(rig, version)
        times = [next(watch) for _ in range(gangs * size + 1)]
        return gangs * size / (times[-1] - times[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in [("nodes", 500), ("gangs", 125), ("size", 16), ("rounds", 5)]:
        parser.add_argument(f"--{flag}", type=int, default=default)
    options = parser.parse_args()
    rounds = []
    for _ in range(options.rounds):
        shape = options.nodes, options.gangs, options.size
        rounds.append({side: pods_a_second(command, *shape) for side, command in SIDES.items()})
        progress(", ".join(f"{side} {rate:.0f}/s" for side, rate in rounds[-1].items()))
    with Figures() as figures:
        figures.show("pods a second", statistics.median(each["extender"] for each in rounds), "")
        for side, name, least in (
            ("floor", "the floor", 0.9),
            ("alone", "the scheduler alone", None),
        ):
            ratio = statistics.median(each["extender"] / each[side] for each in rounds)
            figures.show(f"  against {name}", ratio, "x", at_least=least)


if __name__ == "__main__":
    main()
