"""A trace: the nodes of a cluster, and the jobs that were submitted to it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from extender.offline.errors import InputError
from extender.offline.simulate.table import Column, Row, Table

MAX_NODES = 10_000
MAX_JOBS = 100_000
MAX_WORKERS = 20_000
MAX_WORKERS_IN_ALL = 1_000_000
POD_SLOTS = 110
"""The kubelet's default."""

_NODE_COLUMNS = {
    "name": Column(required=True),
    "gpus": Column(required=True, most=10**6, whole=True),
    "cpus": Column(most=10**6),
    "memory_gib": Column(most=10**6),
    "model": Column(),
}
_JOB_COLUMNS = {
    "job": Column(required=True),
    "submit_s": Column(required=True, most=10**10),
    "duration_s": Column(required=True, most=10**8),
    "workers": Column(required=True, least=1, most=MAX_WORKERS, whole=True),
    "gpus_per_worker": Column(required=True, most=10**6, whole=True),
    "cpus_per_worker": Column(most=10**6),
    "memory_gib_per_worker": Column(most=10**6),
    "gpu_model": Column(),
    "priority": Column(least=-(2**31), most=2**31 - 1, whole=True),
}


class Size(NamedTuple):
    gpus: int = 0
    millicores: int = 0
    memory: int = 0
    pods: int = 1


@dataclass(frozen=True)
class Machine:
    name: str
    size: Size
    model: str = ""


@dataclass(frozen=True)
class Job:
    """A gang of like workers, which runs for `duration` once all of them are bound."""

    name: str
    submit: float
    duration: float
    workers: int
    size: Size
    """Of one worker."""
    model: str = ""
    priority: int = 0


@dataclass(frozen=True)
class Trace:
    machines: Sequence[Machine]
    jobs: Sequence[Job]
    """In order of submission."""
    notes: Sequence[str] = ()


def read_trace(nodes_file: str | Path, jobs_file: str | Path) -> Trace:
    """The order of the rows does not matter."""
    node_table = Table(nodes_file, _NODE_COLUMNS, MAX_NODES)
    machines = [_machine(row) for row in _distinct(node_table, "name")]
    job_table = Table(jobs_file, _JOB_COLUMNS, MAX_JOBS)
    jobs = [_job(row) for row in _distinct(job_table, "job")]
    if sum(job.workers for job in jobs) > MAX_WORKERS_IN_ALL:
        limit = f"{MAX_WORKERS_IN_ALL:,} workers in all"
        raise InputError(f"{job_table.source}: more than the limit of {limit}")
    return Trace(
        sorted(machines, key=lambda machine: machine.name),
        sorted(jobs, key=lambda job: (job.submit, job.name)),
        [*node_table.notes, *job_table.notes],
    )


def _distinct(table: Table, column: str) -> Iterator[Row]:
    lines: dict[str, int] = {}
    for row in table.rows:
        name = row.texts[column]
        if lines.setdefault(name, row.line) != row.line:
            raise table.error(row.line, f"{column} {name!r} is also on line {lines[name]}")
        yield row


def _machine(row: Row) -> Machine:
    numbers = row.numbers
    size = _size(numbers["gpus"], numbers["cpus"], numbers["memory_gib"])
    return Machine(row.texts["name"], size._replace(pods=POD_SLOTS), row.texts["model"].casefold())


def _job(row: Row) -> Job:
    numbers = row.numbers
    return Job(
        row.texts["job"],
        float(numbers["submit_s"]),
        float(numbers["duration_s"]),
        int(numbers["workers"]),
        _size(*(numbers[f"{each}_per_worker"] for each in ("gpus", "cpus", "memory_gib"))),
        row.texts["gpu_model"].casefold(),
        int(numbers["priority"]),
    )


def _size(gpus: Decimal, cpus: Decimal, memory_gib: Decimal) -> Size:
    return Size(int(gpus), math.ceil(cpus * 1000), math.ceil(memory_gib * 2**30))
