"""The teams' queues at scale: a thousand of them, and thousands of reclaims at once."""

import itertools

from msgspec.structs import replace

from benchmarks.measure import Figures, in_turns, progress
from benchmarks.stall_cases import NODES, Timed, racks
from extender.core.api import effects, events
from tests.core.given import START, flat, gang, nodes
from tests.core.teams import parent, queue, running

QUEUES, GANGS, SHAPES, SIZE = 1000, 10_000, 10, 4
JOBS = 4000


def in_namespace(name, records):
    return [replace(each, namespace=name) for each in records]


def crowded(with_queues):
    """Every GPU is taken. Half of the teams borrow, and the others are near their limits."""
    teams = [f"team-{index}" for index in range(QUEUES)]
    work = [
        in_namespace(team, running("", f"run-{index}", *range(index, NODES, QUEUES)))
        for index, team in enumerate(teams)
    ]
    for index in range(GANGS):
        made = gang(f"g{index}", SIZE, gpus=8, cpu=1 + index // QUEUES % SHAPES)
        work.append(in_namespace(teams[index % QUEUES], made))
    queues = [parent(f"dept-{index}") for index in range(QUEUES // 20)]
    for index, team in enumerate(teams):
        terms = (24, None) if index % 2 else (40, 80)
        queues.append(queue(team, *terms, namespaces=(team,), parent=f"dept-{index // 20}"))
    return Timed(racks(), *work, queues if with_queues else []), work, queues


def refusals(cluster, work):
    members = itertools.cycle(each[1] for each in work[QUEUES:])
    names = list(cluster.state.nodes.names)

    def refuse():
        assert cluster.send(events.FilterCall(next(members), names)).refusal

    cluster.wait(30).rest()
    return refuse


def many_queues(figures):
    progress(f"{QUEUES:,} queues and {GANGS:,} waiting gangs")
    (cluster, work, queues), (plain, *_) = crowded(True), crowded(False)
    with_none, with_queues = in_turns(refusals(plain, work), refusals(cluster, work), repeats=200)
    figures.show("a refusal", with_queues * 1e6, "us")
    figures.show("  against no queues", with_queues / with_none, "x", at_most=2)
    cluster.times.clear()
    cluster.churn(1)
    cluster.watch(gone=work[0]).watch(put=[replace(queues[-1], weight=2)]).wait(30).rest()
    assert any(each.state == "planned" for each in cluster.engine.view.gangs(cluster.now))
    figures.show(
        "longest step as pods end and a queue is edited", max(cluster.times) * 1e3, "ms", at_most=50
    )


def many_reclaims(figures, grace):
    progress(f"{JOBS:,} one-GPU jobs reclaim from as many, which take {grace} s to end")
    borrowers = [running("red", f"old{n}", n // 8, gpus=1, age=100 + n) for n in range(JOBS)]
    cluster = Timed(
        nodes(JOBS // 8), queue("red"), queue("blue", JOBS), *borrowers, direct_bind=True
    )
    jobs = (running("blue", f"new{n}", 0, gpus=1, age=0) for n in range(JOBS))
    arrivals = [replace(each, node="") if hasattr(each, "node") else each for each in flat(jobs)]
    for record in arrivals:
        cluster.send(events.Observed(put=[record]))
    leaving, bound = [], 0
    while bound < JOBS:
        assert cluster.now < START + 600
        leaving += [(cluster.now + grace, name) for name in cluster.wait(0.02).evicted()]
        while leaving and leaving[0][0] <= cluster.now:
            cluster.send(events.Observed(gone=[cluster.pod(leaving.pop(0)[1])]))
        bound += len(cluster.take(effects.Bind))
        cluster.effects.clear()
    assert not leaving
    figures.show("engine time", sum(cluster.times), "s", at_most=10)
    figures.show("  longest step", max(cluster.times) * 1e3, "ms")


def main():
    with Figures() as figures:
        many_queues(figures)
        for grace in (0, 30):
            many_reclaims(figures, grace)


if __name__ == "__main__":
    main()
