"""A fit rule: one of kube-scheduler's filter plugins, answered for every node at once.

A node's capacity for a pod is how many times it has left what the rules say the pod takes, or
nothing if a rule excludes it. Placing a pod subtracts what it takes, and removing it adds that.
"""

from collections.abc import Iterable
from typing import NamedTuple

from extender.core.api.records import Amounts, Constraints, Record, Shape
from extender.core.fit.ledger import Mask
from extender.core.fit.nodes import Nodes


class Exclusion(NamedTuple):
    constraint: str
    """In words, for a refusal."""
    nodes: Mask


class Rule:
    """A rule overrides the steps in which it has a say."""

    def reads(self, record: Record) -> object:
        """What it needs of an object. When that changes, waiting gangs are tried again."""
        return None

    def takes(self, shape: Shape) -> Amounts:
        """What a pod uses up on its node."""
        return ()

    def size(self, resource: str) -> int:
        """What every node has of a resource that the rule has made up."""
        return 0

    def exclusions(self, constraints: Constraints, nodes: Nodes) -> Iterable[Exclusion]:
        """The nodes that a pod may not use, however empty they are."""
        return ()
