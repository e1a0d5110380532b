"""What each node has and what its tenants take, kept up to date. It knows no reservations."""

from collections import Counter
from collections.abc import Mapping

from extender.core.api.records import Node, Pod, Shape, Value
from extender.core.fit.free import Free
from extender.core.fit.ledger import Ledger
from extender.core.fit.nodes import Nodes
from extender.core.fit.rules import needs

# Each share makes every binding a little dearer.
_MAX_SHARES = 96


class Share(Value, frozen=True):
    """The tenants within both bounds that could make way, and are not already doing so."""

    priority_up_to: int
    created_after: int = -1

    def includes(self, pod: Pod) -> bool:
        return (
            pod.priority <= self.priority_up_to
            and pod.created > self.created_after
            and not (pod.terminating or pod.is_node_agent)
        )


def footprint(pod: Pod | None) -> tuple[object, ...]:
    """All that decides where in the books a pod stands; nothing if it takes no room."""
    if pod is None or not pod.node or pod.ended:
        return ()
    return pod.node, pod.shape, pod.terminating, pod.priority, pod.created, pod.owner


class Room:
    def __init__(self) -> None:
        self.nodes = Nodes()
        self.size = Ledger(0)
        self.used = Ledger(0)
        self.version = 0
        """Counts changes, so that what was worked out from the room can be kept until the next."""
        self.rows_version = 0
        """Counts the nodes that have come or gone."""
        # By node name: a pod may be seen before its node is, or outlive it.
        self._tenants: dict[str, dict[str, Pod]] = {}
        self.terminating: dict[str, Pod] = {}
        self._population = 0
        self._priorities: Counter[int] = Counter()
        self._shares: dict[Share, Ledger] = {}
        self._share_read: dict[Share, int] = {}

    def put_node(self, node: Node) -> None:
        self.version += 1
        old = self.nodes.get(node.name)
        row = self.nodes.put(node)
        if old is None:
            self.rows_version += 1
            for ledger in self._ledgers():
                ledger.insert_row(row)
            for pod in self.tenants(node.name).values():
                self._book(pod, 1)
        else:
            self.size.add(row, old.allocatable, -1)
        self.size.add(row, node.allocatable)

    def remove_node(self, name: str) -> None:
        row = self.nodes.row(name)
        if row is not None:
            self.version += 1
            self.rows_version += 1
            self.nodes.delete(row)
            for ledger in self._ledgers():
                ledger.delete_row(row)

    def update(self, old: Pod | None, new: Pod | None) -> None:
        """Follow a change to one pod."""
        before, after = footprint(old), footprint(new)
        if before != after:
            if old and before:
                self.remove(old)
            if new and after:
                self.add(new)
        elif new and after:
            self._tenants[new.node][new.uid] = new
            if new.terminating:
                self.terminating[new.uid] = new

    def add(self, pod: Pod) -> None:
        self._tenants.setdefault(pod.node, {})[pod.uid] = pod
        if pod.terminating:
            self.terminating[pod.uid] = pod
        self._population += 1
        self._priorities[pod.priority] += 1
        self._book(pod, 1)

    def remove(self, pod: Pod) -> None:
        tenants = self._tenants[pod.node]
        del tenants[pod.uid]
        if not tenants:
            del self._tenants[pod.node]
        self.terminating.pop(pod.uid, None)
        self._population -= 1
        self._priorities[pod.priority] -= 1
        if not self._priorities[pod.priority]:
            del self._priorities[pod.priority]
        self._book(pod, -1)

    def tenants(self, node: str) -> Mapping[str, Pod]:
        """The pods that take room on the node, by UID, in no particular order."""
        return self._tenants.get(node, {})

    def has_tenants_below(self, priority: int) -> bool:
        return any(each < priority for each in self._priorities)

    def share(self, share: Share) -> Ledger:
        """The room that these tenants take. The first reading visits every pod; later ones none."""
        self._share_read[share] = self.version
        if share not in self._shares:
            if len(self._shares) == _MAX_SHARES:
                self._drop_share(min(self._shares, key=self._share_read.__getitem__))
            ledger = self._shares[share] = Ledger(len(self.nodes))
            rows: dict[Shape, list[str]] = {}
            for tenants in self._tenants.values():
                for pod in filter(share.includes, tenants.values()):
                    rows.setdefault(pod.shape, []).append(pod.node)
            for shape, nodes in rows.items():
                ledger.add_each(self.nodes.rows(nodes), needs(shape))
        return self._shares[share]

    def free(self) -> Free:
        return Free(self.nodes, self.size, taken=[self.used])

    def empty(self) -> Free:
        """The cluster as it would be with no pods."""
        return Free(self.nodes, self.size)

    def fits(self, shape: Shape, node: str) -> bool:
        row = self.nodes.row(node)
        return row is not None and bool(self.free().capacity(shape)[row])

    def has_space(self, shape: Shape, node: str) -> bool:
        """Whether the pod's requests alone fit."""
        row = self.nodes.row(node)
        return row is not None and all(
            self.size.at(row, resource) - self.used.at(row, resource) >= amount
            for resource, amount in shape.requests
        )

    def _ledgers(self) -> list[Ledger]:
        return [self.size, self.used, *self._shares.values()]

    def _drop_share(self, share: Share) -> None:
        del self._shares[share], self._share_read[share]

    def _book(self, pod: Pod, times: int) -> None:
        self.version += 1
        row = self.nodes.row(pod.node)
        if row is None:
            return
        amounts = needs(pod.shape)
        self.used.add(row, amounts, times)
        for share, ledger in tuple(self._shares.items()):
            # By now, keeping an unread share up to date has cost as much as building it again.
            if self.version - self._share_read[share] > self._population // 10 + 100:
                self._drop_share(share)
            elif share.includes(pod):
                ledger.add(row, amounts, times)
