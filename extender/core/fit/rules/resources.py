"""Requests and pod slots, against a node's `allocatable`."""

from extender.core.api.records import Amounts, Node, Record, Shape
from extender.core.fit.rule import Rule

POD_SLOTS = "pods"


class Resources(Rule):
    def reads(self, record: Record) -> object:
        return record.allocatable if isinstance(record, Node) else None

    def takes(self, shape: Shape) -> Amounts:
        ignored = shape.resolved.ignores if shape.resolved else ()
        return tuple(each for each in (*shape.requests, (POD_SLOTS, 1)) if each[0] not in ignored)
