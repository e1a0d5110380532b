"""A timeline as one page of HTML that needs nothing else."""

import base64
import hashlib
import itertools
import operator
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import jinja2

from extender.offline.errors import InputError
from extender.offline.timeline.history import MAX_GANGS, Row, Timeline
from extender.offline.timestamps import timestamp
from extender.words import amount, duration

MAX_PLOTS = 6
_DOCTYPE = b"<!doctype html"


@dataclass(frozen=True)
class _Plot:
    name: str
    caption: str
    top: str
    areas: Mapping[str, str]
    """SVG paths by class, from back to front."""


def render(
    timeline: Timeline,
    title: str,
    *,
    notes: Sequence[str] = (),
    figures: Mapping[str, str] | None = None,
    elapsed: bool = False,
    unrecorded: Sequence[tuple[float, float]] = (),
    mark: tuple[float, str] | None = None,
) -> str:
    """The page. All text is escaped.

    `figures` join the headline numbers. With `elapsed`, times count from the start instead of
    being dates. `mark` is a moment to draw a line at, and its name.
    """
    start, length = timeline.start, timeline.end - timeline.start or 1.0
    rows = list(timeline.rows.values())
    for row in rows:
        row.settle(timeline.end)
    own_figures = {"Gangs": f"{len(rows):,}"}
    if waits := [row.waited for row in rows]:
        own_figures["Median wait"] = duration(statistics.median(waits))
        own_figures["Longest wait"] = duration(max(waits))
    if timeline.overflowed:
        notes = [*notes, f"Only the first {MAX_GANGS:,} gangs are shown."]

    def moment(at: float) -> str:
        return _stopwatch(at - start) if elapsed else timestamp(at).replace("T", " ").rstrip("Z")

    period = duration(timeline.end - start)
    script = _asset("js")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(_asset("html")).render(
        title=title,
        period=period if elapsed else f"{period} from {moment(start)[:19]} UTC",
        notes=notes,
        figures={**own_figures, **(figures or {})},
        start=0 if elapsed else start,
        length=length,
        elapsed=elapsed,
        unrecorded=unrecorded,
        mark=mark,
        plots=[_plot(timeline, resource, length) for resource in _resources(timeline)],
        queue=_queue(rows, start, length),
        rows=rows,
        position=lambda at: f"{(at - start) / length:.7f}",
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
    return f"day {seconds // 86400:.0f} {timestamp(seconds)[11:19]}"


def _resources(timeline: Timeline) -> list[str]:
    """Those that were used, devices first; pod slots only for want of any other."""
    offered = {name for _, usage in timeline.samples for name, size in usage.size.items() if size}
    used = {name for name in offered - {"pods"} if timeline.peaks.get(name)}
    return sorted(used or offered, key=lambda name: ("/" not in name, name))[:MAX_PLOTS]


def _plot(timeline: Timeline, resource: str, length: float) -> _Plot:
    xs = [1000 * (at - timeline.start) / length for at, _ in timeline.samples]
    size = [usage.size.get(resource, 0) for _, usage in timeline.samples]
    used = [usage.used.get(resource, 0) for _, usage in timeline.samples]
    # Room that is held for a gang may still have its last pods in it.
    promised = [
        min(usage.used.get(resource, 0) + usage.reserved.get(resource, 0), whole)
        for whole, (_, usage) in zip(size, timeline.samples, strict=True)
    ]
    top = max(*size, *used)
    widths = [right - left for left, right in zip(xs, [*xs[1:], 1000], strict=True)]
    in_use, there = (sum(map(operator.mul, widths, each)) for each in (used, size))
    peak = amount(resource, timeline.peaks.get(resource, 0))
    layers = {"capacity": size, "reserved": promised, "running": used}
    return _Plot(
        resource,
        f"{in_use / (there or 1):.0%} on average, at most {peak}",
        amount(resource, top),
        {kind: _area(zip(xs, values, strict=True), top) for kind, values in layers.items()},
    )


def _queue(rows: Sequence[Row], start: float, length: float) -> _Plot | None:
    """How many gangs were waiting at each time."""
    waits = [span for row in rows for span in row.spans if span.state == "waiting"]
    changes = sorted([(span.start, 1) for span in waits] + [(span.end, -1) for span in waits])
    levels = list(itertools.accumulate(change for _, change in changes))
    if not (top := max(levels, default=0)):
        return None
    xs = (1000 * (at - start) / length for at, _ in changes)
    area = _area(zip(xs, levels, strict=True), top)
    return _Plot("gangs waiting", f"at most {top:,} at once", f"{top:,}", {"waiting": area})


def _area(points: Iterable[tuple[float, int]], top: int) -> str:
    steps, level = [], 0
    for x, value in points:
        if value != level:
            steps.append(f"H{x:.4f}V{100 - 100 * value / top:.1f}")
            level = value
    return f"M0 100{''.join(steps)}H1000V100Z"
