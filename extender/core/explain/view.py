"""The read-only view of the engine, which is all that `server` and `offline` see of its state.

Looking changes no decision, so none of it is recorded. It may be a tick behind the cache.
"""

from collections.abc import Collection
from typing import TypeVar

from msgspec.structs import replace

from extender.core.api.records import Group, Pod, Record, Ref
from extender.core.explain import gangs, holders, nodes, queues
from extender.core.explain.pictures import (
    Explanation,
    GangState,
    GangView,
    NodeTable,
    QueueView,
    Usage,
)
from extender.core.fit.situations import situated
from extender.core.gangs.members import Members
from extender.core.reservations.precedence import Purpose
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import State

R = TypeVar("R", bound=Record)

__all__ = ["Members", "View"]


class View:
    def __init__(self, state: State) -> None:
        self._state = state
        self._cluster = state.cluster

    # The cache.

    def records(self, kind: type[R]) -> list[R]:
        """What the watch of one kind has shown."""
        return self._cluster.records(kind)

    def count(self, kind: type[Record]) -> int:
        return self._cluster.count(kind)

    def is_current(self, record: Record) -> bool:
        """Whether observing the record would change nothing."""
        return self._cluster.is_current(record)

    def find(self, pod: Ref) -> Pod | None:
        return self._cluster.find(pod)

    def pods_of(self, gang: str) -> Collection[Pod]:
        return self._cluster.pods_of(gang)

    def groups_of(self, gang: str) -> list[Group]:
        return self._cluster.groups(gang)

    @property
    def room_version(self) -> int:
        """It changes whenever a pod comes to a node or leaves it."""
        return self._state.room.version

    def members(self, gang: str) -> Members:
        return self._state.members(gang)

    # The gangs.

    def gangs(self, now: float) -> list[GangView]:
        """The gangs that we schedule: those in the queue first, then by state and name.

        Each has the reason that its members were last told, whose counts may be minutes old.
        """
        return gangs.listed(self._state, now)

    def gang(self, gang: str, now: float) -> GangView | None:
        """With the counts of this moment, which take some work."""
        return gangs.recounted(self._state, gang, now)

    def oldest_wait(self, now: float) -> float:
        return gangs.oldest_wait(self._state, now)

    def count_by_state(self) -> dict[GangState, int]:
        return gangs.count_by_state(self._state.gangs.values())

    def explain(self, gang: str, now: float) -> Explanation | None:
        """None for a gang with neither pods nor a PodGroup."""
        return gangs.explain(self._state, gang, now)

    # For playing it forward.

    @property
    def version(self) -> tuple[int, ...]:
        """It changes with whatever an estimate depends on, but for the time."""
        state = self._state
        return (
            state.room.version,
            state.room.times_version,
            state.queue.changes,
            state.books.version,
        )

    @property
    def has_declared_ends(self) -> bool:
        return self._state.room.has_declared_ends

    @property
    def has_ties(self) -> bool:
        """Whether some gang's fit depends on which pods are in a domain."""
        return self._state.queue.has_ties

    def waiting(self) -> list[str]:
        """The gangs that wait for room."""
        return [entry.key for entry in self._state.queue if entry.pod_of is None]

    def reclaimers(self, now: float) -> set[str]:
        """Those of them that wait for a borrower to have had its `minRuntime`."""
        gangs = self._state.gangs
        return {key for key in self.waiting() if gangs[key].search.too_young_until > now}

    def objects(self) -> list[Record]:
        """All but the pods. A queue has its past use as of now."""
        return [queues.as_of_now(self._state, each) for each in self._cluster.objects()]

    def holds(self) -> list[Reservation]:
        """Copies. Between lanes, whose turn it is to hold depends on who began."""
        holds = self._state.reservations.made_for(Purpose.OVERTAKEN)
        of_gangs = (each for each in holds if each.holder in self._state.gangs)
        return [replace(each, assignments=dict(each.assignments)) for each in of_gangs]

    def promised(self) -> list[tuple[Pod, str]]:
        """Each pod that has a plan or its turn, with its node."""
        return gangs.promised(self._state)

    def in_the_way_of(self, gang: str) -> list[str]:
        """The running gangs and pods that it waits for, and whose end is not known."""
        return holders.without_an_end(self._state, gang)

    # The teams' queues.

    def queues(self, now: float) -> list[QueueView]:
        """Each parent before its children."""
        return queues.listed(self._state, now)

    def queue_of(self, pod: Pod) -> str:
        """Nothing for a pod in no queue."""
        return self._state.books.tree.of(pod).key

    # The nodes.

    def offer(self, pod: Pod, assumed: Collection[Pod] = ()) -> list[str]:
        """The nodes that kube-scheduler would offer it, once it has put `assumed` on theirs."""
        room = self._state.room
        free = room.free()
        free.put_back(assumed)
        return room.nodes.names_at(free.takes_next(situated(room.neighbours, pod)).nonzero()[0])

    def usage(self) -> Usage:
        return nodes.usage(self._state.room, self._state.reservations)

    def held_idle(self) -> dict[str, int]:
        """Room that no pod uses, and that is reserved."""
        return nodes.held_idle(self._state.room, self._state.reservations)

    def nodes(self) -> NodeTable:
        state = self._state
        table = nodes.table(state.room, state.reservations)
        return replace(table, levels=nodes.domains(state.nodes, state.settings.topology_levels))
