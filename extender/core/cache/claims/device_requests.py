"""What one request of a claim takes, with the alternatives of a `firstAvailable`."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from extender.core.api.records import DeviceRequest, Resolved, Unjudged
from extender.core.cache.claims.device_catalogue import Catalogue
from extender.core.cache.claims.device_kinds import Counting
from extender.core.fit.rules.devices import ALL_OF, WHOLE
from extender.core.fit.surplus import Surplus


class _Alternative(NamedTuple):
    kind: str
    least: int
    counting: Counting
    takes: dict[str, int]

    @property
    def is_possible(self) -> bool:
        return self.counting.most >= self.least or not self.counting.within


def resolve_request(catalogue: Catalogue, requests: Sequence[DeviceRequest]) -> Resolved:
    every = []
    for each in requests:
        if (kind := catalogue.kind_of(each)) is None:
            return Resolved(obstacle=f"DeviceClass {each.device_class} does not exist")
        counting = catalogue.countings[kind]
        every.append(
            _Alternative(kind, each.count or 1, counting, _takes(catalogue, each, counting))
        )
    possible = [each for each in every if each.is_possible] or every[-1:]
    # Where a node has two alternatives, which one a pod gets depends on what is left of the first.
    depends_on_node = not any(
        one.takes != other.takes and catalogue.occur_together(one.kind, other.kind)
        for one, other in combinations(possible, 2)
    )
    takes, may_take = {}, {}
    for name in {name for each in possible for name in each.takes}:
        amounts = [each.takes.get(name, 0) for each in possible]
        takes[name] = least = min(amounts)
        may_take[name] = max(amounts) - least
        if depends_on_node and max(amounts) > least:
            more = tuple((a.kind, n - least) for a, n in zip(possible, amounts, strict=True))
            takes[Surplus(name, more).name] = 1
    is_counted = depends_on_node and all(each.counting.within for each in possible)
    unsure_of = tuple(each.kind for each in possible if each.counting.unsure_on)
    return Resolved(
        takes=tuple(sorted(each for each in takes.items() if each[1])),
        devices=(tuple(each.kind for each in possible),),
        unjudged=() if is_counted and not unsure_of else (Unjudged.DEVICE_CLAIMS,),
        unsure_of=unsure_of if is_counted else (),
        may_take=tuple(sorted(each for each in may_take.items() if each[1])),
    )


def _takes(catalogue: Catalogue, request: DeviceRequest, counting: Counting) -> dict[str, int]:
    if request.is_admin:
        return {}
    count = request.count or max(counting.least, 1)
    takes = dict(catalogue.with_slivers([(name, count) for name in counting.within]))
    if counting.within and not request.count:
        takes[ALL_OF + counting.resource] = WHOLE
    return takes
