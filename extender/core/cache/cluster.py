"""The cache: what the watches have shown, and what we assume ahead of them.

Every change reaches the handler before the method that made it returns.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeAlias, TypeVar, cast

from msgspec.structs import replace

from extender.core.api.events import Observed
from extender.core.api.naming import gang_keys, split_key
from extender.core.api.records import (
    GROUP_DIALECTS,
    LONGEST_WAIT,
    Budget,
    DeviceClaim,
    DeviceClass,
    Dialect,
    GangQueue,
    Group,
    Job,
    Node,
    Pod,
    PriorityClass,
    QueueSource,
    Record,
    Ref,
    ResourceQuota,
    Shape,
    VolumeClaim,
)
from extender.core.api.settings import Lookup, Settings
from extender.core.cache.assumed import AssumedPods
from extender.core.cache.claims.resolver import Resolver, as_written
from extender.core.cache.membership import GANG_INDEX, KIN_INDEX, kin_keys, members, native_key
from extender.core.cache.store import PodStore
from extender.core.cache.tables import Table, Tables
from extender.core.fit.room import Room, footprint
from extender.core.fit.rules.devices import CLASS_PREFIX
from extender.core.tenancy.books import Books, have_other_terms

R = TypeVar("R", bound=Record)

Handler: TypeAlias = Callable[[Record | None, Record | None], None]
"""Gets one object before and after. With both, a pod's UID is the same."""


