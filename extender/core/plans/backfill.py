"""Whether work is let into held room on its word. If so it is marked, and may not overstay."""

from collections.abc import Iterable
from operator import attrgetter

from msgspec.structs import replace

from extender.core.api.records import Backfill, Pod
from extender.core.fit.shortage import Lack, total_taken
from extender.core.reservations.precedence import Purpose, Requester
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import State


def lender(state: State, requester: Requester, wanted: Reservation) -> Reservation | None:
    """The hold whose room or quota this needs, if any."""
    if requester.ends is None or not state.reservations.count(Purpose.OVERTAKEN):
        return None
    silent = replace(requester, ends=None)
    holds = state.reservations.made_for(Purpose.OVERTAKEN)
    lent = [e for e in holds if e.class_.keeps_out(silent) and not e.class_.keeps_out(requester)]
    if not lent:
        return None
    free, pods = state.reservations.free_for(silent), wanted.assignments.values()
    for each in pods:
        free.add(each.shape, state.nodes.rows([each.node]))
    rows = ((each, state.nodes.row(each.node)) for each in pods)
    short = {
        e.node for e, row in rows if row is not None and Lack.of_those_in([e.shape], free, row)
    }
    if wanted.unused and free.lacking(on := wanted.unused_on.nodes(free), wanted.unused):
        short.update(state.nodes.names_at(on.nonzero()[0]))
    payers = _over_their_limit(state, silent, wanted)
    in_the_way = (
        held
        for held in lent
        if not payers.isdisjoint(held.class_.share.path)
        or any(each.node in short for each in held.assignments.values())
    )
    return min(in_the_way, key=attrgetter("holder"), default=None)


def word(state: State, key: str, pods: Iterable[Pod], lent_by: str) -> Backfill | None:
    """To mark these pods with. If their gang was let in on its word, they are held to that."""
    if key and state.room.backfilled:
        placed = (pod.rare.backfill for pod in state.cluster.pods_of(key) if pod.placed)
        given = next(placed, None)
        if given and state.queue.get(given.gang) and all(placed):
            return given
    seconds = max((pod.run_time for pod in pods), default=0) if lent_by else 0
    return Backfill(lent_by, int(state.now) + seconds) if seconds else None


def _over_their_limit(state: State, requester: Requester, wanted: Reservation) -> set[str]:
    if not (path := requester.share.path):
        return set()
    pods, own = wanted.assignments.values(), state.reservations.of(requester.holder)
    total = total_taken(each.shape for each in pods)
    caps = state.charges.limits(path, total, requester.is_charged, own)
    passed = caps.passed_by(total, state.nodes.named(each.node for each in pods)) if caps else ()
    return {cap.payer.key for cap, _ in passed}
