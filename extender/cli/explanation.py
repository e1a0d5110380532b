"""What `explain` reads of a gang, and how it prints it."""

from collections import Counter
from collections.abc import Iterator

import click
from msgspec import Struct

from extender.cli.gangs import Gang
from extender.tables import table
from extender.words import amounts, count, natural, printable, some, without_an_end

_HOW = {
    "plan": "planned",
    "repair": "planned, to mend it",
    "replacement": "kept for a lost member",
    "nomination": "nominated",
    "preemption": "kept while its victims terminate",
    "overtaken": "held since it was overtaken",
    "turn": "kept for its turn",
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


class Explanation(Gang, kw_only=True):
    members: list[Member]
    short: dict[str, int]
    ruled_out: dict[str, int]
    unjudged: list[str]
    ahead: list[str]
    holders: list[Holder]
    suggestions: list[str]
    more_ahead: int = 0
    more_holders: int = 0
    binding: str | None = None
    barrier_because: str = ""
    closest_domain: str = ""


def echo_explanation(found: Explanation) -> None:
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
        "starts": [_start(gang)],
        "queue": [gang.queue],
        "members": [_members(gang)],
        "placed on": [
            _nodes({member.node for member in gang.members if member.standing == "placed"})
        ],
        "planned on": [_nodes({member.planned for member in gang.members})],
        "closest": [_closest(gang)],
        "short by": [_short(gang)] if not gang.closest_domain else [],
        "ruled out": [
            f"{count(n, 'node')} by {words}"
            for words, n in gang.ruled_out.items()
            if words not in gang.why
        ],
        "held by": [*_holders(gang.holders), _more(gang.more_holders)],
        "behind": [_ahead(gang)],
        "not judged": [", ".join(gang.unjudged)],
        "binding": [_binding(gang)],
        "to start it": [first, *(f"or {other}" for other in others)],
    }


def _start(gang: Explanation) -> str:
    if gang.start:
        return f"within about {gang.start}, by the declared run times"
    return f"unknown, since {without_an_end(gang.undeclared)}" if gang.undeclared else ""


def _short(gang: Explanation) -> str:
    return f"at least {amounts(gang.short)}" if gang.short else ""


def _closest(gang: Explanation) -> str:
    if gang.closest_domain and gang.short:
        return f"{gang.closest_domain}, which lacks {_short(gang)}"
    return gang.closest_domain


def _binding(gang: Explanation) -> str:
    if gang.binding == "barrier":
        return ", since ".join(filter(None, ("through the barrier", gang.barrier_because)))
    return gang.binding or ""


def _members(gang: Explanation) -> str:
    tally = Counter(member.standing for member in gang.members)
    have = ", ".join(f"{number} {standing}" for standing, number in tally.most_common()) or "none"
    return f"{have}; the minimum is {gang.minimum}" if gang.minimum else have


def _nodes(names: set[str]) -> str:
    return some(sorted(names - {""}, key=natural), most=8)


def _holders(holders: list[Holder]) -> Iterator[str]:
    return table([(h.name, amounts(h.amounts), _HOW.get(h.how, h.how)) for h in holders])


def _ahead(gang: Explanation) -> str:
    return f"{', '.join(reversed(gang.ahead))} {_more(gang.more_ahead)}".strip()


def _more(unnamed: int) -> str:
    return f"and {unnamed:,} more" if unnamed else ""
