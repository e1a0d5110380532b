"""Each gang's members, counted once until one of them or its PodGroup changes."""

from collections.abc import Mapping, Set

from extender.core.api.records import Pod
from extender.core.api.settings import Settings
from extender.core.cache.cluster import Cluster
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.network import Network
from extender.core.gangs.runs import Past
from extender.core.placement.level import Levels


class MemberCache:
    def __init__(self, cluster: Cluster, settings: Settings, gangs: Mapping[str, Gang]) -> None:
        self._gangs = gangs
        self._cluster, self._scheduler_names = cluster, settings.scheduler_names
        self._levels = Levels(settings.topology_levels)
        self._counted: dict[str, Members] = {}
        self._networks: dict[str, tuple[object, Network]] = {}
        self._pinned: set[str] = set()

    def __call__(self, key: str) -> Members:
        members = self._counted.get(key)
        if members is None:
            pods, groups = self._cluster.pods_of(key), self._cluster.groups(key)
            past = self._gangs[key].run.past if key in self._gangs else Past()
            members = Members(
                key, pods, groups, self._scheduler_names, past, self._cluster.job_of, self._levels
            )
            # Only a gang with pending members is asked about again and again.
            if members.pending or key in self._pinned:
                self._counted[key] = members
        return members

    def network(self, members: Members, pod: Pod | None = None) -> Network | None:
        """Of the run whose turn it is, or of this pod's. None if no member has a topology."""
        if not (members.is_divided or members.topology.required or members.topology.preferred):
            return None
        room, run = self._cluster.room, members.run_of(pod) if pod else members.run
        as_of = members, run, room.nodes.version, room.stock_version
        known = self._networks.get(members.key)
        if known is not None and known[0] == as_of:
            return known[1]
        lost = self._gangs[members.key].losses.lost.values() if members.key in self._gangs else ()
        with room.meter.paused():
            network = Network(members, run, room.empty(), [each.assignment.node for each in lost])
        if self._counted.get(members.key) is members and members.pending:
            self._networks[members.key] = as_of, network
        return network

    def recount(self, key: str) -> None:
        self._counted.pop(key, None)
        if self._networks:
            self._networks.pop(key, None)

    def pin(self, key: str) -> None:
        """Keep theirs too, until the end of the event."""
        self._pinned.add(key)

    def are_pinned(self, keys: Set[str]) -> bool:
        return bool(keys) and keys <= self._pinned

    def unpin(self) -> None:
        if not self._pinned:
            return
        for key in self._pinned:
            if key in self._counted and not self._counted[key].pending:
                del self._counted[key]
        self._pinned.clear()
