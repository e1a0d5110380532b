"""Topology spread with `DoNotSchedule`. It binds each pod when it is placed, and never after."""

from collections.abc import Iterator

import numpy as np

from extender.core.api.records import Constraints, PodSelector, Shape, Spread
from extender.core.fit.ledger import Mask
from extender.core.fit.nodes import Nodes
from extender.core.fit.queries import Selected
from extender.core.fit.rule import Exclusion, Rule, Tie, View
from extender.core.fit.rules.node_affinity import NodeAffinity
from extender.core.fit.rules.taints import tolerated


class TopologySpread(Rule):
    def barriers(self, shape: Shape, view: View) -> Iterator[Exclusion]:
        for each in _constraints(shape):
            yield Exclusion(_words(each), ~view.nodes.labelled(each.term.key))

    def gates(self, shape: Shape, view: View) -> Iterator[Exclusion]:
        nodes, constraints = view.nodes, _constraints(shape)
        for each, tie in zip(constraints, self.ties(shape), strict=False):
            counted = nodes.kept(_counted, (each, constraints, shape.constraints))
            domains = nodes.by_label(tie.key)
            size = len(domains.codes)
            pods = np.bincount(domains.of_row, view.present.count(tie.query) * counted, size)
            eligible = np.bincount(domains.of_row, counted, size) > 0
            least = pods[eligible].min() if eligible.sum() >= max(each.min_domains, 1) else 0
            skew = pods + tie.query.includes_member(shape) - least
            yield Exclusion(_words(each), (skew > each.max_skew)[domains.of_row])

    def ties(self, shape: Shape) -> Iterator[Tie]:
        for each in _constraints(shape):
            # kube-scheduler counts no pod for a selector that asks for nothing.
            selector = each.term.selector if each.term.selector.labels else PodSelector()
            query = Selected((selector,), counts_terminating=False, counts_held_room=False)
            yield Tie(query, each.term.key, has_order=True)


def _constraints(shape: Shape) -> tuple[Spread, ...]:
    return shape.relations.spread if shape.relations else ()


def _words(constraint: Spread) -> str:
    return f"topology spread over {constraint.term.key}"


def _counted(about: tuple[Spread, tuple[Spread, ...], Constraints], nodes: Nodes) -> Mask:
    """The nodes that make up the domains of one of a pod's constraints."""
    constraint, all_of_them, own = about
    mask = nodes.everywhere()
    for each in all_of_them:
        mask &= nodes.labelled(each.term.key)
    if constraint.honors_affinity:
        for exclusion in NodeAffinity().exclusions(own, nodes):
            mask &= ~exclusion.nodes
    return mask & tolerated(own.tolerations, nodes) if constraint.honors_taints else mask
