"""What a ResourceClaim means for a pod, and who is charged for its devices once it has them.

They are charged to its pod if that is bound and has them to itself, so that evicting the pod frees
them. Otherwise a stand-in takes them on their node, which goes only with all of the claim's pods.
"""

from collections.abc import Collection, Iterator
from functools import lru_cache, partial

from msgspec.structs import replace

from extender.core.api.records import (
    STAND_IN,
    DeviceClaim,
    DeviceClass,
    DeviceRequest,
    DeviceSlice,
    Inherited,
    Pod,
    Rare,
    Reach,
    Record,
    Resolved,
    Shape,
    Unjudged,
    Use,
)
from extender.core.cache.claims.device_catalogue import Catalogue
from extender.core.cache.claims.device_requests import resolve_request
from extender.core.cache.claims.inventory import Pool
from extender.core.cache.claims.multimap import Multimap
from extender.core.cache.claims.users import Name, Users
from extender.core.cache.store import PodStore
from extender.core.cache.tables import Tables
from extender.core.fit.room import Room
from extender.core.fit.rules.devices import CLASS_PREFIX
from extender.core.fit.rules.resources import POD_SLOTS

KINDS = (DeviceClaim, DeviceSlice, DeviceClass)
_UNJUDGED = Resolved(unjudged=(Unjudged.DEVICE_CLAIMS,))
_ABOVE_ALL = 2**31


