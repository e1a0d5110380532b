"""Writes the example trace beside this file: a made-up working day on eight GPU nodes."""

import csv
import random
from pathlib import Path

JOBS = 80
KINDS = (
    # Name, how often, choices of workers, choices of GPUs a worker, typical seconds.
    ("notebook", 4, (1,), (1, 2), 3600),
    ("eval", 3, (1, 2), (4, 8), 900),
    ("tune", 2, (2, 3, 4), (8,), 1500),
    ("train", 1, (6, 8), (8,), 2400),
)


def nodes():
    yield "name", "gpus", "cpus", "memory_gib"
    for number in range(1, 9):
        yield f"gpu-{number}", 8, 96, 768


def jobs():
    yield "job", "submit_s", "duration_s", "workers", "gpus_per_worker", "cpus_per_worker"
    chance, now = random.Random(1), 0
    for number in range(1, JOBS):
        [(kind, _, workers, gpus, typical)] = chance.choices(KINDS, [each[1] for each in KINDS])
        seconds, per_worker = round(typical * chance.uniform(0.3, 1.7)), chance.choice(gpus)
        yield f"{kind}-{number}", now, seconds, chance.choice(workers), per_worker, 7.5 * per_worker
        now += round(chance.expovariate(1 / 600))
    yield "too-big", now, 3600, 12, 8, 60


if __name__ == "__main__":
    for name, rows in (("nodes.csv", nodes()), ("jobs.csv", jobs())):
        with Path(__file__).with_name(name).open("w", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)
