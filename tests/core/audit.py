"""Every binding that the extender issues, judged by the world's own books.

A direct binding answers for everything. One that kube-scheduler asked for does not answer for what
others did behind kube-scheduler's back: a node that changed, or another scheduler's pod.
"""

from itertools import groupby, permutations
from typing import NamedTuple

from msgspec.structs import replace

from extender.core.api.records import Node, Pod
from tests.core import oracle


class Judged(NamedTuple):
    """What kube-scheduler went by when it last judged a pod."""

    present: list[Pod]
    nodes: dict[str, Node]


class Audit:
    def __init__(self, world):
        self.world = world
        self._judged = {}  # by UID
        self._ours, self._direct = set(), set()  # UIDs of the pods whose bindings were judged

    def see_judged(self, pod, present):
        self._judged[pod.uid] = Judged(present, self.world.nodes)

    def see_unjudged(self, pod):
        self._judged.pop(pod.uid, None)

    def check(self, binds):
        """Those of one event, which may have released several gangs in turn."""
        if not binds:
            return
        world = self.world
        present = [replace(p, node=node) for p in world.pods.values() if (node := world.where(p))]
        pods = [(replace(world.pods[each.pod.name], node=each.node), each) for each in binds]
        for (_, is_direct), found in groupby(pods, lambda p: (p[0].memberships, p[1].is_direct)):
            together = [pod for pod, _ in found]
            assert not {pod.uid for pod in together} & {pod.uid for pod in present}
            if is_direct:
                self._check_direct(together, present)
            else:
                for pod in together:
                    self._check_asked_for(pod, together, present)
            present += together

    def _check_direct(self, members, present):
        nodes = self.world.nodes
        assert all(pod.node in nodes and not pod.terminating for pod in members)
        assert any(self._pass_in_turn(order, present) for order in permutations(members)), (
            f"{[pod.name for pod in members]} were bound directly where they may not go"
        )
        self._ours.update(pod.uid for pod in members)
        self._direct.update(pod.uid for pod in members)

    def _pass_in_turn(self, pods, present):
        nodes, objects = self.world.nodes, self.world.claimable()
        return all(
            oracle.passes(pod, nodes[pod.node], nodes, [*present, *pods[:index]], objects)
            for index, pod in enumerate(pods)
        )

    def _check_asked_for(self, pod, together, present):
        judged, nodes = self._judged.get(pod.uid), self.world.nodes
        self._direct.discard(pod.uid)
        if judged is None or judged.nodes is not nodes:
            self._ours.discard(pod.uid)
            return
        self._ours.add(pod.uid)
        node, seen = nodes[pod.node], {(each.uid, each.node) for each in judged.present}
        siblings = [each for each in together if each is not pod and each.uid in self._judged]
        known = [p for p in present if p.uid in self._ours or (p.uid, p.node) in seen]
        assert oracle.may_stay(pod, node, nodes, [*known, *siblings]), (
            f"{pod.name} overbooks {pod.node} or breaks an anti-affinity"
        )
        # Affinity and spread hold when a pod is placed, and pods that leave may undo them at once.
        missed = {
            p.uid: p for p in present if p.uid in self._direct and (p.uid, p.node) not in seen
        }
        self.world.seen["bound beside a member that kube-scheduler had missed"] += bool(missed)
        then = [*(each for each in judged.present if each.uid not in missed), *missed.values()]
        came_before = [each for each in siblings if (each.uid, each.node) in seen]
        views = (then, [*present, *came_before])
        assert any(oracle.may_come_next(pod, node, nodes, each) for each in views), (
            f"{pod.name} on {pod.node} breaks an affinity or a spread"
        )
