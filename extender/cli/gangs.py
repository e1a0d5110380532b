"""`gang-extender gangs`."""

import os
from collections.abc import Iterable

import click
from msgspec import Struct

from extender.cli.remote import AtUrl, Extender, ask, json_option, parse_namespace, url_option
from extender.cli.settings import split_names
from extender.cli.terminal import echo_json
from extender.tables import table
from extender.words import printable, without_an_end

STATES = ("split", "planned", "waiting", "backing-off", "incomplete", "running", "idle")

_COLOURS = {
    "split": "red",
    "backing-off": "red",
    "waiting": "yellow",
    "planned": "magenta",
    "running": "green",
}


class Gang(Struct, kw_only=True):
    name: str
    state: str
    minimum: int
    placed: int
    pending: int
    waited: float | None
    place: int | None
    priority: int | None
    reason: str
    queue: str = ""
    starts_in: float | None = None
    undeclared: list[str] = []

    @property
    def namespace(self) -> str:
        return self.name.partition("/")[0]

    @property
    def why(self) -> str:
        return self.reason.removeprefix(f"gang {self.name}: ")

    @property
    def wait(self) -> str:
        return _age(self.waited)

    @property
    def start(self) -> str:
        return _age(self.starts_in)


def _age(seconds: float | None) -> str:
    """One word, like kubectl's ages, so that awk can count the columns."""
    if seconds is None:
        return ""
    s, m, h, d = (int(seconds // unit) for unit in (1, 60, 3600, 86400))
    if h:
        return f"{d}d{h % 24}h" if d else f"{h}h{m % 60}m"
    return f"{m}m{s % 60}s" if m else f"{s}s"


def _states(ctx: click.Context, param: click.Parameter, texts: Iterable[str]) -> tuple[str, ...]:
    choice = click.Choice(STATES, case_sensitive=False)
    return tuple(choice.convert(name, param, ctx) for name in split_names(ctx, param, texts))


state_option = click.option(
    "--state",
    "states",
    multiple=True,
    metavar="STATE",
    callback=_states,
    help=f"Only those in this state: {', '.join(STATES)}. Repeatable, or with commas.",
)


@click.command("gangs")
@url_option
@click.option(
    "-n", "--namespace", metavar="NAME", callback=parse_namespace, help="Only this namespace's."
)
@state_option
@json_option
def command(url: str, namespace: str | None, states: tuple[str, ...], as_json: bool) -> None:
    """List a running extender's gangs, those in the queue first.

    Exits with 2 if the extender cannot be reached, is syncing or is on standby.
    """
    show(AtUrl(url), namespace, states, as_json)


def show(extender: Extender, namespace: str | None, states: tuple[str, ...], as_json: bool) -> None:
    def is_wanted(gang: Gang) -> bool:
        return namespace in (None, gang.namespace) and (not states or gang.state in states)

    # The route takes no filter, and this way an extender of any version will do.
    listed, reply = ask(extender, list[Gang])
    gangs = list(filter(is_wanted, listed))
    if as_json:
        echo_json([whole for gang, whole in zip(listed, reply, strict=True) if is_wanted(gang)])
    elif gangs:
        paint = str if os.environ.get("NO_COLOR") else _coloured
        has_starts, has_queues = any(g.start for g in gangs), any(g.queue for g in gangs)
        cells = [_cells(gang, has_starts, has_queues) for gang in gangs]
        rows = [tuple(cells[0]), *(tuple(each.values()) for each in cells)]
        click.echo("\n".join(table(rows, paint=paint)))
    else:
        which = f" {' or '.join(states)}" if states else ""
        where = f" in namespace {namespace}" if namespace else ""
        click.echo(printable(f"no{which} gangs{where}"), err=True)


def _coloured(cell: str) -> str:
    """click drops the colour in a pipe."""
    return click.style(cell, fg=_COLOURS[cell]) if cell in _COLOURS else cell


def _cells(gang: Gang, has_starts: bool, has_queues: bool) -> dict[str, str]:
    """By column."""
    cells = {
        "PLACE": str(gang.place or "-"),
        "GANG": gang.name,
        "STATE": gang.state,
        "MINIMUM": str(gang.minimum or "-"),
        "PLACED": str(gang.placed),
        "PENDING": str(gang.pending),
        "WAITED": gang.wait or "-",
    }
    if has_starts:
        cells["STARTS-IN"] = gang.start or ("unknown" if gang.place else "-")
    if has_queues:
        cells["QUEUE"] = gang.queue or "-"
    missing = without_an_end(gang.undeclared) if has_starts and gang.undeclared else ""
    return cells | {"REASON": "; ".join(filter(None, (gang.why, missing)))}
