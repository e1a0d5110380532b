"""The queues as a tree, and the one to which a pod belongs.

A queue with a fault keeps its limits and its pods' protection, and those may not reclaim. One that
has no place in the tree stands at the top, so that it harms no other.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np

from extender.core.api.records import (
    Finding,
    GangQueue,
    Labels,
    Pod,
    Pool,
    QueueSource,
    Tenant,
    queue_key,
)
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.presence import Pods
from extender.core.fit.rules import is_device
from extender.core.tenancy.accounts import Account
from extender.words import amount

Path: TypeAlias = tuple[str, ...]
"""A queue's key after those of its ancestors. It is empty for a pod in no queue."""

ANY_NAMESPACE = "*"
MAX_DEPTH = 16
_VOLCANO_DEFAULT = queue_key(QueueSource.VOLCANO, "default")


class Branch:
    """One queue, with all that is below it."""

    def __init__(self, tree: "Tree", record: GangQueue, aliases: Mapping[str, str]) -> None:
        self._tree = tree
        self.record, self.key = record, record.key
        whole = Pool("", (), record.guarantee, record.limit)
        self.accounts = [Account(each, aliases) for each in (whole, *record.pools)]
        self.whole, *self.pools = self.accounts
        self.fault = _fault_in_terms(self)
        self.lineage: tuple[Branch, ...] = ()
        """From the top down to itself."""
        self.path: Path = ()
        self.children: list[Branch] = []
        self.priorities: dict[int, int] = {}
        """Of its own pods that take room."""

    @property
    def parent(self) -> "Branch | None":
        return self.lineage[-2] if len(self.lineage) > 1 else None

    @cached_property
    def is_leaf(self) -> bool:
        return all(each.fault for each in self.children)

    @cached_property
    def limited(self) -> list[tuple["Branch", Account]]:
        """Every account whose limit holds for its pods."""
        return [(each, one) for each in self.lineage for one in each.accounts if one.limit]

    @cached_property
    def min_runtime(self) -> int:
        return max((each.record.min_runtime for each in self.lineage), default=0)

    @cached_property
    def deserved(self) -> dict[str, int]:
        """Its guarantee or, for a resource that this leaves out, its pools' or its children's."""
        pools, children = Counter[str](), Counter[str]()
        for account in self.pools:
            pools.update(account.guarantee)
        for child in self.children:
            children.update({} if child.fault else child.deserved)
        return {**children, **pools, **self.whole.guarantee}

    @property
    def governed(self) -> frozenset[str]:
        return self._tree.named

    def guarantor(self, resource: str, node_labels: Labels) -> Account | None:
        """The account whose guarantee holds on a node: a pool's comes before the queue's own."""
        accounts = (*self.pools, self.whole)
        return next(
            (a for a in accounts if resource in a.guarantee and a.covers(node_labels)), None
        )

    def includes(self, pod: Pod) -> bool:
        return self.key in self._tree.of(pod).path

    def among(self, pods: Pods) -> Mask:
        return np.array([self.key in each.path for each in self._tree.branches])[
            self._tree.numbers(pods)
        ]

    def walk(self) -> Iterator["Branch"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def hang_under(self, parent: "Branch | None") -> None:
        self.lineage = (*parent.lineage, self) if parent else (self,)
        self.path = (*parent.path, self.key) if parent else (self.key,)
        if parent:
            parent.children.append(self)

    def count(self, priority: int, pods: int) -> None:
        self.priorities[priority] = self.priorities.get(priority, 0) + pods
        if not self.priorities[priority]:
            del self.priorities[priority]

    def see_fault(self, reason: str, message: str) -> None:
        self.fault = Finding(reason, message)


class Tree:
    def __init__(self, records: Iterable[GangQueue] = (), aliases: Mapping[str, str] = {}) -> None:
        self.nowhere = Branch(self, GangQueue(""), {})
        """Has the pods that are in no queue."""
        in_order = sorted(records, key=lambda each: each.key)
        self._by_key = {each.key: Branch(self, each, aliases) for each in in_order}
        for branch in self._by_key.values():
            self._hang(branch)
        self.tops = [each for each in self if len(each.path) == 1]
        self._guarantee_no_devices()
        self.branches = [self.nowhere, *self]
        self._numbers = {each: number for number, each in enumerate(self.branches)}
        self._listing: dict[str, list[Branch]] = {}
        for branch in sorted(self, key=_claim_to_a_namespace):
            for namespace in branch.record.namespaces:
                self._listing.setdefault(namespace, []).append(branch)
        self.of_tenant = lru_cache(2**14)(self._of_tenant)

    def __iter__(self) -> Iterator[Branch]:
        return iter(self._by_key.values())

    def __len__(self) -> int:
        return len(self._by_key)

    @cached_property
    def named(self) -> frozenset[str]:
        """The resources that some queue guarantees or limits."""
        accounts = (account for branch in self for account in branch.accounts)
        return frozenset(name for each in accounts for name in (*each.guarantee, *each.limit))

    @cached_property
    def guaranteed(self) -> dict[tuple[tuple[str, str], ...], Counter[str]]:
        """The sum of the guarantees, on all nodes and by each pool's selector."""
        sums: dict[tuple[tuple[str, str], ...], Counter[str]] = {(): Counter()}
        for top in (each for each in self.tops if not each.fault):
            sums[()].update(top.deserved)
        for branch in self:
            above = {each.selector for one in branch.lineage[:-1] for each in one.pools}
            for pool in () if branch.fault else branch.pools:
                if pool.selector and pool.selector not in above:
                    sums.setdefault(pool.selector, Counter()).update(pool.guarantee)
        return sums

    def get(self, key: str) -> Branch | None:
        return self._by_key.get(key) if key else self.nowhere

    def at(self, path: Path) -> Branch:
        """A path may be older than the tree."""
        return self._by_key.get(path[-1], self.nowhere) if path else self.nowhere

    def of(self, pod: Pod) -> Branch:
        """That which it is charged to, even if it would be refused."""
        return self.nowhere if pod.is_node_agent else self.of_tenant(pod.tenant)

    def numbers(self, pods: Pods) -> Column:
        """For each pod, the position of its queue in `branches`."""
        of_tenants = [self._numbers[self.of_tenant(each)] for each in pods.tenants]
        numbers: Column = np.array(of_tenants, np.int64).take(pods.tenant) * ~pods.is_node_agent
        return numbers

    def objection(self, pod: Pod) -> str | None:
        """Why the pod may not start in its queue, in words."""
        return None if pod.is_node_agent else self.objection_to(pod.tenant)

    def objection_to(self, tenant: Tenant) -> str | None:
        (namespace, named), branch = tenant, self.of_tenant(tenant)
        if named and self and not _answers_to(branch, named):
            if not named.startswith(f"{QueueSource.VOLCANO}/"):
                why = (
                    f"does not list namespace {namespace}" if self.get(named) else "does not exist"
                )
                return f"queue {named} {why}"
            if branch is self.nowhere and named != _VOLCANO_DEFAULT:
                return f"queue {named} does not exist"
        return None if branch.is_leaf else f"queue {branch.key} has children; only leaves run work"

    def _of_tenant(self, tenant: Tenant) -> Branch:
        namespace, named = tenant
        listing = self._listing.get(namespace) or self._listing.get(ANY_NAMESPACE, [])
        if chosen := next((each for each in listing if _answers_to(each, named)), None):
            return chosen
        # A Volcano queue lists no namespace, and is open to all that no other queue lists.
        other = self._by_key.get(named)
        if other and other.record.source is QueueSource.VOLCANO and namespace not in self._listing:
            return other
        return listing[0] if listing else self.nowhere

    def _guarantee_no_devices(self) -> None:
        """Or a guarantee of some cpu would keep, and reclaim, any number of the others' GPUs."""
        named = {name for each in self for one in each.accounts for name in one.guarantee}
        devices = dict.fromkeys(filter(is_device, named), 0)
        for branch in self if 0 < len(devices) < len(named) else ():
            own = branch.whole.guarantee
            if own and devices.keys().isdisjoint(own) and not devices.keys() & branch.deserved:
                own.update(devices)

    def _hang(self, first: Branch) -> None:
        """It, and those of its ancestors that have no place yet."""
        chain: dict[Branch, Branch | None] = {}
        branch: Branch | None = first
        while branch is not None and not branch.path and branch not in chain:
            record = branch.record
            chain[branch] = self._by_key.get(queue_key(record.source, record.parent))
            if record.parent and chain[branch] is None:
                branch.see_fault("MissingParent", f"its parent {record.parent} does not exist")
            branch = chain[branch]
        cycle = list(chain)[list(chain).index(branch) :] if branch in chain else []
        for each in cycle:
            each.see_fault("Cycle", f"through its parent {each.record.parent}, it is below itself")
            each.hang_under(None)
        for each, parent in reversed(chain.items()):
            if each.path:
                continue
            if parent and len(parent.path) == MAX_DEPTH:
                each.see_fault("TooDeep", f"it is more than {MAX_DEPTH} levels deep")
                parent = None
            each.hang_under(parent)


def common_depth(one: Path, other: Path) -> int:
    """How many ancestors two queues have in common."""
    depth = 0
    while depth < len(one) and depth < len(other) and one[depth] == other[depth]:
        depth += 1
    return depth


def _answers_to(branch: Branch, name: str) -> bool:
    return bool(name) and name in (branch.key, branch.record.name)


def _claim_to_a_namespace(branch: Branch) -> tuple[bool, bool, bool, int, str]:
    """The first has the pods that name no queue. A new queue then moves nobody's running work."""
    is_foreign = branch.record.source is not QueueSource.GANG_QUEUE
    return not branch.is_leaf, is_foreign, bool(branch.fault), branch.record.created, branch.key


def _fault_in_terms(branch: Branch) -> Finding | None:
    if branch.record.problem:
        return Finding("Invalid", branch.record.problem)
    for account in branch.accounts:
        for resource, stated in account.stated.items():
            limit = min(each.limit.get(resource, stated) for each in (account, branch.whole))
            if stated > limit:
                where = f" in pool {account.pool}" if account.pool else ""
                sizes = f"{amount(resource, stated)} {resource}{where}"
                message = (
                    f"its guarantee of {sizes} is above its limit of {amount(resource, limit)}"
                )
                return Finding("GuaranteeAboveLimit", message)
    return None
