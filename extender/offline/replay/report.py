"""The results of a replay, as lines for people and as JSON."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from extender import __version__
from extender.offline.replay.differences import Difference
from extender.offline.replay.run import Summary
from extender.offline.timeline import wording
from extender.offline.timeline.history import Timeline
from extender.offline.timeline.page import Figure, figures_of, render
from extender.offline.timeline.story import Chapter, Run
from extender.offline.timestamps import timestamp
from extender.recording.source import Place, Source
from extender.tables import table
from extender.words import count, duration, natural, printable, some

DIVERGED = (
    "After the first difference the recorded world no longer follows from the new answers, "
    "so later differences may only be its echoes."
)


def difference_lines(place: Place, difference: Difference) -> Iterator[str]:
    yield f"{timestamp(difference.at)}  {difference.decision} {difference.pod}  ({place})"
    yield f"  recorded: {difference.recorded}"
    yield f"  replayed: {difference.replayed}"
    yield f"  reason:   {difference.reason}"
    yield ""


def difference_json(place: Place, difference: Difference) -> dict[str, Any]:
    fields: dict[str, Any] = msgspec.to_builtins(difference)
    return {
        "time": timestamp(fields.pop("at")),
        **fields,
        "file": place.file,
        "line": place.line,
    }


def story_lines(runs: Sequence[Run]) -> Iterator[str]:
    for run in runs:
        yield printable(f"gang {wording.title(run, len(runs))}: {wording.outcome(run)}")
        yield from table(list(wording.rows(run.chapters, timestamp)), gap=2)
        yield ""


def story_json(runs: Sequence[Run]) -> dict[str, Any]:
    told = sorted(((each, run) for run in runs for each in run.chapters), key=lambda p: p[0].at)
    return {"story": [_chapter_json(*each) for each in told], "runs": list(map(_run_json, runs))}


def _chapter_json(chapter: Chapter, run: Run) -> dict[str, Any]:
    fields = msgspec.to_builtins(chapter)
    until = chapter.until and timestamp(chapter.until)
    return {"time": timestamp(fields.pop("at")), **fields, "until": until, "run": run.number}


def _run_json(run: Run) -> dict[str, Any]:
    return {
        "run": run.number,
        "waited_s": None if run.waited is None else round(run.waited, 3),
        "ran_s": round(run.ran, 3),
        "evictions": len(run.evictions),
    }


def context_lines(summary: Summary) -> Iterator[str]:
    """How the replay differs from the run that was recorded."""
    if others := [version for version in summary.versions if version != __version__]:
        yield f"Recorded by gang-extender {', '.join(others)}, replayed by {__version__}."
    for name, (recorded, replayed) in summary.changed.items():
        if name == "profiles":
            yield "Replayed with another --scheduler-config than was recorded."
            continue
        flag = "--" + name.replace("_", "-").replace("names", "name")
        yield f"Replayed with {flag} {_as_flag(replayed)} in place of {_as_flag(recorded)}."


def summary_lines(summary: Summary) -> Iterator[str]:
    yield from context_lines(summary)
    period = ""
    if summary.first is not None and summary.last is not None:
        period = f" over {duration(summary.last - summary.first)} from {timestamp(summary.first)}"
    verdict = count(summary.differences, "difference") if summary.differences else "no differences"
    events, calls = count(summary.events, "event"), count(summary.calls, "scheduler call")
    yield f"{calls} among {events}{period}: {verdict}."
    if summary.differences:
        yield DIVERGED


def summary_json(summary: Summary) -> dict[str, Any]:
    return {
        "calls": summary.calls,
        "events": summary.events,
        "from": None if summary.first is None else timestamp(summary.first),
        "to": None if summary.last is None else timestamp(summary.last),
        "recorded_by": summary.versions,
        "changed_settings": {
            name: {"recorded": recorded, "replayed": replayed}
            for name, (recorded, replayed) in summary.changed.items()
        },
        "warnings": summary.warnings,
        "note": DIVERGED if summary.differences else None,
    }


def page(timeline: Timeline, sources: Sequence[Source], summary: Summary) -> str:
    names = [Path(source.name).name for source in sources]
    differed = summary.first_difference is not None
    return render(
        timeline,
        "Replay of " + some(sorted(names, key=lambda n: natural(n.removesuffix(".gz"))), 1),
        notes=[*context_lines(summary), *summary.warnings[:5], *([DIVERGED] if differed else [])],
        figures=[
            *figures_of(timeline),
            Figure("Scheduler calls", f"{summary.calls:,}"),
            Figure("Differences", f"{summary.differences:,}"),
        ],
        unrecorded=summary.unrecorded,
        mark=(summary.first_difference or 0.0, "first difference") if differed else None,
    )


def _as_flag(value: object) -> str:
    if value is None or isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return ", ".join(value) or "none"
    return f"{value:g}" if isinstance(value, float) else str(value)
