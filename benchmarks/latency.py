"""The real server on the reference cluster: memory, paging, and filter calls offering every node.

Idle, it is compared with `floor`; during a relist and a storm of events, with itself when idle.
With --claims, the cluster also has volumes and devices.
"""

import itertools
import json
import math
import statistics
import sys
import time
from contextlib import closing
from http.client import HTTPConnection

from benchmarks import reference
from benchmarks.api_server import GANGS, PODS_PATH, SIZE, TOO_LARGE, member_at
from benchmarks.measure import Figures, p99, peak_mib, progress
from testbed.processes import free_port
from testbed.rig import Rig

PAGE, RATE, CALLS = 500, 2000, 2000
PAGES = math.ceil(reference.PODS / PAGE)
FLOOR = (sys.executable, "-m", "benchmarks.floor")
NAMES = json.dumps([f"node-{index}" for index in range(reference.NODES)]).encode()
BODIES = [
    b'{"Pod":%s,"Nodes":null,"NodeNames":%s}' % (member_at(index), NAMES)
    for index in range((GANGS - TOO_LARGE) * SIZE)
]


def filter_times(rig):
    """Endless calls, at about the pace of a busy kube-scheduler."""
    with closing(HTTPConnection("127.0.0.1", rig.extender_port)) as link:
        for body in itertools.cycle(BODIES):
            time.sleep(0.002)
            began = time.perf_counter()
            link.request("POST", "/filter", body)
            answer = link.getresponse().read()
            taken = time.perf_counter() - began
            assert answer.startswith(b'{"NodeNames":["'), answer[:200]
            yield taken


def measure(figures, ours, floor, control):
    progress("listing 137,671 pods")
    began = time.monotonic()
    pid = ours.start_extender("--page-size", PAGE, within=600)
    figures.show("from start to ready", time.monotonic() - began, "s")
    before = control()
    figures.show(f"pod pages beyond the {PAGES} needed", before[PODS_PATH] - PAGES, "", at_most=0)

    floor.start_extender()
    calls = filter_times(ours)
    turns = itertools.islice(zip(calls, filter_times(floor), strict=True), CALLS)
    idle, bare = zip(*turns, strict=True)
    figures.show("API reads while filtering", control()["reads"] - before["reads"], "", at_most=0)
    figures.show("filter p50", statistics.median(idle) * 1e3, "ms")
    ratio = statistics.median(idle) / statistics.median(bare)
    figures.show("  against the floor's", ratio, "x", at_most=1.5)
    figures.show("filter p99", p99(idle) * 1e3, "ms")
    figures.show("  against the floor's", p99(idle) / p99(bare), "x", at_most=3)
    floor.kill("extender")

    began, sent = time.monotonic(), control(f"rate={RATE}").get("events", 0)
    storm = list(itertools.islice(calls, CALLS))
    rate = (control("rate=0")["events"] - sent) / (time.monotonic() - began)
    figures.show("watch events a second in the storm", rate, "", at_least=0.98 * RATE)
    figures.show("filter p99 in the storm, against idle", p99(storm) / p99(idle), "x", at_most=4)

    control("relist=1")
    while control()[PODS_PATH] == PAGES:
        time.sleep(0.01)
    relist = []
    while control()[PODS_PATH] < 2 * PAGES:
        relist += itertools.islice(calls, 100)
    relist += itertools.islice(calls, 100)  # The step that applies it comes last.
    figures.show("filter p99 in a relist, against idle", p99(relist) / p99(idle), "x", at_most=4)
    figures.show("the slowest call in it", max(relist) * 1e3, "ms")
    figures.show("peak memory of all processes, relist included", peak_mib(pid), "MiB", at_most=300)


def main():
    port, ours, floor = free_port(), Rig(), Rig(FLOOR)

    def control(query=""):
        with closing(HTTPConnection("127.0.0.1", port)) as link:
            link.request("GET", f"/control?{query}")
            return json.loads(link.getresponse().read())

    try:
        ours.spawn("api", sys.executable, "-m", "benchmarks.api_server", port, *sys.argv[1:])
        for rig in (ours, floor):
            rig.write_kubeconfig({"server": f"http://127.0.0.1:{port}"})
        with Figures() as figures:
            measure(figures, ours, floor, control)
    finally:
        ours.__exit__()
        floor.__exit__()


if __name__ == "__main__":
    main()
