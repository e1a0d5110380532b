"""`gang-extender simulate`."""

from pathlib import Path
from typing import Any

import click
import msgspec

from extender.cli.offline import echo_lines, exit_on_unusable_input, html_option, progress_bar
from extender.cli.settings import decision_options
from extender.core.api.settings import Settings
from extender.offline.simulate import report
from extender.offline.simulate.results import simulate
from extender.offline.simulate.trace import read_trace
from extender.offline.timeline import page
from extender.offline.timeline.history import Timeline


@click.command("simulate")
@click.option("--nodes", required=True, metavar="CSV", help="Columns: name, gpus.")
@click.option(
    "--jobs",
    required=True,
    metavar="CSV",
    help="Columns: job, submit_s, duration_s, workers, gpus_per_worker.",
)
@click.option("--baseline", is_flag=True, help="Also schedule pod by pod, with no extender.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@html_option
@decision_options
def command(
    nodes: str,
    jobs: str,
    baseline: bool,
    as_json: bool,
    html: Path | None,
    overrides: dict[str, Any],
) -> None:
    """Run a trace of jobs in virtual time, and report waits and utilisation.

    Nodes may also have cpus, memory_gib and model; jobs may have cpus_per_worker,
    memory_gib_per_worker, gpu_model and priority. Exits with 2 on unusable input.
    """
    timeline = Timeline() if html else None
    with exit_on_unusable_input():
        if html:
            page.check_target(html)
        trace = read_trace(nodes, jobs)
        with progress_bar("Simulating", len(trace.jobs) * (2 if baseline else 1)) as advance:
            settings = Settings(**overrides)
            results = simulate(
                trace, settings, baseline=baseline, timeline=timeline, on_finish=lambda: advance(1)
            )
        if as_json:
            click.echo(msgspec.json.format(msgspec.json.encode(results)))
        else:
            echo_lines(report.lines(results))
        if html and timeline:
            page.save(html, report.page(results, timeline))
