"""Where a gang's `minResources` is counted.

The pods that will use it may not exist yet, so their constraints are unknown. The members' own
nodes are the best guess, unless the rest evidently runs elsewhere.
"""

import numpy as np

from extender.core.api.records import Amounts, Constraints, Value
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.rules import is_device
from extender.core.fit.rules.taints import uncordoned
from extender.core.placement.level import Domain


class NodeSet(Value, frozen=True, cache_hash=True):
    """The nodes that any of the constraints allows, and uncordoned ones with any of the devices."""

    constraints: tuple[Constraints, ...] = ()
    devices: tuple[str, ...] = ()
    domain: Domain | None = None
    """If set, only those in it."""

    def nodes(self, free: Free) -> Mask:
        mask = np.zeros(len(free.nodes), bool)
        for constraints in self.constraints:
            mask |= free.allowed(constraints)
        for device in self.devices:
            mask |= (free.size(device) > 0) & uncordoned(free.nodes)
        if self.domain is not None:
            mask &= self.domain.nodes(free.nodes)
        return mask


def counted_on(
    constraints: tuple[Constraints, ...], resources: Amounts, domain: Domain | None, free: Free
) -> NodeSet:
    own = NodeSet(constraints, domain=domain)
    nodes = own.nodes(free)
    lacks = [name for name, n in resources if free.size(name)[nodes].sum(dtype=np.float64) < n]
    if not lacks:
        return own
    # A Spark driver is often pinned to a few small nodes, and its executors to those with devices.
    unpinned = dict.fromkeys(Constraints(tolerations=each.tolerations) for each in constraints)
    return NodeSet(tuple(unpinned), tuple(filter(is_device, lacks)), domain)
