"""A fit rule: one of kube-scheduler's filter plugins, answered for every node at once.

A node's capacity for a pod is how many times it has left what the rules say the pod takes, or
nothing if a rule excludes it. Placing a pod subtracts what it takes and makes it present, and
removing it undoes both.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

from extender.core.api.records import Amounts, Constraints, Record, Shape
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.nodes import Nodes
from extender.core.fit.presence import Presence
from extender.core.fit.queries import Query
from extender.core.fit.stock import Stock


class Exclusion(NamedTuple):
    constraint: str
    """In words, for a refusal."""
    nodes: Mask


class Tie(NamedTuple):
    """The pods that a query includes bear on a pod anywhere in their domain of this node label."""

    query: Query
    key: str
    has_order: bool = False
    """Who comes first matters."""


class View(Protocol):
    """What a rule may see of the room."""

    @property
    def nodes(self) -> Nodes: ...
    @property
    def present(self) -> Presence: ...

    @property
    def stock(self) -> Stock: ...

    def left(self, resource: str) -> Column: ...

    def surpluses(self, shape: Shape) -> Mapping[str, Column]: ...


class Rule:
    """A rule overrides the steps in which it has a say. The last four never see a plain shape."""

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

    def barriers(self, shape: Shape, view: View) -> Iterable[Exclusion]:
        """The nodes that it may not use as things stand, whatever else is placed."""
        return ()

    def gates(self, shape: Shape, view: View) -> Iterable[Exclusion]:
        """The nodes that it may not use if it is placed next. Placing a sibling may open them."""
        return ()

    def limits(self, shape: Shape, view: View) -> Iterable[Column]:
        """At most this many more such pods on each node, however much it has left."""
        return ()

    def ties(self, shape: Shape) -> Iterable[Tie]:
        """Which other pods its barriers and gates depend on."""
        return ()
