"""`gang-extender replay`: decide a recording again, or answer captured calls."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from extender.cli.offline import echo_lines, exit_on_unusable_input, html_option, progress_bar
from extender.cli.settings import decision_options
from extender.core.api.settings import Settings
from extender.offline import manifests
from extender.offline.errors import InputError
from extender.offline.replay import report
from extender.offline.replay.crashes import CRASH
from extender.offline.replay.json_list import JsonList
from extender.offline.replay.requests import Capture, answer, as_when_called
from extender.offline.replay.run import Replay, Summary
from extender.offline.timeline import page
from extender.offline.timeline.history import Timeline
from extender.offline.timeline.story import Run
from extender.recording.source import Source
from extender.words import printable, some

SHOWN = 20
"""Differences, without --json."""


@click.command()
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with every difference.")
@click.option("--gang", metavar="NAMESPACE/NAME", help="Tell this gang's story.")
@html_option
@click.option(
    "--requests",
    metavar="FILE",
    help="Answer these captured request bodies (JSON Lines) instead of replaying a recording.",
)
@click.option(
    "-f",
    "--filename",
    "dumps",
    multiple=True,
    metavar="CLUSTER",
    help="With --requests: the cluster, in files or folders as for `check`. Repeatable.",
)
@decision_options
def command(
    files: tuple[str, ...],
    as_json: bool,
    gang: str | None,
    html: Path | None,
    requests: str | None,
    dumps: tuple[str, ...],
    overrides: dict[str, Any],
) -> None:
    """Decide everything in recordings again, and compare.

    FILE is what `serve --record` wrote, plain or gzip. Its settings apply, except for the flags
    that you give. Exit status: 0 if every decision is the same, 1 if not, 2 for unusable input.
    """
    if bool(requests) != bool(dumps):
        raise click.UsageError("--requests and -f go together")
    if requests and (gang or html):
        raise click.UsageError("--gang and --html need a recording, not --requests")
    if not (requests or files):
        raise click.UsageError("give a recording, or --requests with -f")
    with exit_on_unusable_input():
        if requests:
            _answer(requests, (*dumps, *files), Settings(**overrides), as_json)
        elif _replay(files, _for_a_recording(overrides), as_json, gang, html).differences:
            sys.exit(1)


def _for_a_recording(overrides: dict[str, Any]) -> dict[str, Any]:
    """Its calls are those of one way of binding, so the other has to be asked for by its flag."""
    source = click.get_current_context().get_parameter_source("direct_bind")
    is_inherited = source is ParameterSource.ENVIRONMENT
    return {k: v for k, v in overrides.items() if not (k == "direct_bind" and is_inherited)}


def _replay(
    files: Sequence[str],
    overrides: dict[str, Any],
    as_json: bool,
    gang: str | None,
    html: Path | None,
) -> Summary:
    if html:
        page.check_target(html)
    if gang and "/" not in gang:
        gang = f"default/{gang}"
    timeline = Timeline(gang, with_others=bool(html)) if gang or html else None
    lines: list[str] = []
    decisions = 0
    with ExitStack() as stack:
        sources = [stack.enter_context(Source(name)) for name in files]
        listed = stack.enter_context(closing(JsonList()))
        with progress_bar("Replaying", sum(source.size for source in sources)) as advance:
            replay = Replay(sources, overrides, timeline, advance)
            for place, difference in replay:
                if as_json:
                    listed.add(report.difference_json(place, difference))
                elif difference.decision != CRASH:  # Those are all shown below, in full.
                    decisions += 1
                    if decisions <= SHOWN:
                        lines += report.difference_lines(place, difference)
        summary = replay.summary
        _warn(summary.warnings)
        story = _story(timeline, gang) if gang and timeline else ()
        if html and timeline:
            page.save(html, report.page(timeline, sources, summary))
        if as_json:
            told = report.story_json(story) if story else {}
            head = report.summary_json(summary) | {"crashes": [c.json() for c in summary.crashes]}
            listed.dump(sys.stdout.buffer, head | told, "differences")
            return summary
    if decisions > SHOWN:
        lines += (f"{decisions - SHOWN:,} more are left out; --json lists all.", "")
    for crash in summary.crashes:
        lines += crash.lines()
    echo_lines((*lines, *report.story_lines(story), *report.summary_lines(summary)))
    return summary


def _story(timeline: Timeline, gang: str) -> Sequence[Run]:
    if runs := timeline.runs.of(gang):
        return runs
    similar = some(timeline.gangs_like(gang))
    hint = f"; it has {similar}" if similar else ""
    raise InputError(f"there is no gang {gang} in the recording{hint}")


def _answer(file: str, dumps: Sequence[str], settings: Settings, as_json: bool) -> None:
    loaded = manifests.load(dumps)
    _warn(loaded.notes)
    cluster = loaded.records
    if file != "-" and Path(file).is_file():  # A pipe can be read only once.
        with Source(file) as source:
            cluster = as_when_called(cluster, Capture(source))
    with Source(file) as source, closing(JsonList()) as listed:
        capture = Capture(source)
        for each in answer(capture, cluster, settings):
            if as_json:
                listed.add(each)
            else:
                echo_lines([f"line {each.line}: {each.verb} {each.pod}: {each.answer}"])
        _warn(capture.warnings)
        if not capture.calls:
            raise InputError(f"{source.name}: there is no call in it")
        if as_json:
            head = {"calls": capture.calls, "differences": [], "warnings": capture.warnings}
            listed.dump(sys.stdout.buffer, head, "answers")


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {printable(warning)}", err=True)
