"""What 800 refused members cost kube-scheduler and the API server each time that a pod ends.

First the printed configuration: their creation, and three retries of all, each after one deletion.
Then it takes turns with variants of itself, each in a new scheduler, while four pods a second end.
CPU seconds are each program's own, and writes are counted in the API server's audit log.
"""

import argparse
import contextlib
import time
from collections import Counter

from benchmarks.audited import Audited
from testbed import crds
from testbed.objects import nodes, pod
from testbed.waiting import wait_until

NODES, GANGS, SIZE = 160, 50, 16
ENDINGS, APART = 12, 0.25
VARIANTS = {
    "as printed": {},
    "back-off up to 10 s": {"podMaxBackoffSeconds": 10},
    "parallelism 2": {"parallelism": 2},
    "50 calls a second": {"clientConnection": {"qps": 50, "burst": 100}},
}


@contextlib.contextmanager
def costed(rig, name):
    calls, before = rig.filter_calls(), rig.cpu_seconds()
    yield
    writes = Counter(each.what for each in rig.writes_until_quiet() if each.who == "scheduler")
    cpu = ", ".join(f"{who} {now - before[who]:.2f}" for who, now in rig.cpu_seconds().items())
    listed = ", ".join(f"{count} {what}" for what, count in sorted(writes.items())) or "no writes"
    print(f"{name:<20} {rig.filter_calls() - calls:5} filter calls; {listed}")
    print(f"{'':<20} CPU seconds: {cpu}", flush=True)


def restart_scheduler(rig, changes):
    calls = rig.filter_calls() + GANGS * SIZE
    rig.start_scheduler(rig.scheduler_config() | changes)
    assert wait_until(lambda: rig.filter_calls() >= calls, 120, 0.25), rig.log_tail("scheduler")
    rig.writes_until_quiet()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    count = 4 + rounds * len(VARIANTS) * ENDINGS
    tenants = [pod(f"tenant-{i}", gpus=1, nodeName=f"node-{i % NODES}") for i in range(count)]
    with Audited() as rig:
        rig.install_crd(crds.PLUGINS)
        rig.create_many([*nodes(NODES), *tenants])
        rig.start()
        rig.writes_until_quiet()
        with costed(rig, "creation"):
            rig.add_backlog(GANGS, SIZE, NODES + 1)
        for number in 1, 2, 3:
            with costed(rig, f"retry {number}"):
                rig.delete(tenants.pop())
        for _ in range(rounds):
            for name, changes in VARIANTS.items():
                restart_scheduler(rig, changes)
                with costed(rig, name):
                    for _ in range(ENDINGS):
                        rig.delete(tenants.pop())
                        time.sleep(APART)


if __name__ == "__main__":
    main()
