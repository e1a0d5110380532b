"""`gang-extender gangs`."""

import os

import click
from msgspec import Struct

from extender.cli.remote import ask, url_option
from extender.cli.terminal import echo_json
from extender.tables import table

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

    @property
    def wait(self) -> str:
        """One word, like kubectl's ages, so that awk can count the columns."""
        if self.waited is None:
            return ""
        s, m, h, d = (int(self.waited // unit) for unit in (1, 60, 3600, 86400))
        if h:
            return f"{d}d{h % 24}h" if d else f"{h}h{m % 60}m"
        return f"{m}m{s % 60}s" if m else f"{s}s"


@click.command("gangs")
@url_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(url: str, as_json: bool) -> None:
    """List a running extender's gangs, those in the queue first.

    REASON is what the members were last told. For the counts as of now, use `explain`.

    Exits with 2 if the extender cannot be reached, is syncing or is on standby.
    """
    gangs, reply = ask(url, list[Gang])
    if as_json:
        echo_json(reply)
    elif gangs:
        paint = str if os.environ.get("NO_COLOR") else _coloured
        click.echo("\n".join(table([_COLUMNS, *map(_row, gangs)], paint=paint)))
    else:
        click.echo("no gangs", err=True)


def _coloured(cell: str) -> str:
    """click drops the colour in a pipe."""
    return click.style(cell, fg=_COLOURS[cell]) if cell in _COLOURS else cell


def _row(gang: Gang) -> tuple[str, ...]:
    return (
        str(gang.place or "-"),
        gang.name,
        gang.state,
        *map(str, (gang.minimum or "-", gang.placed, gang.pending)),
        gang.wait or "-",
        gang.why,
    )
