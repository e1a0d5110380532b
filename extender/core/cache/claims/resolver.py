"""Resolving a pod: adding to its shape what follows from other objects.

The result depends only on what the cache holds, so a snapshot stores pods as they were written.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from extender.core.api.records import (
    DeviceClaim,
    Dialect,
    Membership,
    Namespace,
    Pod,
    PodTerm,
    Reach,
    Readable,
    Record,
    Resolved,
    Shape,
    Unjudged,
)
from extender.core.api.settings import Profile, Settings
from extender.core.cache.claims import devices, volumes
from extender.core.cache.claims.devices import DeviceClaims
from extender.core.cache.claims.users import Name, Users
from extender.core.cache.claims.volumes import VolumeClaims
from extender.core.cache.inheritance import Inheritance, with_inherited
from extender.core.cache.store import PodStore
from extender.core.cache.tables import Tables
from extender.core.fit.room import Room
from extender.core.fit.rules import is_device
from extender.core.fit.rules.devices import OFFERED
from extender.core.fit.stock import Pools
from extender.core.fit.surplus import AMOUNTS_OF

_VOLUME_USES = ("volume", "ephemeral")


class Resolver:
    def __init__(self, tables: Tables, pods: PodStore, room: Room, settings: Settings):
        self._tables, self._pods, self._room = tables, pods, room
        self._profiles = {each.scheduler_name: each for each in settings.profiles}
        self._job_schedulers = settings.scheduler_names if settings.gang_jobs else ()
        self._inheritance = Inheritance(tables, pods, settings)
        self._stale: set[Name] = set()
        self._volumes = VolumeClaims(tables, self._stale)
        self._devices = DeviceClaims(tables, pods, room, self._stale)
        self.is_idle = not (self._profiles or self._job_schedulers)
        """It has met no claim and nothing to inherit, and no setting gives it work."""

    @property
    def has_work(self) -> bool:
        return bool(self._stale) or self._devices.has_work

    def stock(self, resource: str) -> Pools | None:
        if resource.startswith(OFFERED):
            return self._devices.catalogue.offered(resource.removeprefix(OFFERED))
        if resource.startswith(AMOUNTS_OF):
            return self._devices.catalogue.surplus(resource.removeprefix(AMOUNTS_OF))
        return self._volumes.stock(resource, self._room.nodes)

    def users_of(self, claim: DeviceClaim) -> list[Pod]:
        names = self._devices.users.of(claim.namespace, claim.name)
        return [pod for name in names if (pod := self._pods.get(claim.namespace, name))]

    def may_miscount_attachments(self, pods: Sequence[Pod]) -> bool:
        claims = {(pod.namespace, use.name) for pod in pods for use in pod.uses}
        return self._volumes.may_miscount_attachments(claims, self._room.nodes)

    def nodes_unsure_of(self, kinds: Sequence[str]) -> list[str]:
        return self._devices.catalogue.nodes_unsure_of(kinds)

    def stand_in_for(self, namespace: str, claim: str) -> Pod | None:
        return self._devices.stand_in_for((namespace, claim))

    def follow(self, old: Record | None, new: Record | None) -> None:
        """An object other than a pod has changed."""
        self._devices.follow(old, new)
        self._inheritance.follow(old, new)
        self.is_idle &= self._inheritance.is_idle and not isinstance(new, DeviceClaim)
        if self._volumes.follow(old, new):
            self._room.see_change()
        record = old or new
        if isinstance(record, Namespace):
            assert new is None or isinstance(new, Namespace)
            self._room.neighbours.follow_namespace(record.name, new)
            self._room.see_change()
        elif isinstance(record, Readable) and self._completes_a_family(record):
            pods = (pod for pod in self._pods if pod.uses or pod.shape.relations)
            self._stale.update((pod.namespace, pod.name) for pod in pods)

    def follow_pod(self, old: Pod | None, new: Pod | None) -> None:
        """Before the new one is resolved."""
        if not ((old and old.uses) or (new and new.uses) or self._devices.has_extended_claims):
            return
        self.is_idle = False
        before, after = (pod.uses if pod and not pod.ended else () for pod in (old, new))
        is_same = old and new and (old.node, old.memberships) == (new.node, new.memberships)
        if before != after or not is_same:
            for pod, uses, times in ((old, before, -1), (new, after, 1)):
                for users, claim in {(self._users(use.kind), use.name) for use in uses}:
                    if pod is not None and users is not None:
                        users.count(pod, claim, times)
        for pod in (old, new):
            if pod is not None:
                self._devices.see_pod_change(pod)

    def refresh(self) -> None:
        """After objects have changed, and before any pod is resolved."""
        self._devices.refresh()
        if not self._inheritance.is_idle:
            self._stale.update((pod.namespace, pod.name) for pod in self._inheritance.take_heirs())

    def take_stale_pods(self) -> Iterator[Pod]:
        """One by one, since they may be most of the cluster, and each is about to be replaced."""
        names = sorted(self._stale, reverse=True)
        self._stale.clear()
        while names:
            if pod := self._pods.get(*names.pop()):
                yield pod

    def take_stand_in_changes(self) -> Iterator[tuple[Pod | None, Pod | None]]:
        return self._devices.take_stand_in_changes()

    def in_its_jobs_gang(self, pod: Pod) -> Pod:
        """With `--gang-jobs`."""
        if pod.scheduler not in self._job_schedulers or pod.memberships or pod.native_gang:
            return pod
        if pod.owner is None or pod.owner.kind != "Job":
            return pod
        return replace(pod, memberships=_in_job(pod.owner.name))

    def resolve(self, pod: Pod) -> Pod:
        if not self._inheritance.is_idle:
            pod = self._inheritance.resolve(pod)
        if not (pod.uses or self._profiles or pod.shape.relations or pod.shape.resolved):
            return pod
        parts = () if pod.ended else tuple(self._parts(pod))
        if pod.node:  # Only what it takes still matters, and so like pods share one shape.
            parts = tuple(Resolved(each.takes, each.ignores) for each in parts)
        shape = _resolved(pod.shape.as_written, parts)
        return pod if shape == pod.shape else replace(pod, shape=shape)

    def _parts(self, pod: Pod) -> Iterator[Resolved]:
        for use in dict.fromkeys(pod.uses):
            claims = self._volumes if use.kind in _VOLUME_USES else self._devices
            yield from claims.resolve(pod, use)
        if pod.node:
            return
        if profile := self._profiles.get(pod.scheduler):
            yield _under(profile, pod.shape.as_written)
        if (relations := pod.shape.relations) and not self._tables.has_all([Namespace]):
            if _needs_namespaces(relations.affinity):
                yield Resolved(unjudged=(Unjudged.POD_AFFINITY,))
            if _needs_namespaces(relations.anti_affinity):
                yield Resolved(unjudged=(Unjudged.POD_ANTI_AFFINITY,))

    def _completes_a_family(self, mark: Readable) -> bool:
        """Whether it is all that some constraint needs in order to be judged."""
        for family in (volumes.KINDS, devices.KINDS, (Namespace,)):
            others = [kind for kind in family if kind.__name__ != mark.kind]
            if len(others) < len(family):
                return self._tables.has_all(others)
        return False

    def _users(self, kind: str) -> Users | None:
        if kind in _VOLUME_USES:
            return self._volumes.users
        if kind == "class":
            return self._devices.class_users
        return None if kind == "template" else self._devices.users


@lru_cache(256)
def _in_job(name: str) -> tuple[Membership, ...]:
    return (Membership(Dialect.JOB, name),)


def as_written(pod: Pod) -> Pod:
    if pod.rare.inherited:
        pod = with_inherited(pod, None)
    if pod.memberships and pod.memberships[0].dialect is Dialect.JOB:
        pod = replace(pod, memberships=())
    return replace(pod, shape=pod.shape.as_written) if pod.shape.resolved else pod


def _needs_namespaces(terms: Sequence[PodTerm]) -> bool:
    return any(term.selector.namespace_labels for term in terms)


@lru_cache(256)
def _under(profile: Profile, shape: Shape) -> Resolved:
    ignores = tuple(
        name
        for name, _ in shape.requests
        if is_device(name)
        and (name in profile.ignored_resources or name.partition("/")[0] in profile.ignored_groups)
    )
    added = profile.added_affinity
    reaches = () if added is None else (Reach("its scheduler's addedAffinity", added),)
    return Resolved(ignores=ignores, reaches=reaches)


@lru_cache(1024)
def _resolved(shape: Shape, parts: tuple[Resolved, ...]) -> Shape:
    takes, may_take = Counter[str](), Counter[str]()
    for each in parts:
        takes.update(dict(each.takes))
        may_take.update(dict(each.may_take))
    is_partial = not shape.unjudged and all(each.unsure_of for each in parts if each.unjudged)
    whole = Resolved(
        tuple(sorted(takes.items())),
        tuple(sorted({name for each in parts for name in each.ignores})),
        tuple(dict.fromkeys(reach for each in parts for reach in each.reaches)),
        tuple(dict.fromkeys(kinds for each in parts for kinds in each.devices)),
        tuple(sorted({claim for each in parts for claim in each.shares})),
        next((each.obstacle for each in parts if each.obstacle), ""),
        tuple(sorted({kind for each in parts for kind in each.unjudged})),
        any(each.is_provisioning for each in parts),
        tuple(sorted({kind for each in parts for kind in each.unsure_of})) if is_partial else (),
        tuple(sorted(may_take.items())),
    )
    return shape if whole == Resolved() else replace(shape, resolved=whole)
