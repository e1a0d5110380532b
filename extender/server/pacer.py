"""Slows kube-scheduler's retries of waiting members while it has nothing better to do.

Whenever a pod is bound or deleted, kube-scheduler retries each member that we have refused. From
1.33 it does so without their back-off, but only while no other pod is ready to be scheduled. So a
member that is back within the shortest back-off shows that a short pause holds up little: a new pod
waits for one pause, and a pod that is backing off for no longer than its back-off, as before 1.33.
Without pauses, both programs would spin on a busy cluster.
"""

import math
from collections import OrderedDict
from typing import NamedTuple

from extender.core.api.effects import Filtered
from extender.core.api.records import Pod

PAUSE = 0.02
_SHORTEST_BACKOFF = 1.0
_WOKEN_WITHIN = 2.0
_LASTING_CAUSES = ("NoRoom", "OverLimit")


class _Refusal(NamedTuple):
    at: float
    cluster: object


class Pacer:
    def __init__(self) -> None:
        self._recent: OrderedDict[str, _Refusal] = OrderedDict()
        """By UID, the oldest first."""
        self._woken_at = -math.inf

    def see_wake(self, now: float) -> None:
        """A pod that is woken within its back-off stands in line with those retries."""
        self._woken_at = now

    def see_answer(self, pod: Pod, reply: Filtered, now: float, cluster: object) -> None:
        """`cluster` is a version, which changes when a pod is bound or deleted."""
        self._recent.pop(pod.uid, None)
        if reply.cause in _LASTING_CAUSES:
            self._recent[pod.uid] = _Refusal(now, cluster)
        while self._recent and next(iter(self._recent.values())).at < now - _SHORTEST_BACKOFF:
            self._recent.popitem(last=False)

    def is_idle_retry(self, pod: Pod, now: float, cluster: object) -> bool:
        last = self._recent.get(pod.uid)
        if last is None or now < self._woken_at + _WOKEN_WITHIN:
            return False
        return now < last.at + _SHORTEST_BACKOFF and cluster != last.cluster
