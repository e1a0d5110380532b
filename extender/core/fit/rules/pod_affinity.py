"""Required pod affinity and anti-affinity, a pod's own and that of others against it."""

from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter

import numpy as np

from extender.core.api.records import PodTerm, Shape, Unjudged
from extender.core.fit.ledger import Column
from extender.core.fit.queries import Holding, Selected
from extender.core.fit.rule import Exclusion, Rule, Tie, View
from extender.core.fit.stock import UNLIMITED
from extender.core.fit.terms import anti_affinity


class PodAntiAffinity(Rule):
    def barriers(self, shape: Shape, view: View) -> Iterator[Exclusion]:
        for query, key, _ in _repelling(shape):
            if (present := view.present.count(query) > 0).any():
                yield Exclusion("pod anti-affinity", view.nodes.sharing_a_domain(key, present))

    def limits(self, shape: Shape, view: View) -> Iterator[Column]:
        for key in {key for query, key, _ in _repelling(shape) if query.includes_member(shape)}:
            yield np.where(view.nodes.labelled(key), 1, UNLIMITED)

    def ties(self, shape: Shape) -> tuple[Tie, ...]:
        return _repelling(shape)


class PodAffinity(Rule):
    """Only a pod that all the terms select satisfies any of them."""

    def barriers(self, shape: Shape, view: View) -> Iterator[Exclusion]:
        for term in _terms(shape):
            yield Exclusion("pod affinity", ~view.nodes.labelled(term.key))

    def gates(self, shape: Shape, view: View) -> Iterator[Exclusion]:
        if ties := list(self.ties(shape)):
            query = ties[0].query
            present = view.present.count(query) > 0
            near = np.array([view.nodes.sharing_a_domain(tie.key, present) for tie in ties])
            is_the_first = not near.any() and query.includes_member(shape)
            is_unjudged = Unjudged.POD_AFFINITY in shape.all_unjudged
            if not (is_the_first or is_unjudged):
                yield Exclusion("pod affinity", ~np.logical_and.reduce(near))

    def ties(self, shape: Shape) -> Iterator[Tie]:
        selectors = tuple(term.selector for term in _terms(shape))
        query = Selected(selectors, counts_held_room=False, is_wanted=True)
        return (Tie(query, term.key, has_order=True) for term in _terms(shape))


@lru_cache(maxsize=4096)
def _repelling(shape: Shape) -> tuple[Tie, ...]:
    """The terms of others make one tie for each label: each of many siblings may have its own."""
    own = (Tie(Selected((term.selector,)), term.key) for term in anti_affinity(shape))
    terms = shape.situation.repelled_by if shape.situation else ()
    keys = sorted(set(map(attrgetter("key"), terms)))
    theirs = (Tie(Holding(frozenset([t for t in terms if t.key == key])), key) for key in keys)
    return (*own, *theirs)


def _terms(shape: Shape) -> tuple[PodTerm, ...]:
    return shape.relations.affinity if shape.relations else ()
