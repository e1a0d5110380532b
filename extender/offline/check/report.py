"""The findings of `check`, for people."""

from collections import Counter
from collections.abc import Iterator, Mapping

from extender.offline.check.findings import Findings, Outcome, Verdict
from extender.words import count, duration, natural, some, without_an_end

_MOST_NAMED = 8
_MOST_HOLDERS = 3
_BINARY_UNITS = (("Ti", 2**40), ("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))


def lines(findings: Findings, lists_all: bool = False) -> Iterator[str]:
    """Gangs that run or have ended are only counted, unless `lists_all`."""
    for gang in findings.gangs:
        if gang.outcome in (Outcome.RUNNING, Outcome.ENDED):
            yield from (f"gang {gang.name}: {gang.outcome}", "") if lists_all else ()
        else:
            yield f"gang {gang.name}: {gang.reason or _fits(gang)}"
            yield from (f"  {line}" for line in _details(gang))
            yield ""
    if findings.skipped:
        yield "skipped: " + ", ".join(f"{n} {kind}" for kind, n in findings.skipped.items())
    yield from (f"note: {note}" for note in findings.notes)
    yield _tally(findings)


def _fits(gang: Verdict) -> str:
    members, nodes = count(len(gang.plan), "member"), count(len(set(gang.plan.values())), "node")
    return f"fits, with {members} on {nodes}" + (f" joining {gang.placed}" if gang.placed else "")


def _details(gang: Verdict) -> Iterator[str]:
    if gang.queue:
        yield f"in queue {gang.queue}"
    by_node: dict[str, list[str]] = {}
    for member in sorted(gang.plan, key=natural):
        by_node.setdefault(gang.plan[member], []).append(member)
    for node in sorted(by_node, key=natural):
        yield f"{node}: {some(by_node[node], _MOST_NAMED)}"
    if gang.plan and (extra := gang.pending - len(gang.plan)):
        yield f"beyond the minimum, and so not placed: {count(extra, 'member')}"
    if gang.closest_domain:
        yield f"closest domain: {gang.closest_domain}"
    if gang.short:
        yield f"short by: {_amounts(gang.short)}"
    for holder in gang.holders[:_MOST_HOLDERS]:
        yield f"held by {holder.name}: {_amounts(holder.amounts)}"
    if more := len(gang.holders[_MOST_HOLDERS:]) + gang.more_holders:
        yield f"and {more:,} more"
    if gang.evicts:
        victims = some(sorted(gang.evicts, key=natural), _MOST_NAMED)
        why = " to reclaim its queue's guarantee" if gang.reclaims else ""
        yield f"would start after evicting {count(len(gang.evicts), 'pod')}{why}: {victims}"
    if gang.starts_in is not None:
        yield f"should start within about {duration(gang.starts_in)}, by the declared run times"
    elif gang.undeclared:
        yield f"its start is unknown, since {without_an_end(gang.undeclared)}"
    yield from (f"to start it: {suggestion}" for suggestion in gang.suggestions)
    if gang.unjudged:
        yield f"not judged: {', '.join(gang.unjudged)}"


def _tally(findings: Findings) -> str:
    if not findings.gangs:
        return "the files hold no gang"
    tally = Counter(gang.outcome for gang in findings.gangs)
    words = {Outcome.FITS: "would start", Outcome.WAITS: "would wait", Outcome.EVICTED: "preempted"}
    parts = (f"{tally[each]} {words.get(each, each)}" for each in Outcome if tally[each])
    return f"{count(len(findings.gangs), 'gang')}: {', '.join(parts)}"


def _amounts(amounts: Mapping[str, int]) -> str:
    return ", ".join(f"{_quantity(name, amount)} {name}" for name, amount in amounts.items())


def _quantity(resource: str, amount: int) -> str:
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-"):
        for suffix, unit in _BINARY_UNITS:
            if amount >= unit:
                # Rounded up, so that adding this much is enough.
                return f"{-(-amount * 100 // unit) / 100:g}{suffix}"
    return str(amount)
