"""`make soak`: random gangs on a real control plane whose programs keep being killed."""

import contextlib
import json
import shutil
import tempfile
from http.client import HTTPException
from pathlib import Path

import click

from testbed.programs import Unavailable, find
from testbed.rig import Rig
from tests.soak.checks import Violation
from tests.soak.soak import Soak


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--gangs", type=click.IntRange(min=50), default=500)
@click.option("--seed", default=0, help="Decides the jobs. Timing still differs between runs.")
@click.option(
    "--direct-bind/--no-direct-bind", default=None, help="Run only this way, and not both in turn."
)
def main(gangs, seed, direct_bind):
    try:
        programs = find()
    except Unavailable as error:
        raise click.ClickException(str(error)) from None
    for way in (False, True) if direct_bind is None else (direct_bind,):
        click.echo("With --direct-bind:" if way else "Through the barrier:")
        run(programs, gangs, seed, way)


def run(programs, gangs, seed, direct_bind):
    with Rig(programs=programs) as rig:
        soak = Soak(rig, gangs, seed, direct_bind)
        try:
            soak.run()
            direct, barrier = soak.releases()
            assert bool(direct) is direct_bind, f"{direct} gangs were bound directly"
        except (Violation, AssertionError, OSError, HTTPException) as error:
            raise click.ClickException(f"{error}\nThe logs are in {keep_evidence(rig)}") from None
    kills = ", ".join(f"{victim} {count}" for victim, count in soak.kills.items())
    click.echo(
        f"Passed: {soak.finished} gangs ran and no node was overbooked. Kills: {kills}. "
        f"Releases: {direct} direct, {barrier} through the barrier. "
        f"Gangs found split after a kill, all made whole: {len(soak.splits.by_kills)}."
    )


def keep_evidence(rig):
    folder = Path(tempfile.mkdtemp(prefix="soak-"))
    for log in rig.dir.glob("*.log"):
        shutil.copy(log, folder)
    with contextlib.suppress(OSError, HTTPException):
        (folder / "gangs.json").write_text(rig.ask("GET", "/gangs")[1])
        (folder / "pods.json").write_text(json.dumps(rig.pods()))
    return folder


main()
