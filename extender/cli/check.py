"""`gang-extender check`."""

from typing import Any

import click
import msgspec

from extender.cli.offline import echo_lines, exit_on_unusable_input
from extender.cli.settings import decision_options
from extender.offline import manifests
from extender.offline.check import report
from extender.offline.check.findings import check, outlook


@click.command("check")
@click.option(
    "-f",
    "--filename",
    "paths",
    multiple=True,
    metavar="FILE",
    help="A YAML or JSON file, a folder of them, or - for standard input. Repeatable.",
)
@click.argument("more_paths", nargs=-1, metavar="[FILE]...")
@click.option(
    "--gang",
    metavar="NAMESPACE/NAME",
    help="Answer only for this gang, or for the gangs of this workload.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@decision_options
def command(
    paths: tuple[str, ...],
    more_paths: tuple[str, ...],
    gang: str | None,
    as_json: bool,
    overrides: dict[str, Any],
) -> None:
    """Say from files alone where each waiting gang would go, or what it is short of.

    Without --scheduler-name, every gang is checked, whatever its schedulerName.

    Exits with 1 if some gang would not reach its minimum; with --gang, if that one would not.
    Exits with 2 on unusable input, such as a gang workload that cannot be expanded into pods.
    """
    if not (paths or more_paths):
        raise click.UsageError("name the cluster and the workloads with -f FILE")
    with exit_on_unusable_input():
        loaded = manifests.load((*paths, *more_paths), outlook(overrides, gang))
        findings = check(loaded, overrides, gang)
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(findings)))
    else:
        echo_lines(report.lines(findings, lists_all=gang is not None))
    raise SystemExit(0 if findings.fits else 1)
