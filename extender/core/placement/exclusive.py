"""Members that each need a domain to themselves, as with a JobSet's exclusive topology."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from msgspec.structs import replace

from extender.core.api.records import PodTerm, Unjudged
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.fit.queries import Holding, Query, Selected
from extender.core.fit.rule import Tie
from extender.core.fit.rules import ties
from extender.core.fit.terms import anti_affinity
from extender.core.placement.demand import Demand


@lru_cache(256)
def rivals(demand: Demand) -> dict[str, list[int]]:
    """By label, some pod sets of which no two may share a domain. Each repels those after it."""
    found: dict[str, list[int]] = {}
    terms: dict[str, list[PodTerm]] = {}
    for index, each in enumerate(demand.pod_sets):
        against = {t.key: t.query.terms for t in ties(each.shape) if isinstance(t.query, Holding)}
        for key, term in {term.key: term for term in anti_affinity(each.shape)}.items():
            if against.get(key, frozenset()).issuperset(terms.setdefault(key, [])):
                found.setdefault(key, []).append(index)
                terms[key].append(term)
    return {key: indexes for key, indexes in found.items() if len(indexes) > 1}


def lack_domains(demand: Demand, free: Free, capacities: Sequence[Column] | None = None) -> bool:
    """A quick proof that they do not fit: fewer domains have room for one than there are rivals.

    Without `capacities` it goes by room alone, at the cost of one pod set for all that ask alike.
    """
    if not (demand.has_ties and rivals(demand) and demand.takes_all):
        return False
    capacities = capacities or _untied(demand).capacities(free)
    for key, indexes in rivals(demand).items():
        asked: dict[tuple[int, int], Column] = {}
        for index, drawn_by in zip(indexes, _drawn_together(demand, key), strict=True):
            is_whole = drawn_by is not None and not free.present.count(drawn_by).any()
            least = demand.pod_sets[index].count if is_whole else 1
            asked[id(capacities[index]), least] = capacities[index]
        free.meter.spend_on_columns(len(indexes) + 3 * len(asked), len(free.nodes))
        of_row, unlabelled = free.nodes.by_label(key).of_row, ~free.nodes.labelled(key)
        usable = [np.bincount(of_row, each) >= least for (_, least), each in asked.items()]
        # On a node without the label, nobody repels anybody.
        may_share = any(each[unlabelled].any() for each in asked.values())
        if np.logical_or.reduce(usable).sum() < len(indexes) and not may_share:
            return True
    return False


@lru_cache(256)
def _untied(demand: Demand) -> Demand:
    untied = (replace(each, shape=each.shape.untied) for each in demand.pod_sets)
    return replace(demand, pod_sets=tuple(untied))


@lru_cache(256)
def _drawn_together(demand: Demand, key: str) -> list[Query | None]:
    """For each rival, an affinity that keeps it in one domain unless such pods are there before."""
    shapes = [each.shape for each in demand.pod_sets]
    is_judged = Unjudged.POD_AFFINITY not in demand.unjudged

    def binds_all(tie: Tie) -> bool:
        is_wish = is_judged and tie.key == key and tie.query.is_wanted
        return is_wish and all(tie in ties(shapes[each]) for each in wanted(demand)[tie.query])

    binding = (filter(binds_all, ties(shapes[index])) for index in rivals(demand)[key])
    return [next((tie.query for tie in each), None) for each in binding]


@lru_cache(256)
def wanted(demand: Demand) -> dict[Query, list[int]]:
    """For each query that a member is drawn to, the pod sets that it includes."""
    shapes = [each.shape for each in demand.pod_sets]
    queries = {tie.query for shape in shapes for tie in ties(shape) if tie.query.is_wanted}
    selectors = {q.selectors[0] for q in queries if isinstance(q, Selected)}
    selected: dict[object, list[int]] = {}
    for index, shape in enumerate(shapes):
        for each in selectors.intersection(shape.situation.selected_by if shape.situation else ()):
            selected.setdefault(each, []).append(index)

    def candidates(query: Query) -> Sequence[int]:
        if isinstance(query, Selected):
            return selected.get(query.selectors[0], ())
        return range(len(shapes))

    return {q: [i for i in candidates(q) if q.includes_member(shapes[i])] for q in queries}
