"""Slurm's history, as `sacct -P` prints it. A job has one worker for each of its nodes.

Every row becomes a job or a part of one, or is named in a note with the reason why it does not.
"""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import islice
from typing import NamedTuple, TypeVar

from extender.offline.errors import InputError
from extender.offline.simulate import slurm, trace
from extender.offline.simulate.table import DELIMITERS, HEADER_WITHIN, File, column_name, short
from extender.offline.simulate.trace import Job, Machine, Need, Size, Team
from extender.words import count, natural, some

T = TypeVar("T")

_ID = ("JobID", "JobIDRaw")
_TRES = ("AllocTRES", "ReqTRES")
_NODES = ("NNodes", "AllocNodes", "ReqNodes")
_CPUS = ("AllocCPUS", "NCPUS", "ReqCPUS")
_TIMES = ("Submit", "Eligible", "Start", "End")
_SPANS = ("Elapsed", "ElapsedRaw", "Timelimit", "TimelimitRaw")
_FIELDS = {
    name.casefold(): name
    for name in (*_ID, *_TRES, *_NODES, *_CPUS, *_TIMES, *_SPANS, "Account", "State")
}
_FREE_TEXT = ("jobname", "comment", "constraints", "submitline", "workdir")
"""sacct quotes nothing, and these may hold a `|`."""
_A_JOB = re.compile(r".*[|,]cpu=[0-9]")
_NOT_OVER = ("RUNNING", "SUSPENDED", "R", "S")
_ADVICE = "run sacct -P -o JobID,Account,Submit,Elapsed,Timelimit,NNodes,AllocTRES,State"

_STEP = "left out as steps, which run inside their job"
_PENDING = "left out as still pending, with no run time yet"
_NEVER_RAN = "left out as ended before they started"
_NO_RUN_TIME = "left out as having no valid run time"
_REPEATED = "left out as repeating an earlier row"
_RUNNING = "still running, and taken to end when sacct was run"
_AGAIN = "ran more than once, and each run is a job"
_HELD = "submitted when they became eligible, since a dependency or a hold kept them back"
_UNEVEN = "have GPUs that do not divide by their nodes, so some workers take one more"
_MIXED = "have several types of GPU, and may run on any model"
_NO_MODELS = "name a type of GPU, which is ignored since no node has a model"
_NO_CPUS = "ask for CPUs, which are ignored since no node has cpus"
_NO_MEMORY = "ask for memory, which is ignored since no node has memory_gib"


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]


class _Part(NamedTuple):
    """A job, or one component of a heterogeneous job."""

    line: int
    id: str
    submit: float
    duration: float
    time_limit: int
    account: str
    needs: list[Need]


def find_header(file: File) -> Header | None:
    """None if the file is not from sacct."""
    for number, line in enumerate(islice(io.StringIO(file.text), HEADER_WITHIN), 1):
        for delimiter in (*DELIMITERS, None):
            cells = [cell.strip().strip('"') for cell in line.split(delimiter)]
            names = set(map(_field_name, cells))
            if "submits" in names:  # Our own submit_s.
                return None
            if names & {"jobid", "jobidraw"} and len(names & _FIELDS.keys()) > 1:
                if delimiter is None:
                    raise file.error(number, f"sacct cuts values short without -P; {_ADVICE}")
                return Header(number, delimiter, cells)
        if _A_JOB.match(line):
            raise file.error(number, f"no header comes before this job; {_ADVICE}")
    return None


def _field_name(cell: str) -> str:
    return column_name(cell).replace("_", "")


def read_jobs(
    file: File, header: Header, machines: Sequence[Machine], team: Callable[[int, str], Team]
) -> tuple[list[Job], list[str]]:
    """The jobs, and notes on them."""
    history = _History(file, header, machines)
    jobs = []
    for name, parts in history.jobs().items():
        first, needs = parts[0], [need for part in parts for need in part.needs]
        if len(needs) > trace.MAX_WORKERS:
            raise file.error(first.line, f"more than the limit of {trace.MAX_WORKERS:,} nodes")
        limits = [part.time_limit for part in parts]
        jobs.append(
            Job(
                name,
                first.submit,
                max(part.duration for part in parts),
                len(needs),
                *needs[0],
                team=team(first.line, first.account),
                time_limit=max(limits) if all(limits) else 0,
                unlike=tuple(need for need in needs if need != needs[0]),
            )
        )
    if not jobs:
        raise InputError("; ".join([f"{file.source}: holds no job that ran", *history.remarks()]))
    return jobs, [f"{file.source}: {each}" for each in history.remarks()]


