"""Reading a trace: nodes from CSV, and jobs from CSV or from what `sacct` prints."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from extender.core.api.records import Topology
from extender.offline.errors import InputError
from extender.offline.simulate import sacct, trace
from extender.offline.simulate.table import Column, File, Row, Table, column_name, short
from extender.offline.simulate.trace import (
    MAX_DURATION,
    MAX_SIZE,
    MAX_TIME,
    MAX_WORKERS,
    MODEL,
    POD_SLOTS,
    Job,
    Machine,
    Queues,
    Size,
    Team,
    Trace,
)
from extender.words import count, some

_NODE_COLUMNS = {
    "name": Column(required=True),
    "gpus": Column(required=True, most=MAX_SIZE, whole=True),
    "cpus": Column(most=MAX_SIZE),
    "memory_gib": Column(most=MAX_SIZE),
    "model": Column(),
}
_JOB_COLUMNS = {
    "job": Column(required=True),
    "submit_s": Column(required=True, most=MAX_TIME),
    "duration_s": Column(required=True, most=MAX_DURATION),
    "workers": Column(required=True, least=1, most=MAX_WORKERS, whole=True),
    "gpus_per_worker": Column(required=True, most=MAX_SIZE, whole=True),
    "cpus_per_worker": Column(most=MAX_SIZE),
    "memory_gib_per_worker": Column(most=MAX_SIZE),
    "gpu_model": Column(),
    "priority": Column(least=-(2**31), most=2**31 - 1, whole=True),
    "time_limit_s": Column(most=MAX_DURATION),
    "required_topology": Column(),
    "preferred_topology": Column(),
}
_LABEL_KEY = re.compile(r"[a-z0-9.-]+/[\w.-]+|[a-z0-9.-]+", re.ASCII)


def read_trace(
    nodes_file: str | Path, jobs_file: str | Path, queues: Queues | None = None
) -> Trace:
    """The order of the rows does not matter. Without `queues`, a job's queue is only a name."""
    nodes = Table(File.read(nodes_file), _NODE_COLUMNS, trace.MAX_NODES)
    keys = {name: _label_key(written) for name, written in nodes.others.items()}
    machines = [_machine(row, keys) for row in _distinct(nodes, "name")]
    notes = list(nodes.notes)
    if keys:
        notes.append(f"{nodes.source}: columns taken as labels: {short(', '.join(keys.values()))}")
    file = File.read(jobs_file)

    def team(line: int, name: str) -> Team:
        try:
            return queues.find(name) if queues else Team(name.casefold())
        except ValueError as error:
            raise file.error(line, str(error)) from None

    if header := sacct.find_header(file):
        jobs, remarks = sacct.read_jobs(file, header, machines, team)
        notes += remarks
    else:
        columns = _JOB_COLUMNS | {"queue": Column(words=queues.names if queues else ())}
        table = Table(file, columns, trace.MAX_JOBS)
        levels = keys | ({"model": MODEL} if any(each.model for each in machines) else {})
        jobs = [
            _job(row, team(row.line, row.texts["queue"]), _topology(table, row, levels))
            for row in _distinct(table, "job")
        ]
        if table.others:
            notes.append(f"{file.source}: columns not used: {short(', '.join(table.others))}")
        notes += table.notes
    if sum(job.workers for job in jobs) > trace.MAX_WORKERS_IN_ALL:
        limit = f"{trace.MAX_WORKERS_IN_ALL:,} workers in all"
        raise InputError(f"{file.source}: more than the limit of {limit}")
    declared, on_queues = queues.fitted(machines) if queues else ([], [])
    notes += on_queues
    if queues and (strays := sum(not job.team.queue for job in jobs)):
        notes.append(f"in no queue, and so neither limited nor reclaimed: {count(strays, 'job')}")
    return Trace(
        sorted(machines, key=lambda machine: machine.name),
        sorted(jobs, key=lambda job: (job.submit, job.name)),
        notes,
        declared,
    )


def _distinct(table: Table, column: str) -> Iterator[Row]:
    lines: dict[str, int] = {}
    for row in table.rows:
        name = row.texts[column]
        if lines.setdefault(name, row.line) != row.line:
            raise table.error(row.line, f"{column} {name!r} is also on line {lines[name]}")
        yield row


def _label_key(header: str) -> str:
    """A real key stays as it is, so that a pool or `--topology-levels` can name it."""
    return header if _LABEL_KEY.fullmatch(header) else column_name(header)


def _machine(row: Row, keys: Mapping[str, str]) -> Machine:
    size = Size.of(*(row.numbers[each] for each in ("gpus", "cpus", "memory_gib")))
    labels = tuple(sorted((keys[name], value) for name, value in row.others.items()))
    model = row.texts["model"].casefold()
    return Machine(row.texts["name"], size._replace(pods=POD_SLOTS), model, labels)


def _topology(table: Table, row: Row, levels: Mapping[str, str]) -> Topology:
    def level(column: str) -> str:
        if not (text := row.texts[column]):
            return ""
        if column_name(text) not in levels:
            known = f"; they have {some(list(levels.values()))}" if levels else ""
            cause = f"{column} is {short(text)!r}, but the nodes have no such label column{known}"
            raise table.error(row.line, cause)
        return levels[column_name(text)]

    return Topology(level("required_topology"), level("preferred_topology"))


def _job(row: Row, team: Team, topology: Topology) -> Job:
    numbers = row.numbers
    return Job(
        row.texts["job"],
        float(numbers["submit_s"]),
        float(numbers["duration_s"]),
        int(numbers["workers"]),
        Size.of(*(numbers[f"{each}_per_worker"] for each in ("gpus", "cpus", "memory_gib"))),
        row.texts["gpu_model"].casefold(),
        int(numbers["priority"]),
        team,
        math.ceil(numbers["time_limit_s"]),
        topology,
    )
