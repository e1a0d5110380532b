"""Where a gang's `minResources` is counted.

The pods that will use it may not exist yet, so their constraints are unknown. The members' own
nodes are the best guess, unless the rest evidently runs elsewhere.
"""

import numpy as np

from extender.core.fit import is_extended
from extender.core.free import Free
from extender.core.ledger import Mask
from extender.core.records import Amounts, Constraints, Value


class Pool(Value, frozen=True, cache_hash=True):
    """The nodes that any of the constraints allows, and uncordoned ones with any of the devices."""

    constraints: tuple[Constraints, ...] = ()
    devices: tuple[str, ...] = ()

    def nodes(self, free: Free) -> Mask:
        mask = np.zeros(len(free.nodes), bool)
        for constraints in self.constraints:
            mask |= free.nodes.allowed(constraints)
        for device in self.devices:
            mask |= (free.size(device) > 0) & free.nodes.uncordoned()
        return mask


def choose_pool(constraints: tuple[Constraints, ...], resources: Amounts, free: Free) -> Pool:
    own = Pool(constraints)
    lacks = _too_small(own, resources, free)
    if not lacks:
        return own
    # A Spark driver is often pinned to a small pool, and its executors to one with devices.
    unpinned = dict.fromkeys(Constraints(tolerations=each.tolerations) for each in constraints)
    return Pool(tuple(unpinned), tuple(filter(is_extended, lacks)))


def _too_small(pool: Pool, resources: Amounts, free: Free) -> list[str]:
    nodes = pool.nodes(free)
    return [
        resource
        for resource, amount in resources
        if free.size(resource)[nodes].sum(dtype=np.float64) < amount
    ]