class _Row:
    def __init__(self, file: File, line: int, cells: Mapping[str, str]) -> None:
        self.line, self.cells, self._file = line, cells, file
        self.id = self.get(str, *_ID) or ""
        self.state = cells.get("State", "").upper().partition(" ")[0]

    def get(self, read: Callable[[str], T], *fields: str) -> T | None:
        """From the first of these fields that has a value."""
        for name in fields:
            text = self.cells.get(name, "")
            try:
                if text and (value := read(text)):
                    return value
            except ValueError as error:
                raise self.error(f"{name} is {short(text)!r}, which {error}") from None
        return None

    def error(self, cause: str) -> InputError:
        return self._file.error(self.line, cause)


class _History:
    def __init__(self, file: File, header: Header, machines: Sequence[Machine]) -> None:
        self._file, self._header = file, header
        self._names = list(map(_field_name, header.cells))
        self._fields = {_FIELDS[each] for each in self._names if each in _FIELDS}
        self._has_models = any(each.model for each in machines)
        self._has_cpus = any(each.size.millicores for each in machines)
        self._has_memory = any(each.size.memory for each in machines)
        self._noted: dict[str, list[str]] = {}
        self._check_header()
        self._rows = list(self._read_rows())
        times = (
            row.get(slurm.moment, each) for row in self._rows for each in ("Submit", "Start", "End")
        )
        self._latest = max(filter(None, times), default=0.0)

    def jobs(self) -> dict[str, list[_Part]]:
        """The components 7+0 and 7+1 start together, so they are one gang."""
        runs: Counter[str] = Counter()
        jobs: dict[str, list[_Part]] = {}
        parts, workers = [], 0
        for part in filter(None, map(self._part, self._rows)):
            parts.append(part)
            workers += len(part.needs)
            if workers > trace.MAX_WORKERS_IN_ALL:
                limit = f"{trace.MAX_WORKERS_IN_ALL:,} workers in all"
                raise InputError(f"{self._file.source}: more than the limit of {limit}")
        for part in sorted(parts, key=lambda each: (each.submit, natural(each.id), each.duration)):
            runs[part.id] += 1
            name, run = part.id.partition("+")[0], runs[part.id]
            if run == 2:
                self._note(_AGAIN, part.id)
            jobs.setdefault(name if run == 1 else f"{name}#{run}", []).append(part)
        if len(jobs) > trace.MAX_JOBS:
            raise InputError(f"{self._file.source}: more than the limit of {trace.MAX_JOBS:,} jobs")
        return jobs

    def remarks(self) -> Iterator[str]:
        cells = zip(self._header.cells, self._names, strict=True)
        if unused := [cell for cell, name in cells if name and name not in _FIELDS]:
            yield f"columns not used: {short(', '.join(unused))}"
        for remark, ids in sorted(self._noted.items()):
            yield f"{remark}: {count(len(ids), 'row')} ({some(sorted(ids, key=natural), 3)})"

    def _note(self, remark: str, job: str) -> None:
        self._noted.setdefault(remark, []).append(short(job))

    def _check_header(self) -> None:
        fields = self._fields
        has_run_time = fields & {"Elapsed", "ElapsedRaw"} or {"Start", "End"} <= fields
        wanted = {
            "Submit": "Submit" in fields,
            "Elapsed (or Start and End)": has_run_time,
            "AllocTRES (or ReqTRES)": fields.intersection(_TRES),
        }
        if missing := [name for name, is_there in wanted.items() if not is_there]:
            cause = f"the header has no column {', '.join(missing)}; {_ADVICE}"
            raise self._file.error(self._header.line, cause)

    def _read_rows(self) -> Iterator[_Row]:
        seen: set[tuple[str, ...]] = set()
        lines = islice(enumerate(self._file.text.split("\n"), 1), self._header.line, None)
        for number, line in lines:
            cells = self._split(number, line)
            if not any(cells) or list(map(str.casefold, cells)) == [
                c.casefold() for c in self._header.cells
            ]:
                continue  # Joining files repeats the header.
            if len(cells) != len(self._names):
                cause = f"{count(len(cells), 'cell')} under {len(self._names)} columns"
                raise self._file.error(number, f"{cause}; {_ADVICE}")
            named = zip(self._names, cells, strict=True)
            row = _Row(self._file, number, {_FIELDS[n]: cell for n, cell in named if n in _FIELDS})
            if not row.id:
                raise row.error("JobID is empty")
            if "." in row.id:
                self._note(_STEP, row.id)
            elif tuple(cells) in seen:  # As where two periods overlap.
                self._note(_REPEATED, row.id)
            else:
                seen.add(tuple(cells))
                yield row

    def _split(self, number: int, line: str) -> list[str]:
        delimiter = self._header.delimiter
        if delimiter != "|" or line.startswith('"'):  # It has been through a spreadsheet.
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            except csv.Error as error:
                raise self._file.error(number, f"not CSV ({error}); check its quotes") from None
            return [cell.strip() for cell in cells]
        cells = line.split("|")
        if (excess := len(cells) - len(self._names)) > 0:
            free = [index for index, name in enumerate(self._names) if name in _FREE_TEXT]
            # With a column that matters between two of them, the cells could be read in two ways.
            if free and _FIELDS.keys().isdisjoint(self._names[free[0] : free[-1]]):
                del cells[free[0] : free[0] + excess]
        return [cell.strip() for cell in cells]

    def _part(self, row: _Row) -> _Part | None:
        if (duration := self._duration(row)) is None:
            return None
        if (submit := row.get(slurm.moment, "Submit")) is None:
            raise row.error("Submit has no time")
        if (eligible := row.get(slurm.moment, "Eligible") or 0.0) > submit + 1:
            self._note(_HELD, row.id)
            submit = eligible
        limit = row.get(slurm.span, "Timelimit") or row.get(slurm.raw_minutes, "TimelimitRaw")
        account = row.cells.get("Account", "")
        return _Part(row.line, row.id, submit, duration, limit or 0, account, self._needs(row))

    def _duration(self, row: _Row) -> float | None:
        """None for a job that is left out."""
        start, end = row.get(slurm.moment, "Start"), row.get(slurm.moment, "End")
        elapsed = row.get(slurm.raw_seconds, "ElapsedRaw") or row.get(slurm.span, "Elapsed")
        has_elapsed = not self._fields.isdisjoint(("Elapsed", "ElapsedRaw"))
        duration = (elapsed or 0) if has_elapsed or not start else (end or self._latest) - start
        has_no_end = "End" in self._fields and end is None
        has_no_start = "Start" in self._fields and start is None
        got_nothing = row.cells.get("AllocTRES") == "" or row.state.startswith("CA")
        if row.state in ("PENDING", "PD") or "[" in row.id or (has_no_start and has_no_end):
            self._note(_PENDING, row.id)
        elif has_no_start or (got_nothing and not duration):
            self._note(_NEVER_RAN, row.id)
        elif (
            row.cells.get("Elapsed", "").upper() == "INVALID"
            or not 0 <= duration <= trace.MAX_DURATION
        ):
            self._note(_NO_RUN_TIME, row.id)
        else:
            if row.state in _NOT_OVER or has_no_end:
                self._note(_RUNNING, row.id)
            return float(duration)
        return None

    def _needs(self, row: _Row) -> list[Need]:
        if (tres := row.get(slurm.tres, *_TRES)) is None:
            raise row.error(f"job {short(row.id)} ran, but has neither AllocTRES nor ReqTRES")
        # NNodes may be rounded, as to 1.46K.
        nodes = tres.nodes or row.get(slurm.whole, *_NODES)
        if not nodes:
            raise row.error(f"job {short(row.id)} has no number of nodes; {_ADVICE}")
        if nodes > trace.MAX_WORKERS:
            raise row.error(f"more than the limit of {trace.MAX_WORKERS:,} nodes")
        cpus = tres.cpus or Decimal(row.get(slurm.whole, *_CPUS) or 0)
        if max(Decimal(tres.gpus), cpus, tres.memory / 2**30) > trace.MAX_SIZE * nodes:
            raise row.error(f"more than the limit of {trace.MAX_SIZE:,} GPUs, CPUs or GiB a node")
        # What it was given has a type even if any would have done.
        models = (row.get(slurm.tres, "ReqTRES") or tres).models
        gpus, spare = divmod(tres.gpus, nodes)
        for remark, applies in (
            (_UNEVEN, spare),
            (_MIXED, len(models) > 1 and self._has_models),
            (_NO_MODELS, models and not self._has_models),
            (_NO_CPUS, cpus and not self._has_cpus),
            (_NO_MEMORY, tres.memory and not self._has_memory),
        ):
            if applies:
                self._note(remark, row.id)
        model = models[0] if len(models) == 1 and self._has_models else ""
        size = Size(
            gpus,
            math.ceil(cpus * 1000 / nodes) if self._has_cpus else 0,
            math.ceil(tres.memory / nodes) if self._has_memory else 0,
        )
        larger = Need(size._replace(gpus=gpus + 1), model)
        return [larger] * spare + [Need(size, model)] * (nodes - spare)
