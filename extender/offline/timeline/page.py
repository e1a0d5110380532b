"""A timeline as one page of HTML that needs nothing else."""

import base64
import hashlib
import statistics
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from extender.offline.errors import InputError
from extender.offline.timeline import wording
from extender.offline.timeline.history import Timeline
from extender.offline.timeline.series import Series
from extender.offline.timeline.story import FIRST_CHAPTERS
from extender.offline.timestamps import timestamp
from extender.words import amount, duration

MAX_CHARTS = 6
_DOCTYPE = b"<!doctype html"


class Figure(NamedTuple):
    """A headline number."""

    name: str
    value: str
    remark: str = ""


def figures_of(timeline: Timeline) -> list[Figure]:
    runs = timeline.runs
    is_repeated = any(run.number > 1 for run in runs)
    figures = [Figure("Runs of gangs" if is_repeated else "Gangs", f"{runs.begun:,}")]
    if waits := runs.waits():
        figures.append(Figure("Median wait", duration(statistics.median(waits))))
        figures.append(Figure("Longest wait", duration(max(waits))))
    return figures


def render(
    timeline: Timeline,
    title: str,
    *,
    figures: Sequence[Figure] = (),
    notes: Sequence[str] = (),
    assumptions: Sequence[str] = (),
    elapsed: bool = False,
    unrecorded: Sequence[tuple[float, float]] = (),
    mark: tuple[float, str] | None = None,
) -> str:
    """The page. All text is escaped.

    `assumptions` are folded away. With `elapsed`, times count from the start instead of being
    dates. `mark` is a moment to draw a line at, and its name.
    """
    start, runs = timeline.start, timeline.runs
    rows = sorted((run for run in runs.listed if run.spans), key=lambda run: run.spans[0].start)
    if len(rows) < runs.begun:
        limit = f"Only the first {len(rows):,} of {runs.begun:,} runs of gangs have a row."
        notes = [*notes, f"{limit} The charts and figures count them all."]

    def moment(at: float) -> str:
        return _stopwatch(at - start) if elapsed else timestamp(at).replace("T", " ").rstrip("Z")

    def position(at: float) -> float:
        return round(at - start, 3)

    resources = _resources(timeline)
    charts = [_chart(name, timeline.room[name], start) for name in resources]
    if has_queue := any(point.peak for point in timeline.waiting.points):
        charts.append(_chart("gangs waiting", timeline.waiting, start))
    end = _last_change(timeline) if elapsed else timeline.end
    period = duration(end - start)
    script = _asset("js")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(_asset("html")).render(
        title=title,
        period=period if elapsed else f"{period} from {moment(start)[:19]} UTC",
        notes=notes,
        assumptions=assumptions,
        figures=figures,
        data={
            "start": 0 if elapsed else start,
            "length": position(end) or 1.0,
            "elapsed": elapsed,
            "unrecorded": [list(map(position, each)) for each in unrecorded],
            "charts": charts,
        },
        unrecorded=unrecorded,
        mark=mark,
        resources=resources,
        has_queue=has_queue,
        rows=rows,
        title_of=lambda run: wording.title(run, len(runs.of(run.gang))),
        outcome=wording.outcome,
        told=partial(wording.rows, moment=moment),
        first_chapters=FIRST_CHAPTERS,
        position=position,
        moment=moment,
        duration=duration,
        style=_asset("css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def check_target(path: Path) -> None:
    """Refuse to replace anything but a page: in `--html calls.jsonl*` a recording comes first."""
    try:
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no such folder")
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(100).lstrip().lower()
            if head and not head.startswith((_DOCTYPE, b"<html")):
                raise InputError(f"{path}: exists and is no HTML page; give --html another name")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def save(path: Path, page: str) -> None:
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _asset(kind: str) -> str:
    return files(__package__).joinpath(f"page.{kind}").read_text(encoding="utf-8")


def _stopwatch(seconds: float) -> str:
    """A recording may hold pods from before its start."""
    size = abs(seconds) if seconds <= -1 else max(seconds, 0)
    clock = f"day {size // 86400:.0f} {timestamp(size)[11:19]}"
    return clock if seconds > -1 else f"{duration(size)} before"


def _last_change(timeline: Timeline) -> float:
    """A simulation goes on until the engine's last timer."""
    ends = [run.spans[-1].end for run in timeline.runs if run.spans]
    ends += [series.points[-1].at for series in timeline.room.values()]
    return max(ends, default=timeline.end)


def _resources(timeline: Timeline) -> list[str]:
    """Those that were used, devices first; pod slots only for want of any other."""
    room = timeline.room
    offered = {name for name in room if any(point.size for point in room[name].points)}
    used = {n for n in offered - {"pods"} if any(p.peak or p.reserved for p in room[n].points)}
    return sorted(used or offered, key=lambda name: ("/" not in name, name))[:MAX_CHARTS]


def _chart(name: str, series: Series, start: float) -> dict[str, Any]:
    """The script draws it. Each amount comes with its text, so that one place words them."""
    numbers = {n for p in series.points for n in (p.size, p.used, p.reserved, p.peak)} | {0}
    return {
        "name": name,
        "points": [(round(at - start, 3), *rest, int(mean)) for at, *rest, mean in series.points],
        "texts": {number: amount(name, number) for number in sorted(numbers)},
    }
