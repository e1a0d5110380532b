"""kube-scheduler for pods of any shape. The engine's view says on which nodes a pod fits.

As for a trace, a pod that fits nowhere is tried again when the cluster changes, and one that the
engine has refused when the engine wakes it. The engine wakes an ordinary pod only for the nodes
that were on offer, so that pod is also tried again once another node fits.
"""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from extender.core.api.effects import Answer, Bind, Filtered, Scored
from extender.core.api.events import BindCall, FilterCall, PrioritizeCall
from extender.core.api.records import Node, Pod, Ref, Shape
from extender.offline.simulate.agenda import Agenda
from extender.offline.simulate.driver import RETRY_AFTER_ERROR, Driver
from extender.offline.simulate.fit import EXTENDER_WEIGHT

_SCORED = ("cpu", "memory")
_KEPT_OUT = ("Reserved", "OverLimit")


class Scheduler:
    def __init__(self, driver: Driver, agenda: Agenda) -> None:
        self._driver, self._agenda, self._view = driver, agenda, driver.engine.view
        self._pods: dict[str, Pod] = {}
        """Those that wait, by UID."""
        self._habits: dict[str, str] = {}
        self._queue: list[tuple[int, int, str]] = []
        self._queued: set[str] = set()
        self._unfit: dict[tuple[Shape | str, frozenset[str]], dict[str, None]] = {}
        """By what they ask for, and the nodes that they were offered in vain."""
        self._has_changed = False
        self._assumed: dict[str, Pod] = {}
        self._calls: dict[int, str] = {}
        self._numbers = itertools.count()
        self._sizes: dict[str, dict[str, int]] = {}
        self._used: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def add(self, pod: Pod, habit: str = "") -> None:
        """`habit` is the node that it takes if it has the choice."""
        self._pods[pod.uid], self._habits[pod.uid] = pod, habit
        self.wake(pod.uid)

    def remove(self, uid: str) -> None:
        if uid in self._pods:
            del self._pods[uid], self._habits[uid]
        self._assumed.pop(uid, None)

    def wake(self, uid: str) -> None:
        if uid in self._pods and uid not in self._queued:
            self._queued.add(uid)
            heapq.heappush(self._queue, (-self._pods[uid].priority, next(self._numbers), uid))

    def see_change(self) -> None:
        self._has_changed = True

    def see_node(self, node: Node) -> None:
        self._sizes[node.name] = dict(node.allocatable)

    def book(self, pod: Pod, times: int) -> None:
        """It has taken its room, or given it back."""
        for resource, amount in pod.shape.requests:
            self._used[pod.node][resource] += times * amount
        self._has_changed = True

    def take_answer(self, answer: Answer) -> None:
        uid = self._calls.pop(answer.call)
        if answer.error and uid in self._assumed:
            del self._assumed[uid]
            self._has_changed = True
            self._retry_soon(uid)

    def step(self) -> bool:
        """False if there is nothing to do."""
        if self._queue:
            uid = heapq.heappop(self._queue)[2]
            self._queued.remove(uid)
            self._try(uid)
        elif self._has_changed:
            self._retry_unfit()
        else:
            return False
        return True

    def _retry_unfit(self) -> None:
        self._has_changed = False
        for (kind, refused), uids in list(self._unfit.items()):
            pod = next(filter(None, map(self._cached, uids)), None)
            if pod and isinstance(kind, Shape):  # It stands for pods with other labels too.
                pod = replace(pod, namespace="", labels={})
            if pod is None or not refused.issuperset(self._view.offer(pod, self._assumed.values())):
                for uid in self._unfit.pop((kind, refused)):
                    self.wake(uid)

    def _wait_for_other_nodes(self, pod: Pod, refused: Sequence[str]) -> None:
        kind = pod.shape if pod.shape.is_plain and not pod.uses else pod.uid
        self._unfit.setdefault((kind, frozenset(refused)), {})[pod.uid] = None

    def _cached(self, uid: str) -> Pod | None:
        """If it is to be tried: with its claims resolved."""
        written = None if uid in self._assumed else self._pods.get(uid)
        pod = written and self._view.find(Ref.to(written))
        return pod if pod and pod.pending else None

    def _try(self, uid: str) -> None:
        """One scheduling cycle."""
        if (cached := self._cached(uid)) is None:
            return
        if not (offer := self._view.offer(cached, self._assumed.values())):
            self._wait_for_other_nodes(cached, ())
            return
        pod, send = self._pods[uid], self._driver.send
        filtered = send(FilterCall(pod, offer))
        assert isinstance(filtered, Filtered)
        if any(isinstance(each, Bind) for each in self._driver.effects):
            self.wake(uid)  # The call itself has had a gang bound, so the offer is out of date.
        elif filtered.error:
            self._retry_soon(uid)
        elif filtered.nodes:
            node = self._choose(pod, filtered.nodes)
            self._assumed[uid] = replace(cached, node=node)
            call = next(self._numbers)
            self._calls[call] = uid
            send(BindCall(call, pod.namespace, pod.name, uid, node))
        elif filtered.cause in _KEPT_OUT:
            self._wait_for_other_nodes(cached, offer)

    def _retry_soon(self, uid: str) -> None:
        self._agenda.at(self._agenda.now + RETRY_AFTER_ERROR, partial(self.wake, uid))

    def _choose(self, pod: Pod, nodes: Sequence[str]) -> str:
        if len(nodes) == 1:
            return nodes[0]
        if self._habits[pod.uid] in nodes:
            return self._habits[pod.uid]
        scored = self._driver.send(PrioritizeCall(pod, nodes))
        assert isinstance(scored, Scored)
        return max(nodes, key=partial(self._score, dict(pod.shape.requests), scored.scores))

    def _score(self, wants: Mapping[str, int], points: Mapping[str, int], node: str) -> float:
        """The least allocated in cpu and memory scores highest."""
        used, size = self._used[node], self._sizes[node]
        shares = [(used[each] + wants.get(each, 0)) / (size.get(each) or 1) for each in _SCORED]
        own = 100 * max(1 - sum(shares) / len(shares), 0)
        return own + 10 * EXTENDER_WEIGHT * points.get(node, 0)
