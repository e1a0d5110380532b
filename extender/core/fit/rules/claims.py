"""What holds for any claim once the cache has resolved it, be it for a volume or for devices."""

from collections.abc import Iterator

from extender.core.api.records import Amounts, Shape
from extender.core.fit.ledger import Column
from extender.core.fit.nodes import EACH_NODE
from extender.core.fit.queries import Sharing
from extender.core.fit.rule import Exclusion, Rule, Tie, View
from extender.core.fit.rules.node_affinity import matching


class Claims(Rule):
    def takes(self, shape: Shape) -> Amounts:
        return shape.resolved.takes if shape.resolved else ()

    def barriers(self, shape: Shape, view: View) -> Iterator[Exclusion]:
        if resolved := shape.resolved:
            if resolved.obstacle:
                yield Exclusion("a claim that is not ready", view.nodes.everywhere())
            for reach in resolved.reaches:
                yield Exclusion(reach.of, ~view.nodes.kept(matching, reach.terms))

    def gates(self, shape: Shape, view: View) -> Iterator[Exclusion]:
        for tie in self.ties(shape):
            taken_up = view.present.count(tie.query) > 0
            if taken_up.any():
                yield Exclusion("a claim that is shared on one node", ~taken_up)

    def limits(self, shape: Shape, view: View) -> Iterator[Column]:
        return (view.left(resource) // amount for resource, amount in self.takes(shape))

    def ties(self, shape: Shape) -> Iterator[Tie]:
        shares = shape.resolved.shares if shape.resolved else ()
        return (Tie(Sharing(claim), EACH_NODE, has_order=True) for claim in shares)
