"""Narrowing a large cluster down to the nodes on which victims are then chosen.

Nodes are looked over in the order of their promise, some in each event, until enough of them can
be cleared at little harm. Failing that, all are.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from extender.core.api.records import Pod, Shape
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.room import Room
from extender.core.fit.rules import takes
from extender.core.fit.rules.resources import POD_SLOTS
from extender.core.fit.shortage import Contested, Lack
from extender.core.gangs.making_room import Search, Survey
from extender.core.placement.demand import Demand
from extender.core.placement.domains import nearness
from extender.core.placement.place import place
from extender.core.placement.strategy import Strategy, blocked
from extender.core.placement.totals import most_taken
from extender.core.preemption.candidates import Candidates, Tally
from extender.core.preemption.grounds import Reclaim
from extender.core.preemption.node_victims import victims_on_node

_FEW_PODS = 400
_NODES_COMPARED = 24
"""Beyond those that the gang needs."""
_LITTLE_HARM = 8
_STEPS_AN_EVENT, _STEPS_BEFORE_CHOOSING = 6000, 12_000
_STEPS_A_NODE = 40
_RESOURCES_RANKED = 2


class Unfinished:
    """The survey goes on in the next event."""


@dataclass
class Surveyor:
    room: Room
    demand: Demand
    free: Free
    best_case: Free
    candidates: Candidates
    _has_looked: bool = False

    @cached_property
    def contested(self) -> Contested:
        pairs = zip(self.demand.pod_sets, self._then, strict=True)
        wanted = ((each.shape, np.minimum(capacity, each.count)) for each, capacity in pairs)
        return Contested(wanted, self.demand.resources, most_taken(self.demand), self.free)

    def narrow(self, search: Search) -> Mask | Unfinished:
        nodes, meter = self.room.nodes, self.room.meter
        if search.survey is None:
            pods = np.sum(self.room.used.column(POD_SLOTS) * self.contested.nodes)
            if pods <= _FEW_PODS:
                return self.contested.nodes
            reclaims = isinstance(self.candidates.grounds, Reclaim)
            search.begin_survey(nodes.names_at(self._by_promise()), reclaims)
            if meter.is_spent:
                return Unfinished()
        survey = search.survey
        assert survey is not None
        little = max(2 * self.demand.minimum, _LITTLE_HARM)
        while not (shortlist := self._shortlist(survey, little)) and survey.left:
            if not self._has_looked:  # After the shortlist, which may cost more than all of it.
                meter.allow(_STEPS_AN_EVENT)
            if meter.is_spent:
                return Unfinished()
            self._look_over_some(survey, little)
        if meter.spent > _STEPS_BEFORE_CHOOSING and survey.found and self._has_looked:
            return Unfinished()
        return nodes.named(shortlist or survey.found)

    @cached_property
    def _unlike(self) -> dict[tuple[Shape, tuple[str, ...]], tuple[Column, Column]]:
        """The capacities now and at best. Like slices share them."""
        sets = {(each.shape, each.ruled_out): each for each in self.demand.pod_sets}
        return {
            key: (each.capacity(self.free), each.capacity(self.best_case))
            for key, each in sets.items()
        }

    @property
    def _now(self) -> list[Column]:
        return [self._unlike[each.shape, each.ruled_out][0] for each in self.demand.pod_sets]

    @property
    def _then(self) -> list[Column]:
        return [self._unlike[each.shape, each.ruled_out][1] for each in self.demand.pod_sets]

    def _by_promise(self) -> Column:
        """In the nearest domain; then with cheap pods in the way, and few."""
        scarce, dearest = self.contested.scarce, np.full(len(self.room.nodes), -np.inf)
        widest = sorted(scarce, key=lambda name: -np.count_nonzero(scarce[name]))
        for resource in (each for each in widest[:_RESOURCES_RANKED] if scarce[each].any()):
            pods, _ = self.room.taking(resource)
            counts = self.candidates.grounds.among(pods) & scarce[resource][pods.rows]
            np.maximum.at(
                dearest, pods.rows[counts], self.candidates.grounds.dearness(pods)[counts]
            )
        taken = blocked(self.demand, self.free, self.best_case)
        order = np.lexsort((taken, dearest, nearness(self.demand, self.free, self._then)))
        return order[self.contested.nodes[order]]

    def _look_over_some(self, survey: Survey, little: int) -> None:
        meter, tally = self.room.meter, Tally(self.candidates, Counter(dict(survey.drawn)))
        wanted, began = self.demand.minimum + _NODES_COMPARED, meter.spent
        while survey.left and wanted and not meter.is_spent:
            meter.spend(_STEPS_A_NODE)
            row = self.room.nodes.row(node := survey.take_node())
            if row is not None and (harm := self._harm(row, tally)) is not None:
                survey.find(node, harm)
                wanted -= harm <= little
            if meter.is_spent and not self._has_looked:  # Counting a large gang has taken it all.
                meter.allow(_STEPS_AN_EVENT)
            self._has_looked = True
        survey.note_progress(tally.drawn, meter.spent - began)

    def _harm(self, row: int, tally: Tally) -> int | None:
        """None if the node cannot be cleared, beside those that have been found."""
        pods = self.candidates.on(self.room.nodes.names[row], self.contested.in_the_way(row))
        gaining = {
            (takes(shape), now.item(row) + 1): shape
            for (shape, _), (now, then) in self._unlike.items()
            if then.item(row) > now.item(row)
        }
        lacks = [Lack.for_more(shape, n, self.free, row) for (_, n), shape in gaining.items()]
        if any(lacks) and not (self.demand.resources or self.free.has_allowances):
            harms = (self._harm_of(lack, pods, tally) for lack in lacks if lack)
            return next((each for each in harms if each is not None), None)
        # Room on this very node is not all that matters, so whoever is in the way may help.
        return 1 if pods else None

    def _harm_of(self, lack: Lack, pods: list[Pod], tally: Tally) -> int | None:
        if (victims := victims_on_node(lack, pods, tally)) is not None:
            tally.draw(victims)
            return len(victims)
        sizes = {
            pod.uid: min(filter(None, map(len, self.candidates.groups_with(pod))), default=0)
            for pod in pods
        }
        singles = [pod for pod in pods if not sizes[pod.uid]]
        for pod in sorted((pod for pod in pods if sizes[pod.uid]), key=lambda pod: sizes[pod.uid]):
            lack = lack.without([pod])
            if victims_on_node(lack, singles, tally) is not None:
                return sizes[pod.uid]
        return None

    def _shortlist(self, survey: Survey, little: int) -> list[str]:
        """The nodes of the least harmful layout, if there is one, and a few more to compare."""
        harms = sorted({max(each, little) for each in survey.found.values()})
        if survey.is_thorough or not harms:
            return []
        nodes = self.room.nodes
        rank = np.zeros(len(nodes), np.int64)
        rows = nodes.rows_or_missing(survey.found)
        rank[rows[rows >= 0]] = np.array(list(survey.found.values()))[rows >= 0]
        for most in [little] if survey.left else harms[:: -(-len(harms) // 4)] + harms[-1:]:
            cleared = (rank > 0) & (rank <= most)
            capacities = [
                np.where(cleared, *pair) for pair in zip(self._then, self._now, strict=True)
            ]
            if layout := place(
                self.demand, self.best_case, Strategy(rank=lambda: rank), capacities
            ):
                needed = nodes.names_at(np.concatenate(layout))
                others = sorted(survey.found, key=survey.found.__getitem__)[:_NODES_COMPARED]
                return needed + others
        return []
