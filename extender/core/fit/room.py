"""What each node has and what the pods on it take, kept up to date. It knows no reservations."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from operator import indexOf

from extender.core.api.records import Amounts, Node, Pod, Shape
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column, Ledger
from extender.core.fit.meter import Meter
from extender.core.fit.neighbours import Neighbours, PodsIn
from extender.core.fit.nodes import Nodes
from extender.core.fit.pod_columns import PodColumns
from extender.core.fit.presence import (
    EVERYONE_GONE,
    Gone,
    Pods,
    Presence,
    Removed,
    Reserved,
    Selection,
)
from extender.core.fit.rules import allowed, takes
from extender.core.fit.stock import Stock
from extender.core.fit.subtotals import Subtotals


def footprint(pod: Pod | None) -> tuple[object, ...]:
    """All that decides where in the books a pod stands; nothing if it takes no room."""
    if pod is None or not pod.node or pod.ended:
        return ()
    rank = pod.priority, pod.created, pod.owner, pod.memberships
    queue = pod.rare.inherited.queue if pod.rare.inherited else ""
    return pod.node, pod.shape, pod.terminating, pod.labels, rank, queue


class Room:
    def __init__(self, pods_in: PodsIn = lambda _: (), stock: Stock = lambda _: None) -> None:
        self.nodes = Nodes()
        self.neighbours = Neighbours(pods_in)
        self._stock = stock
        self._devices: dict[str, Amounts] = {}
        self.size = Ledger(0)
        self.used = Ledger(0)
        self._leaving = Ledger(0)
        self.meter = Meter()
        self._columns = PodColumns(self.nodes)
        self.version = 0
        """Counts changes, so that what was worked out from the room can be kept until the next."""
        self.stock_version = 0
        """Counts the changes to devices and volumes."""
        self.times_version = 0
        """Counts the declared ends that have changed."""
        self.rows_version = 0
        """Counts the nodes that have come or gone."""
        # By node name: a pod may be seen before its node is, or outlive it.
        self._pods: dict[str, dict[str, Pod]] = {}
        self.terminating: dict[str, Pod] = {}
        self.backfilled: dict[str, dict[str, Pod]] = {}
        """By the gang in whose held room they are, and by UID."""
        self._nodes_with: Counter[str] = Counter()
        """Each resource that is had by way of claims."""
        self._population = 0
        self._priorities: dict[int, int] = {}
        self.lowest_priority: int | None = None
        """Of the pods that take room."""
        self._slots: dict[str, array[int]] = {}
        """In the columns, of each node's pods in their order."""
        self._subtotals = Subtotals(self.nodes, self._columns)

    def put_node(self, node: Node) -> None:
        self.version += 1
        old = self.nodes.get(node.name)
        row = self.nodes.put(node)
        if old is None:
            self.rows_version += 1
            self._subtotals.forget()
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
            self._subtotals.forget()
            for ledger in self._ledgers():
                ledger.delete_row(row)

    def put_devices(self, node: str, amounts: Amounts) -> None:
        """What the node has by way of claims, beside its `allocatable`."""
        self.see_change()
        old, row = self._devices.pop(node, ()), self.nodes.row(node)
        if amounts:
            self._devices[node] = amounts
        self._nodes_with.update(name for name, _ in amounts)
        self._nodes_with.subtract(name for name, _ in old)
        self._nodes_with = +self._nodes_with
        if row is not None:
            self.size.add(row, old, -1)
            self.size.add(row, amounts)

    def has_by_claim(self, resource: str) -> bool:
        return resource in self._nodes_with

    def devices_of(self, node: str) -> Amounts:
        return self._devices.get(node, ())

    def see_change(self) -> None:
        """To the stock, or to a namespace."""
        self.version += 1
        self.stock_version += 1

    def update(self, old: Pod | None, new: Pod | None) -> None:
        """Follow a change to one pod."""
        before, after = footprint(old), footprint(new)
        if before != after:
            if old and before:
                self.remove(old)
            if new and after:
                self.add(new)
        elif old and new and after:
            pods = self._pods[new.node]
            pods[new.uid] = new
            if old.waited != new.waited or old.started != new.started or old.rare is not new.rare:
                self.times_version += old.ends_at != new.ends_at
                self._columns.see_times(new, self._slots[new.node][indexOf(pods, new.uid)])
            if old.rare.backfill or new.rare.backfill:
                self._follow_backfill(old, new)
            if new.terminating:
                self.terminating[new.uid] = new

    def add(self, pod: Pod) -> None:
        if pod.node not in self._pods:
            self._pods[pod.node], self._slots[pod.node] = {}, array("i")
        self._pods[pod.node][pod.uid] = pod
        self._slots[pod.node].append(self._columns.add(pod))
        if pod.terminating:
            self.terminating[pod.uid] = pod
        if pod.rare.backfill:
            self._follow_backfill(None, pod)
        self.neighbours.add(pod)
        self._count(pod, 1)
        self._book(pod, 1)

    def remove(self, pod: Pod) -> None:
        pods = self._pods[pod.node]
        self._columns.remove(pod, self._slots[pod.node].pop(indexOf(pods, pod.uid)))
        del pods[pod.uid]
        if not pods:
            del self._pods[pod.node], self._slots[pod.node]
        self.terminating.pop(pod.uid, None)
        if pod.rare.backfill:
            self._follow_backfill(pod, None)
        self.neighbours.remove(pod)
        self._count(pod, -1)
        self._book(pod, -1)

    def pods_on(self, node: str) -> Mapping[str, Pod]:
        """The pods that take room on the node, by UID, in no particular order."""
        return self._pods.get(node, {})

    def has_pods_since(self, created: int) -> bool:
        return self._columns.newest() > created

    @property
    def has_declared_ends(self) -> bool:
        return self._columns.declared > 0

    def without(self, selection: Selection, free: Free) -> Free:
        """The view if these pods were gone."""
        self.meter.spend(self._population // 15)
        trial = free.without_all(Gone(selection), self._subtotals.of(selection))
        if trial.caps:
            trial.caps.give_back_all(selection, self.taking)
        return trial

    def taken_by(self, pods: Iterable[Pod]) -> Ledger:
        ledger, nodes = Ledger(len(self.nodes)), defaultdict[Shape, list[str]](list)
        for pod in pods:
            nodes[pod.shape].append(pod.node)
        for shape, names in nodes.items():
            if len(rows := self.nodes.rows(names)):
                ledger.add_each(rows, takes(shape))
        return ledger

    def taking(self, resource: str) -> tuple[Pods, Column]:
        self.meter.spend(self._population // 50)
        return self._columns.taking(resource)

    def columns(self) -> PodColumns:
        """For sums that are kept up to date afterwards, and so are charged to no event."""
        return self._columns

    def without_terminating(self, free: Free, but: Collection[Pod]) -> Free:
        trial = free.without_all(Removed(self.terminating.values(), 1), self._leaving.column)
        if trial.caps:
            trial.caps.give_back_terminating()
        trial.put_back(but)
        return trial

    def free(self, also_taken: Iterable[Ledger] = (), reserved: Reserved | None = None) -> Free:
        present = Presence(self.nodes, self.neighbours, reserved)
        return Free(
            self.nodes, self.size, self._stock, present, self.meter, [self.used, *also_taken]
        )

    def empty(self) -> Free:
        """The cluster as it would be with no pods but those that some pod must be near."""
        present = Presence(self.nodes, self.neighbours, changes=[EVERYONE_GONE])
        return Free(self.nodes, self.size, self._stock, present, self.meter)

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

    def _follow_backfill(self, old: Pod | None, new: Pod | None) -> None:
        if old and (word := old.rare.backfill):
            del self.backfilled[word.gang][old.uid]
            if not self.backfilled[word.gang]:
                del self.backfilled[word.gang]
        if new and (word := new.rare.backfill):
            self.backfilled.setdefault(word.gang, {})[new.uid] = new

    def _ledgers(self) -> list[Ledger]:
        return [self.size, self.used, self._leaving]

    def _count(self, pod: Pod, times: int) -> None:
        self._population += times
        before = self._priorities.pop(pod.priority, 0)
        if before + times:
            self._priorities[pod.priority] = before + times
        if not (before and before + times):
            self.lowest_priority = min(self._priorities, default=None)

    def _book(self, pod: Pod, times: int) -> None:
        self.version += 1
        row = self.nodes.row(pod.node)
        if row is not None:
            self.used.add(row, takes(pod.shape), times)
            if pod.terminating:
                self._leaving.add(row, takes(pod.shape), times)
            self._subtotals.book(pod, row, times)
