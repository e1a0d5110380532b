"""The nodes' room: what is there, what is used, and what is reserved."""

from collections import Counter
from collections.abc import Mapping

from extender.core.explain.pictures import NodeTable, Usage
from extender.core.fit.room import Room
from extender.core.fit.rules import made_up_size
from extender.core.reservations.precedence import Purpose
from extender.core.reservations.reservations import Reservations


def usage(room: Room, reservations: Reservations) -> Usage:
    reserved: Counter[str] = Counter()
    for ledger in reservations.ledgers(*Purpose):
        reserved.update(ledger.totals)
    return Usage(dict(room.size.totals), _declared(room.used.totals), _declared(reserved))


def table(room: Room, reservations: Reservations) -> NodeTable:
    free, unreserved = room.free(), reservations.free(lambda _: True)
    resources = sorted(room.size.columns)
    return NodeTable(
        list(room.nodes.names),
        [node.cordoned for node in room.nodes.records],
        size={each: free.size(each).tolist() for each in resources},
        used={each: (free.size(each) - free[each]).tolist() for each in resources},
        reserved={each: (free[each] - unreserved[each]).tolist() for each in resources},
    )


def _declared(amounts: Mapping[str, int]) -> dict[str, int]:
    return {name: each for name, each in amounts.items() if not made_up_size(name)}
