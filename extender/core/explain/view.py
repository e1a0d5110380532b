"""The read-only view of the engine, which is all that `server` and `offline` see of its state.

Looking changes no decision, so none of it is recorded. It may be a tick behind the cache.
"""

from collections.abc import Collection
from typing import TypeVar

from extender.core.api.records import Group, Pod, Record, Ref
from extender.core.explain import gangs, nodes
from extender.core.explain.pictures import Explanation, GangState, GangView, NodeTable, Usage
from extender.core.gangs.members import Members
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

    def members(self, gang: str) -> Members:
        return self._state.members(gang)

    # The gangs.

    def gangs(self, now: float) -> list[GangView]:
        """The gangs that we schedule: those in the queue first, then by state and name."""
        return gangs.listed(self._state.gangs.values(), self._state.queue, now)

    def count_by_state(self) -> dict[GangState, int]:
        return gangs.count_by_state(self._state.gangs.values())

    def explain(self, gang: str, now: float) -> Explanation | None:
        """None for a gang with neither pods nor a PodGroup."""
        return gangs.explain(self._state, gang, now)

    # The nodes.

    def usage(self) -> Usage:
        return nodes.usage(self._state.room, self._state.reservations)

    def nodes(self) -> NodeTable:
        return nodes.table(self._state.room, self._state.reservations)
