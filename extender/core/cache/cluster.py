"""The cache: what the watches have shown, and what we know that they have not shown yet."""

from collections.abc import Collection, Iterator
from math import inf
from typing import NamedTuple, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Budget, Dialect, Group, Node, Pod, Record
from extender.core.api.settings import Lookup
from extender.core.cache.membership import GANG_INDEX, members
from extender.core.cache.store import PodStore
from extender.core.fit.room import Room
from extender.core.gangs.members import GROUP_DIALECTS

R = TypeVar("R", Pod, Node, Group, Budget)

MAX_LAG = 60.0
"""How far the watch and kube-scheduler's calls are expected to be apart, in seconds."""


class Change(NamedTuple):
    """One pod before and after: with both, the UID is the same."""

    old: Pod | None
    new: Pod | None


class Foresight(Struct, omit_defaults=True):
    """Where the store is ahead of the watch. All by pod UID."""

    guests: dict[str, tuple[str, str, float]] = {}
    """Known only from a call: namespace, name and when to stop believing it, oldest first."""
    spoken_for: set[str] = set()
    """As a call showed it, which is newer than the watch has."""
    departed: dict[str, float] = {}
    """Deleted while pending, so a late call must not bring it back; oldest first."""
    released: set[str] = set()
    evicted: dict[str, tuple[str, str]] = {}


