"""`gang-extender gangs`."""

import os

import click
from msgspec import Struct

from extender.cli.remote import ask, url_option
from extender.cli.terminal import echo_json, table
from extender.offline.replay_words import duration

_COLUMNS = ("PLACE", "GANG", "STATE", "MINIMUM", "PLACED", "PENDING", "WAITED", "REASON")
_COLOURS = {
    "split": "red",
    "backing-off": "red",
    "waiting": "yellow",
    "planned": "magenta",
    "running": "green",
}


class Gang(Struct):
    name: str
    state: str
    minimum: int
    placed: int
    pending: int
    waited: float | None
    place: int | None
    priority: int | None
    reason: str

    @property
    def why(self) -> str:
        return self.reason.removeprefix(f"gang {self.name}: ")


@click.command("gangs")
@url_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(url: str, as_json: bool) -> None:
    """List a running extender's gangs, those in line first.

    Exits with 2 if the extender cannot be reached, is syncing or is on standby.
    """
    gangs, reply = ask(url, list[Gang])
    if as_json:
        echo_json(reply)
    elif gangs:
        colours = None if os.environ.get("NO_COLOR") else _COLOURS
        click.echo("\n".join(table([_COLUMNS, *map(_row, gangs)], colours)))
    else:
        click.echo("no gangs", err=True)


def _row(gang: Gang) -> tuple[str, ...]:
    return (
        str(gang.place or "-"),
        gang.name,
        gang.state,
        *map(str, (gang.minimum or "-", gang.placed, gang.pending)),
        # One word, like every cell but the last, so that awk can count the columns.
        "-" if gang.waited is None else duration(gang.waited).replace(" ", ""),
        gang.why,
    )
