"""Each gang's members, counted once until one of them or its PodGroup changes."""

from collections.abc import Collection, Mapping

from extender.core.cache.cluster import Cluster
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.runs import Past


class MemberCache:
    def __init__(
        self, cluster: Cluster, scheduler_names: Collection[str], gangs: Mapping[str, Gang]
    ) -> None:
        self._gangs = gangs
        self._cluster, self._scheduler_names = cluster, scheduler_names
        self._counted: dict[str, Members] = {}
        self._pinned: set[str] = set()

    def __call__(self, key: str) -> Members:
        members = self._counted.get(key)
        if members is None:
            pods, groups = self._cluster.pods_of(key), self._cluster.groups(key)
            past = self._gangs[key].run.past if key in self._gangs else Past()
            members = Members(key, pods, groups, self._scheduler_names, past, self._cluster.job_of)
            # Only a gang with pending members is asked about again and again.
            if members.pending or key in self._pinned:
                self._counted[key] = members
        return members

    def recount(self, key: str) -> None:
        self._counted.pop(key, None)

    def pin(self, keys: Collection[str]) -> None:
        """Keep theirs too, while they are reconciled."""
        self._pinned.update(keys)

    def unpin(self) -> None:
        for key in self._pinned:
            if key in self._counted and not self._counted[key].pending:
                del self._counted[key]
        self._pinned.clear()
