"""A forecast for 1,000 waiting gangs on 5,000 full nodes: its longest step, and all of them."""

import random
import time

from benchmarks.measure import Figures
from benchmarks.stall_cases import NODES, Timed, racks, small_tenants
from extender.core.forecast import in_steps
from tests.core.given import START
from tests.core.timed import job, tenant

GANGS = 1000


def main():
    dice = random.Random(0)
    running = [tenant(f"t-{row}", row, dice.randrange(600, 86_400)) for row in range(NODES)]
    line = [
        job(f"g{n}", dice.choice([1, 2, 4, 8, 32]), dice.randrange(600, 86_400), created=START + n)
        for n in range(GANGS)
    ]
    cluster = Timed(racks(), small_tenants(), running, *line)
    times, began = [], time.process_time()
    for made in in_steps(cluster.engine, cluster.now):  # noqa: B007
        times.append(time.process_time() - began)
        began = time.process_time()
    with Figures() as figures:
        figures.show("gangs with an estimate", len(made.starts), "")
        figures.show("all steps", sum(times), "s")
        figures.show("the longest", max(times) * 1e3, "ms", at_most=50)


if __name__ == "__main__":
    main()
