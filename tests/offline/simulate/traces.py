"""Builders for traces."""

import random

from extender.core.api.settings import Settings
from extender.offline.simulate.extended import WithExtender
from extender.offline.simulate.trace import Job, Machine, Size, Trace


def machines(count, prefix="node", gpus=8, cpus=64, pods=110, model=""):
    size = Size(gpus, cpus * 1000, 2**38, pods)
    return [Machine(f"{prefix}-{index}", size, model) for index in range(count)]


def job(name, workers, at=0, lasts=100, gpus=8, cpus=0, **fields):
    return Job(name, at, lasts, workers, Size(gpus, cpus * 1000), **fields)


def trace(nodes, *jobs):
    nodes = machines(nodes) if isinstance(nodes, int) else nodes
    return Trace(nodes, sorted(jobs, key=lambda each: (each.submit, each.name)))


def crowded(seed, gpus=(1, 2, 4, 8), priorities=(0,)):
    """More work than six nodes can keep up with. No two things happen in the same second."""
    chance = random.Random(seed)
    jobs = [
        job(
            f"job-{index}",
            chance.choice((1, 1, 2, 3, 6)),
            at=index * 200 + index,
            lasts=200 * chance.randint(1, 12) + index / 100,
            gpus=chance.choice(gpus),
            priority=chance.choice(priorities),
        )
        for index in range(30)
    ]
    return trace(6, *jobs)


def waits(of, model=WithExtender, **settings):
    """By job; None for one that never finished."""
    run = model(of, Settings(**settings))
    run.play()
    return {
        name: None if life.finished is None else round(life.wait, 1)
        for name, life in run.lives.items()
    }
