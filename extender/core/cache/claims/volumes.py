"""What a PersistentVolumeClaim means for a pod, after kube-scheduler's four volume plugins."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np

from extender.core.api.records import (
    CsiDriver,
    CsiNode,
    Pod,
    Reach,
    Record,
    Requirement,
    Resolved,
    StorageClass,
    Term,
    Unjudged,
    Use,
    Volume,
    VolumeClaim,
    VolumeSpec,
)
from extender.core.cache.claims.multimap import Multimap
from extender.core.cache.claims.users import Name, Users
from extender.core.cache.claims.volume_links import Links
from extender.core.cache.claims.volume_stock import Shelf, is_narrower, may_compete
from extender.core.cache.tables import Tables
from extender.core.fit.nodes import Nodes
from extender.core.fit.rules.volumes import ATTACHMENTS, EXCLUSIVE_USE, FREE_VOLUMES
from extender.core.fit.stock import UNLIMITED, Pools

KINDS = (VolumeClaim, Volume, StorageClass, CsiNode, CsiDriver)
_UNJUDGED = Resolved(unjudged=(Unjudged.VOLUMES,))
_ZONE_LABELS = {
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
}
_IN_NO_ZONE = Term(
    tuple(Requirement(key, "DoesNotExist") for key in (*_ZONE_LABELS, *_ZONE_LABELS.values()))
)


class VolumeClaims:
    def __init__(self, tables: Tables, stale: set[Name]) -> None:
        self.users = Users(stale)
        self._tables = tables
        self._unbound: dict[Name, VolumeSpec] = {}
        self._wanted: Counter[VolumeSpec] = Counter()
        self._resources: dict[VolumeSpec, str] = {}
        self._available: Multimap[str, str] = Multimap()
        """The names of volumes, by class."""
        self._links = Links(tables)
        self._shelves: dict[str, Shelf] = {}
        """By resource, those that have been asked for."""
        self._limits = lru_cache(16)(self._find_limits)

    def follow(self, old: Record | None, new: Record | None) -> bool:
        """Whether the stock has changed."""
        match old or new:
            case VolumeClaim():
                for claim, times in ((old, -1), (new, 1)):
                    if isinstance(claim, VolumeClaim):
                        self._count_claim(claim, times)
            case Volume():
                volumes = [(v, n) for v, n in ((old, -1), (new, 1)) if isinstance(v, Volume)]
                for volume, times in volumes:
                    self._count_volume(volume, times)
                return any(volume.offers for volume, _ in volumes)
            case StorageClass() | CsiDriver():
                self.users.mark_stale(self._unbound)
            case CsiNode():
                self._limits.cache_clear()
                return True
        return False

    def stock(self, resource: str, nodes: Nodes) -> Pools | None:
        if resource.startswith(EXCLUSIVE_USE):
            return Pools(np.zeros(len(nodes), np.int64), np.ones(1, np.int64))
        if resource.startswith(ATTACHMENTS):
            return self._limits(resource.removeprefix(ATTACHMENTS), nodes, nodes.version)
        if resource.startswith(FREE_VOLUMES) and resource not in self._shelves:
            for wanted in (each for each, name in self._resources.items() if name == resource):
                found = (
                    self._tables[Volume].get("", n) for n in self._available[wanted.storage_class]
                )
                self._shelves[resource] = Shelf(wanted, filter(None, found))
        shelf = self._shelves.get(resource)
        return shelf.pools(nodes, nodes.version) if shelf else None

    def _find_limits(self, driver: str, nodes: Nodes, _as_of: int) -> Pools:
        sizes = np.full(len(nodes), UNLIMITED)
        for each in self._tables[CsiNode].everything():
            limit = dict(each.limits).get(driver)
            if limit is not None and (row := nodes.row(each.name)) is not None:
                sizes[row] = limit
        return Pools.of_each_node(sizes)

    def resolve(self, pod: Pod, use: Use) -> Iterator[Resolved]:
        if not self._tables.has_all(KINDS):
            yield _UNJUDGED
            return
        claim = self._tables[VolumeClaim].get(pod.namespace, use.name)
        if obstacle := self._obstacle(pod, use, claim):
            yield Resolved(obstacle=f"its PersistentVolumeClaim {use.name} {obstacle}")
        if claim is None:
            return
        is_shared = len(self.users.of(pod.namespace, claim.name)) > 1
        volume = self._links.volume_of(claim)
        of_class = self._class_of(claim)
        driver = self._driver_of(claim)
        # A node attaches a volume once for all its pods; leaving those out is optimistic.
        if driver and not is_shared:
            yield Resolved(takes=((ATTACHMENTS + driver, 1),))
        if claim.is_exclusive and is_shared:
            yield Resolved(takes=((f"{EXCLUSIVE_USE}{pod.namespace}/{claim.name}", 1),))
        if pod.node:  # So that like pods that run go on sharing their shape.
            return
        if any(each and each.problem for each in (claim, volume, of_class)):
            yield _UNJUDGED
        elif volume is not None:
            yield Resolved(reaches=tuple(_reaches(volume)), is_provisioning=bool(claim.wants))
        elif claim.wants and of_class and not obstacle:
            yield self._unmet(pod, claim, claim.wants, of_class, is_shared)

    def may_miscount_attachments(self, claims: Iterable[Name], nodes: Nodes) -> bool:
        """Whether a driver of these claims has a limit, and shared claims that are left out."""
        table = self._tables[VolumeClaim]
        drivers = {self._driver_of(table.get(*each)) for each in claims} - {""}
        limited = {
            d for d in drivers if (self._limits(d, nodes, nodes.version).by_node < UNLIMITED).any()
        }
        shared = self.users.shared if limited else ()
        return any(self._driver_of(table.get(*each)) in limited for each in shared)

    def _driver_of(self, claim: VolumeClaim | None) -> str:
        if claim is None:
            return ""
        volume, of_class = self._links.volume_of(claim), self._class_of(claim)
        return volume.driver if volume else of_class.provisioner if of_class else ""

    def _obstacle(self, pod: Pod, use: Use, claim: VolumeClaim | None) -> str:
        if pod.node or (claim and claim.problem):
            return ""
        if claim is None:
            return "is not created yet" if use.kind == "ephemeral" else "does not exist"
        if claim.terminating:
            return "is being deleted"
        if use.kind == "ephemeral" and claim.owner != pod.uid:
            return "belongs to another pod"
        if claim.is_lost:
            return f"has lost its volume {claim.volume}"
        if claim.wants is None and self._links.volume_of(claim) is None:
            return f"is bound to volume {claim.volume}, which does not exist"
        of_class = self._class_of(claim)
        if claim.wants and (claim.volume or not (of_class and of_class.waits_for_consumer)):
            return "is not bound"
        return ""

    def _unmet(
        self, pod: Pod, claim: VolumeClaim, wants: VolumeSpec, of_class: StorageClass, shared: bool
    ) -> Resolved:
        """For a claim that waits for its first consumer."""
        if claim.selected_node:
            # Its other pods must wait for the volume, but may then reach it from elsewhere.
            there = Term(fields=(Requirement("metadata.name", "In", (claim.selected_node,)),))
            reaches = () if shared else (Reach("a volume that is being provisioned", (there,)),)
            return Resolved(reaches=reaches, is_provisioning=True)
        # Where the volume will be, and so where its other pods can go, is not known yet.
        unjudged = (Unjudged.VOLUMES,) if shared else ()
        if of_class.provisioner:
            driver = self._tables[CsiDriver].get("", of_class.provisioner)
            may_match = of_class.topologies is not None and of_class.name in self._available
            if may_match or (driver and driver.tracks_capacity):
                unjudged = (Unjudged.VOLUMES,)
            terms = None if may_match else of_class.topologies
            words = f"allowedTopologies of class {of_class.name}"
            return Resolved(reaches=(Reach(words, terms),) if terms else (), unjudged=unjudged)
        if any(may_compete(wants, each) for each in self._resources):
            unjudged = (Unjudged.VOLUMES,)
        if not self.users.is_first(pod, claim.name):
            return Resolved(unjudged=unjudged)
        wider = (name for each, name in self._resources.items() if is_narrower(wants, each))
        return Resolved(takes=tuple((name, 1) for name in sorted(wider)), unjudged=unjudged)

    def _class_of(self, claim: VolumeClaim) -> StorageClass | None:
        return (
            self._tables[StorageClass].get("", claim.wants.storage_class) if claim.wants else None
        )

    def _count_claim(self, claim: VolumeClaim, times: int) -> None:
        name, wants = (claim.namespace, claim.name), claim.wants
        self.users.mark_stale([name])
        self._links.count_claim(claim, times)
        if wants is None:
            return
        if times > 0:
            self._unbound[name] = wants
        else:
            del self._unbound[name]
        self._wanted[wants] += times
        if self._wanted[wants] == max(times, 0):  # The first or the last of its kind.
            if times > 0:
                self._resources[wants] = _resource(wants)
            else:
                del self._wanted[wants]
                self._shelves.pop(self._resources.pop(wants), None)
            self.users.mark_stale(
                n
                for n, each in self._unbound.items()
                if is_narrower(each, wants) or may_compete(each, wants)
            )

    def _count_volume(self, volume: Volume, times: int) -> None:
        self._links.count_volume(volume, times)
        self.users.mark_stale(self._links.claims_of(volume))
        if volume.offers:
            for shelf in self._shelves.values():
                shelf.count(volume, times)
            of_class = volume.offers.storage_class
            had_some = of_class in self._available
            self._available.count(of_class, volume.name, times)
            if had_some != (of_class in self._available):
                self.users.mark_stale(self._unbound)


def _reaches(volume: Volume) -> Iterator[Reach]:
    if volume.affinity is not None:
        yield Reach("a volume's node affinity", volume.affinity)
    for zone in volume.zones:
        terms = [_IN_NO_ZONE, Term((zone,))]
        if newer := _ZONE_LABELS.get(zone.key):
            lacks_older = Requirement(zone.key, "DoesNotExist")
            terms.append(Term((lacks_older, Requirement(newer, "In", zone.values))))
        yield Reach("a volume's zone", tuple(terms))


def _resource(wanted: VolumeSpec) -> str:
    """A different name for each kind of claim."""
    gibibytes, odd = divmod(wanted.size, 2**30)
    details = (
        f"{wanted.size} bytes" if odd else f"{gibibytes}Gi",
        *wanted.access_modes,
        *(["Block"] if wanted.is_block else []),
        *([wanted.attributes_class] if wanted.attributes_class else []),
        *(f"{each.key} {each.operator} {'|'.join(each.values)}" for each in wanted.selector),
    )
    return f"{FREE_VOLUMES}{wanted.storage_class} ({' '.join(details)})"
