"""The work queue: what changes have left to do.

What a right answer depends on is done before any is given. The rest may be put off to a tick.
"""

from collections.abc import Iterable, Iterator
from heapq import nsmallest

from msgspec import Struct
from msgspec.structs import replace

from extender.core.reservations.reservation import Assignment

ANY_NODE = ""
"""Volumes or devices have changed."""
_MOST_AT_ONCE = 256


class Sweep(Struct, omit_defaults=True):
    """One going down the queue, which may take several events."""

    everyone: bool = False
    """Or only those who could use the `freed` nodes."""
    freed: set[str] = set()
    done: set[str] = set()
    ahead: int = 0
    """How many of those are still in the queue."""
    is_late: bool = False
    """It was put off, so room may have come free that those who are done have not seen."""
    is_second: bool = False
    lanes_done: set[str] = set()

    def pass_by_lane(self, key: str, unseen: int = 0) -> None:
        self.lanes_done.add(key)
        self.ahead += unseen

    def widen(self) -> None:
        self.everyone = True

    def pass_by(self, key: str, is_queued: bool) -> None:
        self.done.add(key)
        self.ahead += is_queued

    def put_off(self) -> None:
        self.is_late = True


class WorkQueue(Struct, omit_defaults=True):
    gangs: set[str] = set()
    """To be reconciled. A waiting ordinary pod is among them by its UID."""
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
    sweep: Sweep | None = None
    untold: set[str] = set()
    """Gangs that have been reconciled, and whose members may not know what has come of it."""
    is_put_off: bool = False
    """Until the next tick, all but what is urgent."""
    queues_changed: bool = False
    """The teams' queues, in their terms."""
    queues: set[str] = set()
    """Those whose use, or whose waiting work, may have changed."""

    def __bool__(self) -> bool:
        if self.gangs or self.freed or self.grew or self.shrank or self.is_put_off:
            return True
        return bool(self.kept_out or self.sweep or self.queues or self.untold or self.is_urgent)

    @property
    def is_urgent(self) -> bool:
        flags = self.shrank or self.nodes_changed or self.queues_changed
        return bool(self.gangs or flags or self.met or self.doubted or self.namespaces)

    def put_off(self) -> None:
        self.is_put_off = True
        if self.sweep:
            self.sweep.put_off()

    def take_up(self) -> None:
        self.is_put_off = False

    def begin_sweep(self, everyone: bool) -> Sweep:
        """In place of one that has not ended, if there is one."""
        before = self.sweep or Sweep()
        everyone |= self.take_growth() or before.everyone
        self.sweep = Sweep(everyone, self.take_freed() | before.freed, is_second=before.is_late)
        return self.sweep

    def end_sweep(self) -> None:
        self.sweep = None

    def take_untold(self) -> Iterator[str]:
        while self.untold:
            for key in _first(self.untold):
                self.untold.discard(key)
                yield key

    def spare_telling(self, key: str) -> None:
        self.untold.discard(key)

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

    def see_queues_change(self) -> None:
        self.queues_changed = True

    def take_queue_changes(self) -> bool:
        changed, self.queues_changed = self.queues_changed, False
        return changed

    def review_queues(self, keys: Iterable[str]) -> None:
        self.queues.update(keys)

    def take_queues(self) -> Iterator[str]:
        for key in sorted(self.queues):
            self.queues.discard(key)
            yield key

    def tell(self, key: str) -> None:
        self.untold.add(key)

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
        for key in _first(self.gangs):
            self.gangs.discard(key)
            self.untold.add(key)
            yield key

    def drop_gangs(self) -> None:
        self.gangs.clear()
        self.met.clear()
        self.doubted.clear()
        self.namespaces.clear()
        self.untold.clear()
        self.queues.clear()
        self.sweep, self.is_put_off = None, False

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


def _first(keys: set[str]) -> list[str]:
    """More than an event gets through. Sorting thousands in each would cost more than the work."""
    return sorted(keys) if len(keys) <= _MOST_AT_ONCE else nsmallest(_MOST_AT_ONCE, keys)
