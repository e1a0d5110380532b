"""`nodeSelector` and required node affinity."""

from collections.abc import Iterable, Iterator

import numpy as np

from extender.core.api.records import Constraints, Node, Record, Requirement, Term
from extender.core.fit.ledger import Mask
from extender.core.fit.nodes import Grouping, Nodes
from extender.core.fit.rule import Exclusion, Rule
from extender.core.fit.selectors import satisfies


class NodeAffinity(Rule):
    def reads(self, record: Record) -> object:
        return record.labels if isinstance(record, Node) else None

    def exclusions(self, constraints: Constraints, nodes: Nodes) -> Iterator[Exclusion]:
        for key, value in constraints.selector:
            yield Exclusion(f"node selector {key}={value}", ~nodes.by_label(key).among([value]))
        if constraints.affinity is not None:
            yield Exclusion("node affinity", ~matching(constraints.affinity, nodes))


def matching(terms: Iterable[Term], nodes: Nodes) -> Mask:
    """The nodes that match any of the terms."""
    mask = ~nodes.everywhere()
    for term in terms:
        mask |= _matching(term, nodes)
    return mask


def _matching(term: Term, nodes: Nodes) -> Mask:
    mask = np.full(len(nodes), bool(term.labels or term.fields))
    for requirement in term.labels:
        mask &= _meeting(requirement, nodes.by_label(requirement.key))
    for requirement in term.fields:
        if requirement.key == "metadata.name":
            mask &= _meeting(requirement, nodes.by_name())
    return mask


def _meeting(requirement: Requirement, grouping: Grouping[str | None]) -> Mask:
    # Pods pinned to a node each would otherwise test every host name, once a pod.
    if requirement.operator == "In":
        return grouping.among(requirement.values)
    return grouping.where(lambda value: satisfies(requirement, value))