class DeviceClaims:
    def __init__(self, tables: Tables, pods: PodStore, room: Room, stale: set[Name]) -> None:
        self.users = Users(stale)
        self.class_users = Users(stale)
        self.catalogue = Catalogue(tables[DeviceClass], room)
        self._tables, self._pods = tables, pods
        self._stand_ins: dict[Name, Pod] = {}
        self._unsettled: set[Name] = set()
        """Claims whose stand-in may be out of date."""
        self._unallocated: set[Name] = set()
        self._by_pool: Multimap[Pool, Name] = Multimap()
        self._extended: Multimap[Name, str] = Multimap()
        """By pod, the claims that kube-scheduler has made for its extended resources."""
        self._request = lru_cache(256)(partial(resolve_request, self.catalogue))

    @property
    def has_work(self) -> bool:
        return bool(self._unsettled)

    @property
    def has_extended_claims(self) -> bool:
        return bool(self._extended)

    def stand_in_for(self, name: Name) -> Pod | None:
        return self._stand_ins.get(name)

    def follow(self, old: Record | None, new: Record | None) -> None:
        for record, times in ((old, -1), (new, 1)):
            if isinstance(record, DeviceClaim):
                self._count_claim(record, times)
            elif isinstance(record, DeviceSlice):
                self.catalogue.count_slice(record, times)
                self._recount(self._by_pool[record.driver, record.pool])
            elif isinstance(record, DeviceClass):
                self.catalogue.see_class_change()

    def see_pod_change(self, pod: Pod) -> None:
        names = [use.name for use in pod.uses if use.kind in ("device", "generated")]
        names += self._extended[pod.namespace, pod.name]
        self._unsettled.update((pod.namespace, name) for name in names)

    def refresh(self) -> None:
        if not self.catalogue.is_stale:
            return
        version = self.catalogue.version
        for pool in self.catalogue.refresh():
            self._recount(self._by_pool[pool])
        self._request.cache_clear()
        if version != self.catalogue.version:
            self.users.mark_stale(self._unallocated)
            self.class_users.mark_stale(self.class_users.claims())

    def take_stand_in_changes(self) -> Iterator[tuple[Pod | None, Pod | None]]:
        names, self._unsettled = sorted(self._unsettled), set()
        for name in names:
            old, new = self._stand_ins.pop(name, None), self._stand_in(name)
            if new is not None:
                self._stand_ins[name] = new
            if old != new:
                yield old, new

    def resolve(self, pod: Pod, use: Use) -> Iterator[Resolved]:
        if not self._tables.has_all(KINDS):
            ignores = (CLASS_PREFIX + use.name,) if use.kind == "class" else ()
            yield Resolved(ignores=ignores, unjudged=_UNJUDGED.unjudged)
        elif use.kind == "class":
            yield Resolved(ignores=(CLASS_PREFIX + use.name,))
            count = dict(pod.shape.requests).get(CLASS_PREFIX + use.name, 0)
            yield self._request((DeviceRequest(use.name, count=count),)) if count else Resolved()
        elif use.kind == "template":
            yield Resolved(
                obstacle=f"its ResourceClaim from template {use.name} is not created yet"
            )
        elif (claim := self._tables[DeviceClaim].get(pod.namespace, use.name)) is None:
            yield Resolved(obstacle=f"its ResourceClaim {use.name} does not exist")
        else:
            yield from self._resolve_claim(pod, use, claim)

    def _resolve_claim(self, pod: Pod, use: Use, claim: DeviceClaim) -> Iterator[Resolved]:
        if claim.terminating:
            yield Resolved(obstacle=f"its ResourceClaim {claim.name} is being deleted")
        if use.kind == "generated" and claim.owner != pod.uid:
            yield Resolved(obstacle=f"its ResourceClaim {claim.name} belongs to another pod")
        is_shared = len(self.users.of(pod.namespace, claim.name)) > 1
        if allocation := claim.allocation:
            if pod.node and not is_shared:
                yield Resolved(takes=self.catalogue.allocated(allocation.devices)[1])
            if allocation.nodes is not None:
                yield Resolved(reaches=(Reach("an allocated ResourceClaim", allocation.nodes),))
            return
        if claim.is_constrained or claim.problem:
            yield _UNJUDGED
        for each in map(self._request, claim.requests):
            if is_shared and each.takes:
                yield Resolved(shares=(f"{pod.namespace}/{claim.name}",))
            is_charged = not is_shared or (not pod.node and self.users.is_first(pod, claim.name))
            yield each if is_charged else replace(each, takes=(), may_take=())

    def _stand_in(self, name: Name) -> Pod | None:
        claim = self._tables[DeviceClaim].get(*name)
        if claim is None or claim.allocation is None:
            return None
        names = {claim.extended_for} if claim.extended_for else self.users.of(*name)
        found = (self._pods.get(claim.namespace, each) for each in names)
        users = [pod for pod in found if pod and not pod.ended]
        if claim.extended_for:  # The pod's own requests count them, even before it is bound.
            users = [pod for pod in users if pod.uid == claim.owner]
            if users:
                return None
        elif len(users) == 1 and users[0].node:
            return None
        node, amounts = self.catalogue.allocated(claim.allocation.devices)
        if not amounts:
            return None
        # The claim's controller frees the devices once the pods that it is reserved for are gone.
        staying = {pod.uid for pod in users if not pod.terminating}
        is_only_theirs = {pod.uid for pod in users if pod.node} == set(claim.reserved_for)
        can_go = users and is_only_theirs and claim.allocation.is_schedulers
        grace = max((pod.rare.grace for pod in users), default=0)
        queue = min((pod.tenant[1] for pod in users), default="")
        return Pod(
            *name,
            claim.uid,
            owner=STAND_IN,
            shape=Shape(resolved=Resolved(takes=amounts, ignores=(POD_SLOTS,))),
            priority=max(pod.priority for pod in users) if can_go else _ABOVE_ALL,
            node=node,
            gone_by=max((pod.gone_by for pod in users), default=0),
            rare=Rare(grace=grace, inherited=Inherited(queue) if queue else None),
            terminating=bool(claim.reserved_for) and staying.isdisjoint(claim.reserved_for),
        )

    def _count_claim(self, claim: DeviceClaim, times: int) -> None:
        name = (claim.namespace, claim.name)
        self._recount([name])
        self.catalogue.count_claim(claim, times)
        if claim.extended_for:
            self._extended.count((claim.namespace, claim.extended_for), claim.name, times)
        if claim.allocation is None:
            (self._unallocated.add if times > 0 else self._unallocated.remove)(name)
            return
        for pool in {(each.driver, each.pool) for each in claim.allocation.devices}:
            self._by_pool.count(pool, name, times)

    def _recount(self, claims: Collection[Name]) -> None:
        self.users.mark_stale(claims)
        self._unsettled.update(claims)