class Cluster:
    def __init__(self, lookup: Lookup, ahead: Foresight) -> None:
        self.pods = PodStore({GANG_INDEX: gang_keys} if lookup is Lookup.INDEX else None)
        self.room = Room()
        self._ahead = ahead
        self._groups: dict[tuple[Dialect, str], Group] = {}
        self._budgets: dict[str, dict[str, Budget]] = {}

    def members(self, key: str) -> Collection[Pod]:
        return members(self.pods, key)

    def nodes_of(self, key: str) -> list[str]:
        """Where the gang's members are placed, in no particular order."""
        return [pod.node for pod in self.members(key) if pod.node and pod.placed]

    def groups(self, key: str) -> list[Group]:
        found = (self._groups.get((dialect, key)) for dialect in GROUP_DIALECTS)
        return [group for group in found if group is not None]

    def budgets(self, namespace: str) -> Collection[Budget]:
        return self._budgets.get(namespace, {}).values()

    def find(self, namespace: str, name: str, uid: str) -> Pod | None:
        pod = self.pods.get(namespace, name)
        return pod if pod is not None and pod.uid == uid else None

    def latest(self, pod: Pod) -> Pod:
        return self.find(pod.namespace, pod.name, pod.uid) or pod

    def stored(self, record: Record) -> Record | None:
        """The record that this one would replace."""
        if isinstance(record, Pod):
            return self.pods.get(record.namespace, record.name)
        if isinstance(record, Node):
            return self.room.nodes.get(record.name)
        if isinstance(record, Group):
            return self._groups.get((record.dialect, gang_key(record.namespace, record.name)))
        return self._budgets.get(record.namespace, {}).get(record.name)

    def is_current(self, record: Record) -> bool:
        """Whether observing the record would change nothing."""
        if not isinstance(record, Pod):
            return self.stored(record) == record
        ahead, uid = self._ahead, record.uid
        if uid in ahead.spoken_for or uid in ahead.released or uid in ahead.evicted:
            return False
        old = self.pods.get(record.namespace, record.name)
        return old is not None and replace(old, version=record.version) == record

    def records(self, kind: type[R]) -> list[R]:
        """What the watch of one kind has shown."""
        if kind is Pod:
            pods, guests = self.pods.everything(), self._ahead.guests
            return cast(list[R], [pod for pod in pods if pod.uid not in guests] if guests else pods)
        budgets = (budget for named in self._budgets.values() for budget in named.values())
        others = {Node: self.room.nodes.records, Group: self._groups.values(), Budget: budgets}
        return cast(list[R], list(others[kind]))

    def count(self, kind: type[R]) -> int:
        return len(self.pods) if kind is Pod else len(self.records(kind))

    def everything(self) -> list[Record]:
        return [*self.records(Node), *self.records(Group), *self.records(Budget), *self.pods]

    def load(self, record: Record) -> None:
        """Store the record as it is."""
        if isinstance(record, Pod):
            self._put_pod(record)
        elif isinstance(record, Node):
            self.room.put_node(record)
        elif isinstance(record, Group):
            self._groups[record.dialect, gang_key(record.namespace, record.name)] = record
        else:
            self._budgets.setdefault(record.namespace, {})[record.name] = record

    def unload(self, record: Node | Group | Budget) -> None:
        if isinstance(record, Node):
            self.room.remove_node(record.name)
        elif isinstance(record, Group):
            self._groups.pop((record.dialect, gang_key(record.namespace, record.name)), None)
        elif record.name in (budgets := self._budgets.get(record.namespace, {})):
            del budgets[record.name]
            if not budgets:
                del self._budgets[record.namespace]

    def observe(self, pod: Pod, now: float) -> list[Change]:
        """Take the watch's word, except for what it has yet to learn from us."""
        ahead, old = self._ahead, self.pods.get(pod.namespace, pod.name)
        if old is not None and old.uid == pod.uid:
            ahead.guests.pop(pod.uid, None)
        if old is not None and old.uid in ahead.spoken_for and old.version > pod.version > 0:
            return []
        if old is not None and old.uid != pod.uid:
            return self.forget(old, now) + self.observe(pod, now)
        ahead.spoken_for.discard(pod.uid)
        if pod.node:
            ahead.released.discard(pod.uid)
        elif old is not None and pod.uid in ahead.released:
            pod = _bound(pod, old.node)
        if pod.terminating:
            ahead.evicted.pop(pod.uid, None)
        elif pod.uid in ahead.evicted:
            pod = replace(pod, terminating=True)
        return [self._put_pod(pod)]

    def trust(self, pod: Pod, now: float) -> list[Change]:
        """Take a call's word on its pod, unless the cache knows better."""
        old = self.pods.get(pod.namespace, pod.name)
        if pod.uid in self._ahead.departed or (old and old.version > pod.version > 0):
            return []
        is_known = old is not None and old.uid == pod.uid
        if self._ahead.guests.pop(pod.uid, None) or not is_known:
            self._ahead.guests[pod.uid] = (pod.namespace, pod.name, now + MAX_LAG)
        if old is not None and is_known:
            may_change = (old.pending or old.gated) and not old.terminating
            if not may_change or replace(old, version=pod.version) == pod:
                return []
        self._ahead.spoken_for.add(pod.uid)
        return [*(self.forget(old, now) if old and not is_known else ()), self._put_pod(pod)]

    def forget(self, pod: Pod, now: float) -> list[Change]:
        old = self.find(pod.namespace, pod.name, pod.uid)
        if old is None:
            return []
        if not old.node or old.uid in self._ahead.released:
            self._ahead.departed[old.uid] = now + MAX_LAG
        return [self._remove_pod(old)]

    def release(self, pod: Pod, node: str) -> Change:
        """Count the pod as bound from now on."""
        self._ahead.released.add(pod.uid)
        return self._put_pod(_bound(self.latest(pod), node))

    def unrelease(self, pod: Pod) -> list[Change]:
        """Its binding has failed, unless the watch has shown otherwise."""
        if pod.uid not in self._ahead.released:
            return []
        self._ahead.released.remove(pod.uid)
        return [self._put_pod(replace(self.latest(pod), node=""))]

    def evict(self, pod: Pod) -> Change:
        """Count the pod as terminating from now on."""
        self._ahead.evicted[pod.uid] = (pod.namespace, pod.name)
        return self._put_pod(replace(self.latest(pod), terminating=True))

    def spare(self, uids: Collection[str] | None = None) -> Iterator[Change]:
        """These evictions, or all that the watch has not shown, did not happen."""
        for uid in list(self._ahead.evicted) if uids is None else uids:
            address = self._ahead.evicted.pop(uid, None)
            if address and (pod := self.find(*address, uid)):
                yield self._put_pod(replace(pod, terminating=False))

    def expire(self, now: float) -> Iterator[Change]:
        """Drop the guests that the watch never confirmed."""
        guests, departed = self._ahead.guests, self._ahead.departed
        while departed and departed[oldest := next(iter(departed))] <= now:
            del departed[oldest]
        while guests and guests[oldest := next(iter(guests))][2] <= now:
            namespace, name, _ = guests.pop(oldest)
            if pod := self.find(namespace, name, oldest):
                yield self._remove_pod(pod)

    def next_expiry(self) -> float:
        for _, _, until in self._ahead.guests.values():
            return until
        for until in self._ahead.departed.values():
            return until + MAX_LAG  # There is no hurry with these, and one late sweep takes many.
        return inf

    def _put_pod(self, pod: Pod) -> Change:
        old = self.pods.put(pod)
        self.room.update(old, pod)
        return Change(old, pod)

    def _remove_pod(self, pod: Pod) -> Change:
        self.pods.delete(pod.namespace, pod.name)
        self.room.update(pod, None)
        self._ahead.guests.pop(pod.uid, None)
        self._ahead.spoken_for.discard(pod.uid)
        self._ahead.evicted.pop(pod.uid, None)
        self._ahead.released.discard(pod.uid)
        return Change(pod, None)


def _bound(pod: Pod, node: str) -> Pod:
    return replace(pod, node=node, nominated="", refusal=None)
