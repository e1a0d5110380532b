"""`gang-extender simulate`."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import msgspec

from extender.cli.offline import echo_lines, exit_on_unusable_input, html_option, progress_bar
from extender.cli.settings import decision_options
from extender.core.api.settings import Settings
from extender.offline.simulate import report
from extender.offline.simulate.files import read_trace
from extender.offline.simulate.recorded import edits
from extender.offline.simulate.recorded.comparison import simulate_past
from extender.offline.simulate.recorded.past import read_past
from extender.offline.simulate.recorded.watch import Watch
from extender.offline.simulate.results import Results, simulate
from extender.offline.simulate.teams import Teams, read_queues
from extender.offline.simulate.trace import MAX_NODES
from extender.offline.timeline import page
from extender.offline.timeline.history import Timeline
from extender.recording.source import Source


def _more_nodes(
    _ctx: click.Context, _param: click.Parameter, texts: Sequence[str]
) -> dict[str, int]:
    wanted: dict[str, int] = {}
    for text in texts:
        like, _, number = text.rpartition("=")
        if not (like and re.fullmatch(r"[0-9]{1,9}", number)):
            raise click.BadParameter(f"{text!r} is not a node's name and a count, as in node-0=4")
        wanted[like] = wanted.get(like, 0) + int(number)
    if sum(wanted.values()) > MAX_NODES:
        raise click.BadParameter(f"more than the limit of {MAX_NODES:,} nodes")
    return wanted


@click.command("simulate")
@click.argument("more_recordings", nargs=-1, metavar="[FILE]...")
@click.option("--nodes", metavar="CSV", help="Columns: name, gpus.")
@click.option(
    "--jobs",
    metavar="FILE",
    help="CSV with job, submit_s, duration_s, workers, gpus_per_worker; or what sacct -P prints.",
)
@click.option(
    "--recording",
    "recordings",
    multiple=True,
    metavar="FILE...",
    help="Take the nodes, jobs and settings from what `serve --record` wrote.",
)
@click.option(
    "--add-nodes",
    multiple=True,
    metavar="LIKE=COUNT",
    callback=_more_nodes,
    help="With --recording: add COUNT nodes like the one named. Repeatable.",
)
@click.option(
    "-f",
    "--filename",
    "paths",
    multiple=True,
    metavar="FILE",
    help="The teams' queues, in YAML or JSON, for the jobs' column queue or in place of the "
    "recorded ones. Repeatable.",
)
@click.option("--baseline", is_flag=True, help="Also schedule pod by pod, with no extender.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@html_option
@decision_options
def command(
    more_recordings: tuple[str, ...],
    nodes: str | None,
    jobs: str | None,
    recordings: tuple[str, ...],
    add_nodes: dict[str, int],
    paths: tuple[str, ...],
    baseline: bool,
    as_json: bool,
    html: Path | None,
    overrides: dict[str, Any],
) -> None:
    """Run a trace of jobs, or a recording, in virtual time, and report waits and utilisation.

    Nodes may also have cpus, memory_gib, model and columns of labels; jobs may have
    cpus_per_worker, memory_gib_per_worker, gpu_model, priority, queue, time_limit_s,
    required_topology and preferred_topology. Exits with 2 on unusable input.
    """
    if recordings and (nodes or jobs or baseline):
        raise click.UsageError("--nodes, --jobs and --baseline are for a trace, not --recording")
    if not recordings and more_recordings:
        raise click.UsageError(
            f"{more_recordings[0]!r} needs --recording, --nodes or --jobs before it"
        )
    if not (recordings or (nodes and jobs)):
        raise click.UsageError("give --nodes and --jobs, or --recording")
    if add_nodes and not recordings:
        raise click.UsageError("--add-nodes needs --recording; for a trace, add rows to --nodes")
    timeline = Timeline() if html else None
    with exit_on_unusable_input():
        if html:
            page.check_target(html)
        if nodes and jobs:
            results = _of_a_trace(nodes, jobs, paths, Settings(**overrides), baseline, timeline)
        else:
            files = (*recordings, *more_recordings)
            results = _of_a_recording(files, paths, add_nodes, overrides, timeline)
        if as_json:
            click.echo(msgspec.json.format(msgspec.json.encode(results)))
        else:
            echo_lines(report.lines(results))
        if html and timeline:
            page.save(html, report.page(results, timeline))


def _of_a_trace(
    nodes: str,
    jobs: str,
    paths: Sequence[str],
    settings: Settings,
    baseline: bool,
    timeline: Timeline | None,
) -> Results:
    trace = read_trace(nodes, jobs, Teams(paths, settings) if paths else None)
    with progress_bar("Simulating", len(trace.jobs) * (2 if baseline else 1)) as advance:
        return simulate(
            trace, settings, baseline=baseline, timeline=timeline, on_finish=lambda: advance(1)
        )


def _of_a_recording(
    files: Sequence[str],
    paths: Sequence[str],
    add_nodes: Mapping[str, int],
    overrides: Mapping[str, Any],
    timeline: Timeline | None,
) -> Results:
    with ExitStack() as stack:
        sources = [stack.enter_context(Source(name)) for name in files]
        with progress_bar("Reading", sum(source.size for source in sources)) as advance:
            watch = Watch(sources, advance)
            past = edits.with_nodes(read_past(watch, overrides), add_nodes)
    if paths:
        past = edits.with_queues(past, *read_queues(paths, past.settings))
    with progress_bar("Simulating", len(past.work)) as advance:
        return simulate_past(
            past,
            follows_habits=past.settings.placement is watch.settings.placement,
            timeline=timeline,
            on_finish=lambda: advance(1),
        )
