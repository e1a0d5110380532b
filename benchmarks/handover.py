"""Seconds from room coming free to a waiting gang being wholly bound, and the API writes it costs.

The cluster is full, and kube-scheduler has tried every pending pod. Then the tenants of just enough
nodes for one gang are deleted. The clock runs from the last deletion to the last binding. Writes
are counted in the API server's audit log, from the first deletion until all is quiet. The scheduler
keeps the client rate limit that `scheduler-config` prints.

The limit, measured in the same run, is as many bindings and nothing else, sent by 16 threads.
"""

import argparse
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from benchmarks.audited import PER_NODE, Audited
from benchmarks.measure import Figures, progress
from testbed import crds
from testbed.api import address
from testbed.objects import nodes, occupants, pod
from testbed.waiting import wait_until

TIMES_THE_LIMIT, PLUS_SECONDS = 3, 0.3


def bindings(writes, gang):
    bound = (each for each in writes if each.what == "create pods/binding" and each.status < 300)
    return [each.at for each in bound if each.name.startswith(f"{gang}-")]


def hand_over(rig, size, leaving):
    name = f"gang{size}"
    rig.add_gang(name, size)
    rig.writes_until_quiet()
    calls, writes = rig.filter_calls(), []

    def is_bound():
        writes.extend(rig.writes())
        return len(bindings(writes, name)) == size

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(rig.delete, leaving))
    assert wait_until(is_bound, 180, 0.25), f"{name} is not bound:\n{rig.log_tail('extender')}"
    writes += rig.writes_until_quiet()
    counts = Counter(f"{each.who} {each.what}" for each in writes if each.who)
    listed = ", ".join(f"{count} {what}" for what, count in sorted(counts.items()))
    progress(f"gang of {size}: {rig.filter_calls() - calls} filter calls, {listed}")
    freed = max(each.at for each in writes if each.what == "delete pods")
    return max(bindings(writes, name)) - freed


def bindings_alone(rig, size):
    spare = [pod(f"spare{size}-{i}", cpu="0", schedulerName="nobody") for i in range(size)]
    rig.create_many(spare)

    def bind(item):
        binding = {"metadata": item["metadata"], "target": {"name": "node-0"}}
        rig.call("POST", f"{address(item)}/binding", binding)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda _: rig.call("GET", "/readyz"), range(64)))  # Opens the connections.
        began = time.monotonic()
        list(pool.map(bind, spare))
        took = time.monotonic() - began
        list(pool.map(rig.delete, spare))
    return took


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[8, 128, 512])
    parser.add_argument("--backlog", type=int, default=50, help="gangs")
    parser.add_argument("--backlog-size", type=int, default=16)
    parser.add_argument("--barrier", action="store_true", help="no --direct-bind, and no target")
    options = parser.parse_args()
    needed = [-(-size // PER_NODE) for size in options.sizes]
    tenants = occupants(sum(needed))
    with Figures() as figures, Audited() as rig:
        rig.install_crd(crds.PLUGINS)
        rig.create_many([*nodes(len(tenants)), *tenants])
        limits = [bindings_alone(rig, size) for size in options.sizes]
        rig.start("--no-direct-bind" if options.barrier else "--direct-bind")
        rig.add_backlog(options.backlog, options.backlog_size, len(tenants))
        leaving = iter(tenants)
        for size, count, limit in zip(options.sizes, needed, limits, strict=True):
            took = hand_over(rig, size, list(islice(leaving, count)))
            target = None if options.barrier else round(TIMES_THE_LIMIT * limit + PLUS_SECONDS, 2)
            figures.show(f"room freed to a gang of {size} bound", took, "s", at_most=target)
            figures.show("  its bindings alone", limit, "s")


if __name__ == "__main__":
    main()
