"""`gang-extender queues`."""

from collections.abc import Iterable, Iterator, Set

import click
from msgspec import Struct

from extender.cli.remote import AtUrl, Extender, ask, json_option, url_option
from extender.cli.terminal import echo_json
from extender.tables import table
from extender.words import amount, printable

_COLUMNS = ("QUEUE", "RESOURCE", "GUARANTEE", "LIMIT", "USED", "BORROWED", "WANTED", "WAITING")


class Account(Struct):
    name: str
    guarantee: dict[str, int]
    limit: dict[str, int]
    used: dict[str, int]
    borrowed: dict[str, int]

    @property
    def stated(self) -> set[str]:
        return {*self.guarantee, *self.limit}


class Queue(Account):
    depth: int
    pools: list[Account]
    waiting: int
    wanted: dict[str, int]
    problem: str
    warning: str


@click.command("queues")
@url_option
@json_option
def command(url: str, as_json: bool) -> None:
    """Show the teams' queues as a tree: what each is guaranteed, uses, borrows and waits for.

    WAITING counts gangs and ordinary pods, and WANTED is what they ask for. A parent's figures
    include its children's.

    Exits with 2 if the extender cannot be reached, is syncing or is on standby.
    """
    show(AtUrl(url), as_json)


def show(extender: Extender, as_json: bool) -> None:
    queues, reply = ask(extender, list[Queue], route="queues")
    if as_json:
        echo_json(reply)
        return
    if not queues:
        click.echo("no queues", err=True)
        return
    governed = {name for each in queues for one in (each, *each.pools) for name in one.stated}
    rows = (row for queue in queues for row in _rows(queue, governed))
    click.echo("\n".join(table([_COLUMNS, *rows])))
    if remarks := [printable(line) for queue in queues for line in _remarks(queue)]:
        click.echo("\n".join(["", *remarks]))


def _rows(queue: Queue, governed: Set[str]) -> Iterator[tuple[str, ...]]:
    """Every pod takes cpu, memory and a slot, which matter here only if some queue names them."""
    indent, taken = "  " * queue.depth, {*queue.used, *queue.wanted}
    shown = queue.stated | (taken & governed if governed else taken)
    for index, (resource, *figures) in enumerate(_figures(queue, shown, queue.wanted)):
        name, waiting = ("", "") if index else (indent + queue.name, str(queue.waiting))
        yield name, resource, *figures, waiting
    for pool in queue.pools:
        for index, cells in enumerate(_figures(pool, pool.stated, {})):
            yield "" if index else f"{indent}  pool {pool.name}", *cells, ""


def _figures(
    account: Account, resources: Iterable[str], wanted: dict[str, int]
) -> Iterator[list[str]]:
    for name in sorted(resources) or [""]:
        used = {name: account.used.get(name, 0)} if name else {}
        columns = account.guarantee, account.limit, used, account.borrowed, wanted
        yield [
            name or "-",
            *(amount(name, each[name]) if name in each else "-" for each in columns),
        ]


def _remarks(queue: Queue) -> Iterator[str]:
    if queue.problem:
        yield f"queue {queue.name} is not valid: {queue.problem}"
    if queue.warning:
        yield f"queue {queue.name} is overcommitted: {queue.warning}"
