"""The work queue: what changes have left to do. It is done before any answer is given."""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from extender.core.reservations.reservation import Assignment

ANY_NODE = ""
"""Volumes or devices have changed."""


class WorkQueue(Struct, omit_defaults=True):
    gangs: set[str] = set()
    """To be reconciled."""
    freed: set[str] = set()
    """Nodes that a pod has left."""
    grew: bool = False
    """Room has come free in some other way."""
    shrank: bool = False
    """Room has been taken, perhaps from under a reservation."""
    nodes_changed: bool = False
    kept_out: bool = False
    """A refused pod that needs no plan might pass now."""
    met: list[Assignment] = []
    """Pods that have come or gone, which others may have an affinity or an anti-affinity to."""
    doubted: set[str] = set()
    """Gangs whose promised room may be there and still be of no use."""
    changed_nodes: set[str] = set()
    """With `nodes_changed`: their names, or `ANY_NODE`."""
    namespaces: set[str] = set()
    """Where a quota may let other PodGroups in."""

    def __bool__(self) -> bool:
        flags = self.grew or self.shrank or self.nodes_changed or self.kept_out
        return flags or bool(
            self.gangs or self.freed or self.met or self.doubted or self.namespaces
        )

    def reconcile(self, key: str) -> None:
        self.gangs.add(key)

    def reconcile_all(self, keys: Iterable[str]) -> None:
        self.gangs.update(keys)

    def see_pod_leave(self, node: str) -> None:
        self.freed.add(node)

    def see_room_grow(self) -> None:
        self.grew = True

    def see_room_shrink(self) -> None:
        self.shrank = True

    def see_nodes_change(self, node: str) -> None:
        self.nodes_changed = True
        self.changed_nodes.add(node)

    def recheck_quotas(self, namespace: str) -> None:
        self.namespaces.add(namespace)

    def take_namespaces(self) -> list[str]:
        namespaces, self.namespaces = sorted(self.namespaces), set()
        return namespaces

    def take_changed_nodes(self) -> set[str]:
        nodes, self.changed_nodes = self.changed_nodes, set()
        return nodes

    def recheck_kept_out(self) -> None:
        self.kept_out = True

    def meet(self, pod: Assignment) -> None:
        last = self.met[-1] if self.met else None
        if last is None or replace(last, node=pod.node) != pod:
            self.met.append(pod)

    def doubt(self, key: str) -> None:
        self.doubted.add(key)

    def take_met(self) -> list[Assignment]:
        met, self.met = self.met, []
        return met

    def take_doubted(self) -> set[str]:
        doubted, self.doubted = self.doubted, set()
        return doubted

    def take_gangs(self) -> Iterator[str]:
        """Those that are due now. One that is added again before its turn comes only once."""
        for key in sorted(self.gangs):
            self.gangs.discard(key)
            yield key

    def drop_gangs(self) -> None:
        self.gangs.clear()
        self.met.clear()
        self.doubted.clear()
        self.namespaces.clear()

    def take_freed(self) -> set[str]:
        freed, self.freed = self.freed, set()
        return freed

    def take_growth(self) -> bool:
        grew, self.grew = self.grew, False
        return grew

    def take_shrinkage(self) -> bool:
        shrank, self.shrank = self.shrank, False
        return shrank

    def take_node_changes(self) -> bool:
        changed, self.nodes_changed = self.nodes_changed, False
        return changed

    def take_kept_out(self) -> bool:
        is_due, self.kept_out = self.kept_out, False
        return is_due