class Cluster:
    def __init__(self, settings: Settings, records: Iterable[Record], assumed: AssumedPods) -> None:
        by_gang = {GANG_INDEX: gang_keys} if settings.lookup is Lookup.INDEX else {}
        self.pods = PodStore({**by_gang, KIN_INDEX: kin_keys})
        self.room = Room(self._pods_in, lambda resource: self._resolver.stock(resource))
        self.assumed = AssumedPods()
        self._tables = Tables(self.room)
        self._resolver: Resolver = Resolver(self._tables, self.pods, self.room, settings)
        self._sources = {QueueSource.GANG_QUEUE, *settings.queues_from}
        self.books = Books(self.room, self._queues)
        self._changed: Handler = lambda _old, _new: None
        self.observe(Observed(put=list(records)), 0.0)
        self.assumed = assumed

    def subscribe(self, handler: Handler) -> None:
        self._changed = handler

    # Reading.

    @property
    def unbound(self) -> Collection[Pod]:
        return self.pods.unbound.values()

    @property
    def unbound_with_relations(self) -> Collection[Pod]:
        return self.pods.unbound_with_relations.values()

    def gangs(self) -> Iterable[str]:
        """Those that some pod names."""
        index = self.pods.indexes.get(GANG_INDEX)
        return {key for pod in self.pods for key in gang_keys(pod)} if index is None else index

    def pods_of(self, key: str) -> Collection[Pod]:
        """Every pod that names the gang, in no particular order."""
        return members(self.pods, key)

    def nodes_of(self, key: str) -> list[str]:
        """Where the gang's members are placed, in no particular order."""
        return [pod.node for pod in self.pods_of(key) if pod.node and pod.placed]

    def groups(self, key: str) -> list[Group]:
        namespace, name = split_key(key)
        groups = self._tables[Group].by_name(namespace)
        return [groups[each, name] for each in GROUP_DIALECTS if (each, name) in groups]

    def budgets(self, namespace: str) -> Collection[Budget]:
        return self._tables[Budget].in_namespace(namespace)

    def budgets_over(self, pod: Pod) -> list[Budget]:
        return self._tables.budgets.over(pod)

    def groups_in(self, namespace: str, dialect: Dialect) -> list[Group]:
        return [
            each for each in self._tables[Group].in_namespace(namespace) if each.dialect is dialect
        ]

    def quotas(self, namespace: str) -> Collection[ResourceQuota]:
        return self._tables[ResourceQuota].in_namespace(namespace)

    def latest_queue(self, queue: GangQueue) -> GangQueue:
        """The tree is not made anew for a change of status."""
        return self._tables[GangQueue].get(*queue.address) or queue

    def priority_class(self, name: str) -> PriorityClass | None:
        return self._tables[PriorityClass].get("", name)

    def job_of(self, pod: Pod) -> Job | None:
        owner = pod.owner
        job = self._tables[Job].get(pod.namespace, owner.name) if owner else None
        return job if job and owner and job.uid == owner.uid and not job.problem else None

    def members_of(self, job: Job) -> Collection[Pod]:
        """Its pods that are in a gang."""
        return self.pods.indexes[KIN_INDEX].get(job.uid)

    def native_gang_of(self, pod: Pod) -> Collection[Pod]:
        return self.pods.indexes[KIN_INDEX].get(native_key(pod))

    def has_all(self, kind: type[Record]) -> bool:
        return self._tables.has_all([kind])

    def volume_claim(self, namespace: str, name: str) -> VolumeClaim | None:
        return self._tables[VolumeClaim].get(namespace, name)

    def device_claim(self, namespace: str, name: str) -> DeviceClaim | None:
        return self._tables[DeviceClaim].get(namespace, name)

    def users_of(self, claim: DeviceClaim) -> list[Pod]:
        return self._resolver.users_of(claim)

    def may_miscount_attachments(self, pods: list[Pod]) -> bool:
        return self._resolver.may_miscount_attachments(pods)

    def nodes_judged_for(self, shape: Shape) -> frozenset[str]:
        """Of a shape that is unjudged: where it is not."""
        kinds = shape.resolved.unsure_of if shape.resolved else ()
        unsure = self._resolver.nodes_unsure_of(kinds)
        return frozenset(self.room.nodes.names).difference(unsure) if kinds else frozenset()

    def stand_ins_of(self, pods: Collection[Pod]) -> list[Pod]:
        names = sorted({(pod.namespace, use.name) for pod in pods for use in pod.uses})
        return [each for name in names if (each := self._resolver.stand_in_for(*name))]

    def users_behind(self, stand_in: Pod) -> list[Pod]:
        """The placed pods of its claim."""
        claim = self.device_claim(stand_in.namespace, stand_in.name)
        return [each for each in self.users_of(claim) if each.placed] if claim else []

    def find(self, wanted: Pod | Ref) -> Pod | None:
        pod = self.pods.get(wanted.namespace, wanted.name)
        return pod if pod is not None and pod.uid == wanted.uid else None

    def latest(self, pod: Pod) -> Pod:
        return self.find(pod) or pod

    def is_current(self, record: Record) -> bool:
        """Whether observing the record would change nothing."""
        if not isinstance(record, Pod):
            return self._tables[type(record)].get(*record.address) == record
        old = None if record.uid in self.assumed else self.pods.get(record.namespace, record.name)
        return old is not None and _is_same(old, record)

    def records(self, kind: type[R]) -> list[R]:
        """What the watch of one kind has shown."""
        if kind is not Pod:
            return self._tables[kind].everything()
        pods, unconfirmed = self.pods.everything(), self.assumed.unconfirmed
        return cast(list[R], [p for p in pods if p.uid not in unconfirmed] if unconfirmed else pods)

    def count(self, kind: type[Record]) -> int:
        return len(self.pods if kind is Pod else self._tables[kind])

    def objects(self) -> list[Record]:
        """All but the pods."""
        return self._tables.everything()

    def everything(self) -> list[Record]:
        return [*self._tables.everything(), *map(as_written, self.pods)]

    # The watches.

    def observe(self, event: Observed, now: float) -> None:
        """Pods come last, since they are booked by node row."""
        gone = self._take_objects(event.gone, are_gone=True) if event.gone else ()
        put = self._take_objects(event.put, are_gone=False)
        if len(gone) < len(event.gone) or len(put) < len(event.put):
            self._resolver.refresh()
        for pod in gone:
            if known := self.find(pod):
                self._delete_pod(known, now)
        for pod in put:
            self._observe_pod(pod, now)
        self._resolve_again()

    # Ahead of the watches.

    def trust(self, pod: Pod, now: float) -> None:
        """Take a call's word on its pod, unless the cache knows better."""
        old = self.pods.get(pod.namespace, pod.name)
        if pod.uid in self.assumed.deleted or (old and old.version > pod.version > 0):
            return
        is_known = old is not None and old.uid == pod.uid
        self.assumed.see_in_call(pod, is_known, now)
        if old is not None and is_known:
            may_change = (old.pending or old.gated) and not old.terminating
            if not may_change or _is_same(old, pod):
                return
        elif old is not None:
            self._delete_pod(old, now)
        self.assumed.take_from_call(pod)
        self._put_pod(pod)

    def assume_bound(self, pod: Pod, node: str, now: float) -> None:
        self.assumed.bind(pod)
        waited = min(max(int(now) - pod.created, 0), LONGEST_WAIT)
        self._put_pod(_bound(self.latest(pod), node, waited))

    def undo_binding(self, pod: Pod) -> bool:
        """False if the watch has shown the pod bound meanwhile."""
        if pod.uid not in self.assumed.bound:
            return False
        self.assumed.unbind(pod)
        self._put_pod(replace(self.latest(pod), node="", waited=0))
        return True

    def assume_evicted(self, pod: Pod) -> None:
        self.assumed.evict(pod)
        self._put_pod(replace(self.latest(pod), terminating=True))

    def undo_evictions(self, uids: Collection[str]) -> set[str]:
        """Those of the pods that the watch has not shown terminating meanwhile."""
        spared = [pod for each in self.assumed.spare(uids) if (pod := self.find(each))]
        for pod in spared:
            self._put_pod(replace(pod, terminating=False))
        return {pod.uid for pod in spared}

    def expire(self, now: float) -> None:
        for each in self.assumed.expire(now):
            if pod := self.find(each):
                self._remove_pod(pod)

    def _take_objects(self, records: Iterable[Record], are_gone: bool) -> list[Pod]:
        """The pods among them are left for later."""
        pods = []
        for record in records:
            if isinstance(record, Pod):
                pods.append(record)
            else:
                self._replace(self._tables[type(record)], record, None if are_gone else record)
        return pods

    def _replace(self, table: Table[Any], record: Any, new: Record | None) -> None:
        old = table.get(*record.address)
        if old != new:
            if new is None:
                table.delete(old)
            else:
                table.put(new)
            self._resolver.follow(old, new)
            self._keep_books(old, new)
            self._changed(old, new)

    def _keep_books(self, old: Record | None, new: Record | None) -> None:
        books, record = self.books, old or new
        if isinstance(record, GangQueue):
            if record.source in self._sources and have_other_terms(old, new):
                books.outdate(more_queues=(old is None) - (new is None))
        elif isinstance(record, DeviceClass):
            books.outdate()
        elif isinstance(record, Node) and books.are_kept:
            for node, times in ((old, -1), (new, 1)):
                for pod in self.room.pods_on(record.name).values():
                    books.book(pod, cast(Node | None, node), times)

    def _queues(self) -> tuple[list[GangQueue], dict[str, str]]:
        queues, classes = (
            self._tables[GangQueue].everything(),
            self._tables[DeviceClass].everything(),
        )
        aliases = {
            CLASS_PREFIX + c.name: c.extended_resource for c in classes if c.extended_resource
        }
        return [each for each in queues if each.source in self._sources], aliases

    def _observe_pod(self, pod: Pod, now: float) -> None:
        """Take the watch's word, except for what it has yet to learn from us."""
        assumed, old = self.assumed, self.pods.get(pod.namespace, pod.name)
        if old is not None:
            if old.uid == pod.uid:
                assumed.confirm(pod)
            if old.uid in assumed.newer and old.version > pod.version > 0:
                return
            if old.uid != pod.uid:
                self._delete_pod(old, now)
        if pod.uid in assumed:
            assumed.catch_up(pod)
            if old is not None and pod.uid in assumed.bound:
                pod = _bound(pod, old.node, old.waited)
            if pod.uid in assumed.evicted:
                pod = replace(pod, terminating=True)
        self._put_pod(pod)

    def _put_pod(self, pod: Pod) -> None:
        resolver = self._resolver
        if resolver.is_idle and not (pod.uses or pod.shape.relations):  # As in most clusters.
            self._store(pod)
            return
        pod = resolver.in_its_jobs_gang(pod)
        resolver.follow_pod(self.pods.get(pod.namespace, pod.name), pod)
        self._store(resolver.resolve(pod))
        self._resolve_again()

    def _store(self, pod: Pod) -> None:
        old = self.pods.put(pod)
        self._book(old, pod)
        self._changed(old, pod)

    def _book(self, old: Pod | None, new: Pod | None) -> None:
        self.room.update(old, new)
        if self.books.are_kept and footprint(old) != footprint(new):
            for pod, times in ((old, -1), (new, 1)):
                if pod is not None and pod.takes_room:
                    self.books.book(pod, self.room.nodes.get(pod.node), times)

    def _resolve_again(self) -> None:
        """Those that share a claim with a pod that has changed, or whose claim has."""
        if not self._resolver.has_work:
            return
        for pod in self._resolver.take_stale_pods():
            if (resolved := self._resolver.resolve(pod)) is not pod:
                self._store(resolved)
        for old, new in self._resolver.take_stand_in_changes():
            self._book(old, new)
            self._changed(old, new)

    def _pods_in(self, namespace: str | None) -> Iterable[Pod]:
        return self.pods if namespace is None else self.pods.in_namespace(namespace)

    def _delete_pod(self, pod: Pod, now: float) -> None:
        self.assumed.see_deleted(pod, now)
        self._remove_pod(pod)

    def _remove_pod(self, pod: Pod) -> None:
        self.pods.delete(pod.namespace, pod.name)
        self._book(pod, None)
        self.assumed.forget(pod)
        if self._resolver.is_idle:
            self._changed(pod, None)
            return
        self._resolver.follow_pod(pod, None)
        self._changed(pod, None)
        self._resolve_again()


def _is_same(stored: Pod, written: Pod) -> bool:
    return stored == written or replace(as_written(stored), version=written.version) == written


def _bound(pod: Pod, node: str, waited: int) -> Pod:
    return replace(pod, node=node, nominated="", refusal=None, waited=waited)
