"""kube-scheduler in miniature. It knows pods only from its watch, which may lag without limit.

It retries a refused pod only when the pod is woken or room that it could not see before has come
free.
"""

from collections import deque
from dataclasses import dataclass

from msgspec.structs import replace

from extender.core.api import effects, events
from extender.core.api.records import Pod
from extender.core.plans.offers import SAMPLE
from tests.core import oracle

ELSEWHERE = [f"elsewhere-{index}" for index in range(SAMPLE)]


@dataclass
class Cycle:
    """A pod that has been through kube-scheduler's own filters, but not yet through ours."""

    pod: Pod
    offer: list[str]
    is_partial: bool
    has_missed_news: bool = False


class Scheduler:
    def __init__(self, world, lags):
        self.world, self.lags = world, lags
        self.watch = deque()  # a pod's name, its record or None, and whether that is a wake
        self.pods = {}
        self.assumed = {}  # pod name -> node: from filter until the watch shows it, or it fails
        self.queue, self.unfit = set(), set()
        self.kept_from = {}  # pod name -> the nodes on offer, which were all reserved
        self.cycle = None
        self.chosen = {}  # pod name -> pod and node: through filter, bind call not yet made
        self.open_calls = {}  # call -> pod and node
        self.unreserving = []
        self.calls = 0

    # The watch.

    def hear_of(self, name, is_wake=False):
        self.watch.append((name, self.world.pods.get(name), is_wake))
        if not self.lags:
            self.read_watch()

    def read_watch(self, most=None):
        """A cycle works on a snapshot, so to it whatever comes meanwhile comes afterwards."""
        for _ in range(0 if self.cycle else min(len(self.watch), most or len(self.watch))):
            self._see(*self.watch.popleft())

    def catch_up(self):
        self.end_cycle()
        self.read_watch()

    def _see(self, name, pod, is_wake):
        old = self.pods.pop(name, None)
        if pod is None:
            self.chosen.pop(name, None)
        else:
            self.pods[name] = pod
        if pod is None or pod.node:
            self.assumed.pop(name, None)
        if pod and pod.pending and (is_wake or not (old and old.pending)):
            self.queue.add(name)
        if not pod or pod.ended or pod.terminating or (pod.node and not (old and old.node)):
            self.retry_unfit()

    def retry_unfit(self):
        if self.cycle:
            self.cycle.has_missed_news = True
        self.queue |= self.unfit
        for name, offer in self.kept_from.items():
            if name in self.pods and self._fitting(
                self.pods[name], self.world.nodes.keys() - offer
            ):
                self.queue.add(name)

    def present(self):
        assumed = [replace(self.pods[name], node=node) for name, node in self.assumed.items()]
        return [*(pod for pod in self.pods.values() if pod.takes_room), *assumed]

    def _fitting(self, pod, among):
        nodes, present, objects = self.world.nodes, self.present(), self.world.claimable()
        return [n for n in sorted(among) if oracle.passes(pod, nodes[n], nodes, present, objects)]

    # The scheduling cycle.

    def schedulable(self):
        busy = {*self.assumed, *self.chosen, *(pod.name for pod, _ in self.open_calls.values())}
        busy.add(self.cycle and self.cycle.pod.name)
        return sorted(name for name, pod in self.pods.items() if pod.pending and name not in busy)

    def due(self):
        return [name for name in self.schedulable() if name in self.queue]

    def begin_cycle(self, name, hidden=(), is_sample=False):
        """`hidden` are nodes that fail a constraint which the engine cannot see, or that a sample
        has missed. A sample is filled up with nodes that the engine does not know."""
        pod = self.pods[name]
        self.unreserve()
        self.queue.discard(name)
        self.unfit.discard(name)
        self.kept_from.pop(name, None)
        offer = self._fitting(pod, self.world.nodes.keys() - hidden)
        self.world.audit.see_judged(pod, self.present())
        self.cycle = Cycle(
            pod, [*ELSEWHERE, *offer] if offer and is_sample else offer, bool(hidden)
        )

    def end_cycle(self):
        if not (cycle := self.cycle):
            return
        world, pod, offer = self.world, cycle.pod, cycle.offer
        reply = world.send(events.FilterCall(pod, offer)) if offer else effects.Filtered()
        assert set(reply.nodes) <= set(offer)
        world.seen["member bound in mid-cycle"] += bool(offer) and world.is_bound(pod.name)
        if reply.nodes:
            self._reserve(pod, reply.nodes[-1])
        else:
            self._turn_away(cycle, reply)
        self.cycle = None
        if not self.lags:
            self.read_watch()

    def _reserve(self, pod, name):
        node = self.world.nodes.get(name)
        changes = node and oracle.commit(pod, node, self.world.claimable())
        if changes is None:
            self.queue.add(pod.name)
            return
        self.chosen[pod.name], self.assumed[pod.name] = (pod, name), name
        for each in changes:
            self.world.put(each)

    def _turn_away(self, cycle, reply):
        name, is_kept_out = cycle.pod.name, reply.cause in ("Reserved", "OverLimit")
        if is_kept_out:
            self.kept_from[name] = set(cycle.offer)
        if not cycle.offer:
            self.unfit.add(name)
        waits_for_news = is_kept_out or not cycle.offer
        if reply.error or cycle.is_partial or (waits_for_news and cycle.has_missed_news):
            self.queue.add(name)
        if not reply.error and (pod := self.world.pods.get(name)) and not pod.node:
            self.world.put(replace(pod, refusal=reply.marked_refusal or "no node fits"))

    def preempt(self, name):
        """Propose every pod of lower priority, parked ones too, on each node that has some."""
        world, pod, proposals = self.world, self.pods[name], {}
        placed = [(each, each.node) for each in self.pods.values() if each.placed]
        for other, node in [*self.open_calls.values(), *placed]:
            if other.priority < pod.priority:
                proposals.setdefault(node, {})[other.uid] = None
        candidates = {node: events.Candidate(tuple(uids)) for node, uids in proposals.items()}
        steered = world.send(events.PreemptCall(pod, candidates)).candidates
        assert steered.keys() <= candidates.keys()
        for node, chosen in sorted(steered.items())[:1]:
            world.preempt(pod, node, chosen.victims)

    # The binding cycle.

    def bind(self, name):
        self._call(*self.chosen.pop(name))

    def bind_unfiltered(self, name, node):
        self.world.audit.see_unjudged(self.pods[name])
        self.assumed[name] = node
        self._call(self.pods[name], node)

    def _call(self, pod, node):
        self.calls += 1
        self.open_calls[self.calls] = (pod, node)
        self.world.send(events.BindCall(self.calls, pod.namespace, pod.name, pod.uid, node))

    def see_answer(self, call, error):
        pod, _ = self.open_calls.pop(call)
        if error:
            self.assumed.pop(pod.name, None)
            self.unreserving.append(pod.name)
            self.queue.add(pod.name)
            self.retry_unfit()

    def unreserve(self):
        """After a failed bind, the claim is no longer reserved but stays allocated."""
        world = self.world
        while self.unreserving:
            name = self.unreserving.pop()
            claim = name in world.pods and not world.is_bound(name) and world.claims.get(name)
            if claim and claim.reserved_for:
                world.put(replace(claim, reserved_for=(), version=claim.version + 1))
