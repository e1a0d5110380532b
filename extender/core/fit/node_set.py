"""Where a gang's `minResources` is counted.

The pods that will use it may not exist yet, so their constraints are unknown. The members' own
nodes are the best guess, unless the rest evidently runs elsewhere.
"""

from typing import TypeAlias

import numpy as np

from extender.core.api.records import Amounts, Constraints, Node, Topology, Value
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.rules import is_extended

Domain: TypeAlias = tuple[str, str] | None


class Pool(Value, frozen=True, cache_hash=True):
    """The nodes that any of the constraints allows, and uncordoned ones with any of the devices."""

    constraints: tuple[Constraints, ...] = ()
    devices: tuple[str, ...] = ()
    domain: Domain = None
    """If set, only those in it."""

    def nodes(self, free: Free) -> Mask:
        mask = np.zeros(len(free.nodes), bool)
        for constraints in self.constraints:
            mask |= free.nodes.allowed(constraints)
        for device in self.devices:
            mask |= (free.size(device) > 0) & free.nodes.uncordoned()
        if self.domain is not None:
            mask &= free.nodes.by_label(self.domain[0]).among([self.domain[1]])
        return mask


def domain_of(node: Node | None, topology: Topology) -> Domain:
    """The required domain of a gang that has a member on this node."""
    value = node.labels.get(topology.required) if node else None
    return None if value is None else (topology.required, value)


def choose_pool(
    constraints: tuple[Constraints, ...], resources: Amounts, domain: Domain, free: Free
) -> Pool:
    own = Pool(constraints, domain=domain)
    lacks = _too_small(own, resources, free)
    if not lacks:
        return own
    # A Spark driver is often pinned to a small pool, and its executors to one with devices.
    unpinned = dict.fromkeys(Constraints(tolerations=each.tolerations) for each in constraints)
    return Pool(tuple(unpinned), tuple(filter(is_extended, lacks)), domain)


def _too_small(pool: Pool, resources: Amounts, free: Free) -> list[str]:
    nodes = pool.nodes(free)
    return [
        resource
        for resource, amount in resources
        if free.size(resource)[nodes].sum(dtype=np.float64) < amount
    ]
