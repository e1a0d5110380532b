"""`gang-extender explain`."""

from collections import Counter
from collections.abc import Iterator

import click
from msgspec import Struct

from extender.cli.gangs import Gang
from extender.cli.remote import ask, parse_gang, url_option
from extender.cli.terminal import echo_json
from extender.tables import table
from extender.words import amounts, count, natural, printable, some

_HOW = {
    "plan": "planned",
    "repair": "planned, to mend it",
    "replacement": "kept for a lost member",
    "nomination": "nominated",
    "preemption": "kept while its victims terminate",
    "overtaken": "held since it was overtaken",
    "owed": "kept for its minResources",
}


class Member(Struct):
    standing: str
    node: str
    planned: str


class Holder(Struct):
    name: str
    how: str
    amounts: dict[str, int]


class Explanation(Gang):
    members: list[Member]
    short: dict[str, int]
    ruled_out: dict[str, int]
    unjudged: list[str]
    ahead: list[str]
    holders: list[Holder]
    suggestions: list[str]


@click.command("explain")
@click.argument("gang", metavar="NAMESPACE/NAME", callback=parse_gang)
@url_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(gang: tuple[str, str], url: str, as_json: bool) -> None:
    """Say why a gang waits, who holds the room, and what would start it.

    Exits with 1 if the gang is unknown, and with 2 if the extender cannot be reached, is syncing
    or is on standby.
    """
    found, reply = ask(url, Explanation, gang)
    if as_json:
        echo_json(reply)
        return
    rows = [
        ("" if index else f"{label}:", line)
        for label, lines in _sections(found).items()
        for index, line in enumerate(filter(None, lines))
    ]
    click.echo(printable(_headline(found)))
    click.echo("\n".join(f"  {line}" for line in table(rows)))


def _headline(gang: Explanation) -> str:
    facts = {
        "number {} in the queue": gang.place,
        "priority {}": gang.priority,
        "waited {}": gang.wait,
    }
    known = (words.format(value) for words, value in facts.items() if value)
    return f"gang {gang.name}: " + ", ".join((gang.state, *known))


def _sections(gang: Explanation) -> dict[str, list[str]]:
    first, *others = gang.suggestions or [""]
    return {
        "why": gang.why.split("; "),
        "members": [_members(gang)],
        "placed on": [
            _nodes({member.node for member in gang.members if member.standing == "placed"})
        ],
        "planned on": [_nodes({member.planned for member in gang.members})],
        "short by": [f"at least {amounts(gang.short)}"] if gang.short else [],
        "ruled out": [
            f"{count(n, 'node')} by {words}"
            for words, n in gang.ruled_out.items()
            if words not in gang.why
        ],
        "held by": list(_holders(gang.holders)),
        "behind": [_ahead(gang)],
        "not judged": [", ".join(gang.unjudged)],
        "to start it": [first, *(f"or {other}" for other in others)],
    }


def _members(gang: Explanation) -> str:
    tally = Counter(member.standing for member in gang.members)
    have = ", ".join(f"{number} {standing}" for standing, number in tally.most_common()) or "none"
    return f"{have}; the minimum is {gang.minimum}" if gang.minimum else have


def _nodes(names: set[str]) -> str:
    return some(sorted(names - {""}, key=natural), most=8)


def _holders(holders: list[Holder]) -> Iterator[str]:
    return table([(h.name, amounts(h.amounts), _HOW.get(h.how, h.how)) for h in holders])


def _ahead(gang: Explanation) -> str:
    unnamed = (gang.place or 1) - 1 - len(gang.ahead)
    return ", ".join(reversed(gang.ahead)) + (f" and {unnamed:,} more" if unnamed > 0 else "")
