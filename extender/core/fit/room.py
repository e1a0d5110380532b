"""What each node has and what the pods on it take, kept up to date. It knows no reservations."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping

from extender.core.api.records import Amounts, Node, Pod, Shape
from extender.core.fit.free import Free
from extender.core.fit.ledger import Ledger
from extender.core.fit.neighbours import Neighbours, PodsIn
from extender.core.fit.nodes import Nodes
from extender.core.fit.presence import Gone, Presence, Reserved, Selection
from extender.core.fit.rules import allowed, takes
from extender.core.fit.stock import Stock

# Each subtotal makes every binding a little dearer.
_MAX_SUBTOTALS = 96


class _Everyone:
    def includes(self, pod: Pod) -> bool:
        return True


def footprint(pod: Pod | None) -> tuple[object, ...]:
    """All that decides where in the books a pod stands; nothing if it takes no room."""
    if pod is None or not pod.node or pod.ended:
        return ()
    return pod.node, pod.shape, pod.terminating, pod.priority, pod.created, pod.owner, pod.labels


class Room:
    def __init__(self, pods_in: PodsIn = lambda _: (), stock: Stock = lambda _: None) -> None:
        self.nodes = Nodes()
        self.neighbours = Neighbours(pods_in)
        self._stock = stock
        self._devices: dict[str, Amounts] = {}
        self.size = Ledger(0)
        self.used = Ledger(0)
        self.version = 0
        """Counts changes, so that what was worked out from the room can be kept until the next."""
        self.rows_version = 0
        """Counts the nodes that have come or gone."""
        # By node name: a pod may be seen before its node is, or outlive it.
        self._pods: dict[str, dict[str, Pod]] = {}
        self.terminating: dict[str, Pod] = {}
        self._population = 0
        self._priorities: Counter[int] = Counter()
        self._subtotals: dict[Selection, Ledger] = {}
        self._last_read: dict[Selection, int] = {}

    def put_node(self, node: Node) -> None:
        self.version += 1
        old = self.nodes.get(node.name)
        row = self.nodes.put(node)
        if old is None:
            self.rows_version += 1
            for ledger in self._ledgers():
                ledger.insert_row(row)
            for pod in self.pods_on(node.name).values():
                self._book(pod, 1)
            self.size.add(row, self._devices.get(node.name, ()))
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

    def put_devices(self, node: str, amounts: Amounts) -> None:
        """What the node has by way of claims, beside its `allocatable`."""
        self.version += 1
        old, row = self._devices.pop(node, ()), self.nodes.row(node)
        if amounts:
            self._devices[node] = amounts
        if row is not None:
            self.size.add(row, old, -1)
            self.size.add(row, amounts)

    def devices_of(self, node: str) -> Amounts:
        return self._devices.get(node, ())

    def see_change(self) -> None:
        """To the stock, or to a namespace."""
        self.version += 1

    def update(self, old: Pod | None, new: Pod | None) -> None:
        """Follow a change to one pod."""
        before, after = footprint(old), footprint(new)
        if before != after:
            if old and before:
                self.remove(old)
            if new and after:
                self.add(new)
        elif new and after:
            self._pods[new.node][new.uid] = new
            if new.terminating:
                self.terminating[new.uid] = new

    def add(self, pod: Pod) -> None:
        self._pods.setdefault(pod.node, {})[pod.uid] = pod
        if pod.terminating:
            self.terminating[pod.uid] = pod
        self.neighbours.add(pod)
        self._population += 1
        self._priorities[pod.priority] += 1
        self._book(pod, 1)

    def remove(self, pod: Pod) -> None:
        pods = self._pods[pod.node]
        del pods[pod.uid]
        if not pods:
            del self._pods[pod.node]
        self.terminating.pop(pod.uid, None)
        self.neighbours.remove(pod)
        self._population -= 1
        self._priorities[pod.priority] -= 1
        if not self._priorities[pod.priority]:
            del self._priorities[pod.priority]
        self._book(pod, -1)

    def pods_on(self, node: str) -> Mapping[str, Pod]:
        """The pods that take room on the node, by UID, in no particular order."""
        return self._pods.get(node, {})

    @property
    def priorities(self) -> Collection[int]:
        """Of the pods that take room."""
        return self._priorities.keys()

    def without(self, selection: Selection, free: Free) -> Free:
        """The view if these pods were gone."""
        return free.without_all(selection, self._taken_by(selection))

    def _taken_by(self, selection: Selection) -> Ledger:
        """The first reading visits every pod; later ones none."""
        self._last_read[selection] = self.version
        if selection not in self._subtotals:
            if len(self._subtotals) == _MAX_SUBTOTALS:
                self._drop(min(self._subtotals, key=self._last_read.__getitem__))
            ledger = self._subtotals[selection] = Ledger(len(self.nodes))
            rows: dict[Shape, list[str]] = {}
            for pods in self._pods.values():
                for pod in filter(selection.includes, pods.values()):
                    rows.setdefault(pod.shape, []).append(pod.node)
            for shape, nodes in rows.items():
                ledger.add_each(self.nodes.rows(nodes), takes(shape))
        return self._subtotals[selection]

    def free(self, also_taken: Iterable[Ledger] = (), reserved: Reserved | None = None) -> Free:
        present = Presence(self.nodes, self.neighbours, reserved)
        return Free(self.nodes, self.size, self._stock, present, [self.used, *also_taken])

    def empty(self) -> Free:
        """The cluster as it would be with no pods but those that some pod must be near."""
        present = Presence(self.nodes, self.neighbours, changes=[Gone(_Everyone())])
        return Free(self.nodes, self.size, self._stock, present)

    def may_take(self, shape: Shape, node: str) -> bool:
        """By the pod's requests and its choice of nodes alone, which is quick to see."""
        row, ignored = self.nodes.row(node), shape.resolved.ignores if shape.resolved else ()
        if row is None:
            return False
        size, used = self.size, self.used
        for resource, amount in reversed(shape.requests):  # Devices, which are scarce, sort last.
            if size.at(row, resource) - used.at(row, resource) < amount and resource not in ignored:
                return False
        return bool(allowed(shape.constraints, self.nodes)[row])

    def _ledgers(self) -> list[Ledger]:
        return [self.size, self.used, *self._subtotals.values()]

    def _drop(self, selection: Selection) -> None:
        del self._subtotals[selection], self._last_read[selection]

    def _book(self, pod: Pod, times: int) -> None:
        self.version += 1
        row = self.nodes.row(pod.node)
        if row is None:
            return
        amounts = takes(pod.shape)
        self.used.add(row, amounts, times)
        for selection, ledger in tuple(self._subtotals.items()):
            # By now, keeping an unread one up to date has cost as much as building it again.
            if self.version - self._last_read[selection] > self._population // 10 + 100:
                self._drop(selection)
            elif selection.includes(pod):
                ledger.add(row, amounts, times)
