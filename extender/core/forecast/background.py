"""Most pods of a large cluster only take some cpu and memory for ever. A node's become one pod."""

from collections.abc import Iterable
from itertools import islice

from msgspec.structs import replace

from extender.core.api.records import Pod, Shape
from extender.core.fit.rules import is_device
from extender.core.fit.rules.resources import POD_SLOTS
from extender.core.fit.shortage import total_taken


class Background:
    def __init__(self, may_merge: bool, has_queues: bool) -> None:
        self._may_merge, self._has_queues = may_merge, has_queues
        self._alike: dict[object, list[Pod]] = {}

    def without(self, pods: Iterable[Pod]) -> list[Pod]:
        """The others."""
        others = []
        for pod in pods:
            if self._may_merge and _is_background(pod):
                payer = (pod.tenant, pod.is_node_agent) if self._has_queues else None
                self._alike.setdefault((pod.node, payer), []).append(pod)
            else:
                others.append(pod)
        return others

    def take_merged(self, most: int) -> list[Pod]:
        """Each has the name of its oldest."""
        merged = []
        for key in list(islice(self._alike, most)):
            pods = self._alike.pop(key)
            total = total_taken(pod.shape for pod in pods)
            # Every pod takes one slot by itself.
            requests = tuple((name, amount - (name == POD_SLOTS)) for name, amount in total)
            oldest = min(pods, key=lambda pod: (pod.created, pod.uid))
            merged.append(replace(oldest, shape=Shape(requests)) if len(pods) > 1 else oldest)
        return merged


def _is_background(pod: Pod) -> bool:
    shape = pod.shape
    if (
        not pod.placed
        or pod.memberships
        or pod.uses
        or pod.ends_at
        or shape.ports
        or not shape.is_plain
    ):
        return False
    return not any(is_device(name) for name, _ in shape.requests)
