"""Claimed devices. The cache counts each kind as a resource of its node.

A request for `All` takes the whole of a made-up resource, of which any other takes a sliver.
"""

from collections.abc import Iterator

import numpy as np

from extender.core.api.records import DeviceClass, DeviceSlice, Record, Shape
from extender.core.fit.ledger import Column
from extender.core.fit.rule import Exclusion, Rule, View
from extender.core.fit.stock import UNLIMITED
from extender.core.fit.surplus import SURPLUS

CLASS_PREFIX = "deviceclass.resource.kubernetes.io/"
ALL_OF = "all of "
WHOLE = 2**20
OFFERED = "devices of "
"""Stock that nobody takes from: it tells where devices of a kind can be had at all."""


class Devices(Rule):
    def reads(self, record: Record) -> object:
        return record if isinstance(record, DeviceSlice | DeviceClass) else None

    def size(self, resource: str) -> int:
        if resource.startswith(SURPLUS):
            return UNLIMITED
        return WHOLE if resource.startswith(ALL_OF) else 0

    def barriers(self, shape: Shape, view: View) -> Iterator[Exclusion]:
        for kinds in shape.resolved.devices if shape.resolved else ():
            lacking = view.nodes.everywhere()
            for pools in filter(None, (view.stock(OFFERED + kind) for kind in kinds)):
                lacking &= pools.by_node == 0
            yield Exclusion(f"a claim for {' or '.join(kinds)}", lacking)

    def limits(self, shape: Shape, view: View) -> Iterator[Column]:
        least = dict(shape.resolved.takes if shape.resolved else ())
        for resource, more in view.surpluses(shape).items():
            amounts = more + least.get(resource, 0)
            yield np.where(amounts, view.left(resource) // np.maximum(amounts, 1), UNLIMITED)
