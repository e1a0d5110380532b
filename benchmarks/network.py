"""Admitting 1,024 members in slices of 16, on 5,000 nodes in racks of 18 under three levels."""

import random
import statistics

from msgspec.structs import replace

from benchmarks.measure import RUNS, WARM_UP, Figures
from benchmarks.stall_cases import NODES, Timed, shape, tenant
from extender.core.api.records import Topology
from tests.core.given import RACK, node
from tests.core.networks import BLOCK, ranked, sliced

ZONE, SIZE = "topology.kubernetes.io/zone", 1024


def network():
    """One node in ten is taken, so that some racks hold no slice."""
    dice = random.Random(0)
    for row in range(NODES):
        labels = {ZONE: f"z{row // 1296}", BLOCK: f"b{row // 144 % 9}"}
        yield node(f"node-{row}", rack=f"r{row // 18 % 8}", labels=labels)
        if dice.random() < 0.1:
            yield tenant(f"t-{row}", shape(gpus=8), node=f"node-{row}")


def admission(cluster, topology):
    """From its records to its reservation."""
    records = ranked("big", SIZE, topology=topology)

    def once():
        cluster.times.clear()
        cluster.put(records).rest()
        taken = sum(cluster.times)
        assert len(cluster.plan("big")) == SIZE
        cluster.delete(records).rest()
        return taken

    return statistics.median([once() for _ in range(WARM_UP + RUNS)][WARM_UP:])


def main():
    cluster = Timed(list(network()), topology_levels=(ZONE, BLOCK, RACK))
    plain = admission(cluster, Topology())
    with Figures() as figures:
        for name, topology in {
            "in slices": sliced(16),
            "in slices, in the fewest zones, blocks and racks": replace(sliced(16), preferred=RACK),
        }.items():
            taken = admission(cluster, topology)
            figures.show(name, taken * 1e3, "ms", at_most=25)
            figures.show("  against no topology", taken / plain, "x")


if __name__ == "__main__":
    main()
