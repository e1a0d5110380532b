"""Every reason to refuse a pod, in the words that `kubectl describe` shows.

kube-scheduler writes each new text to the pod, so a text holds no clock and nothing that moves.
Its first clause, numbers aside, stands for the cause: it is all that survives a restart.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from functools import lru_cache

from extender.core.api.effects import Filtered
from extender.core.api.records import Dialect, Pod, Value
from extender.core.placement.shortfall import Shortfall
from extender.words import count

_RESERVED = "the room is reserved for "
_COUNT = re.compile(r"(?<![\w./=-])[0-9][0-9,]*(?: nodes?\b|(?= ))")
"""A number that is no part of a name."""


class Cause(StrEnum):
    NO_POD_GROUP = "NoPodGroup"
    INVALID = "Invalid"
    OTHER_SCHEDULER = "OtherScheduler"
    TOO_FEW_MEMBERS = "TooFewMembers"
    TOO_LARGE = "TooLarge"
    NO_ROOM = "NoRoom"
    BARRIER_FULL = "BarrierFull"
    BACKING_OFF = "BackingOff"
    STALE_CACHE = "StaleCache"
    NOT_OFFERED = "NotOffered"
    BEYOND_MINIMUM = "BeyondMinimum"
    RESERVED = "Reserved"


class Refusal(Value, frozen=True):
    cause: Cause
    text: str

    @property
    def gist(self) -> str:
        """What is left when only counts may differ."""
        return _clauses(self.text)[1]

    @property
    def headline(self) -> str:
        return _clauses(self.text)[0]

    def shown_on(self, pod: Pod) -> bool:
        return self.headline in _COUNT.sub("", pod.refusal or "")

    def reply(self) -> Filtered:
        return Filtered(refusal=self.text, cause=self.cause.value)


@lru_cache(maxsize=4096)
def _clauses(text: str) -> tuple[str, str]:
    """Without their counts: the first clause, and all of them."""
    gist = _COUNT.sub("", text)
    return gist.partition(";")[0], gist


def refused_for_gang(pod: Pod, key: str) -> bool:
    """Whether the pod's condition shows one of this gang's refusals."""
    return f"gang {key}: " in (pod.refusal or "")


def refused_for_reservation(pod: Pod) -> bool:
    """Whether it shows such a refusal of its own, and not a clause of its gang's."""
    text = pod.refusal or ""
    return _RESERVED in text and f"; {_RESERVED}" not in text


def _about(key: str, cause: Cause, *clauses: str) -> Refusal:
    return Refusal(cause, f"gang {key}: " + "; ".join(filter(None, clauses)))


def listed(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (" and others" if len(names) > most else "")


def no_pod_group(key: str, dialect: Dialect) -> Refusal:
    return _about(key, Cause.NO_POD_GROUP, "its PodGroup does not exist", f"create it ({dialect})")


def bad_group(key: str, problem: str) -> Refusal:
    return _about(key, Cause.INVALID, f"its PodGroup is invalid: {problem}")


def bad_member(key: str, pod: Pod) -> Refusal:
    return _about(key, Cause.INVALID, f"pod {pod.name} is invalid: {pod.problem}")


def disagreement(key: str, subject: str, values: Iterable[str]) -> Refusal:
    return _about(key, Cause.INVALID, f"members disagree on {subject}: {listed(list(values))}")


def other_scheduler(key: str, pod: Pod) -> Refusal:
    return _about(key, Cause.OTHER_SCHEDULER, _foreign(pod))


def _foreign(pod: Pod) -> str:
    return f"schedulerName {pod.scheduler} is not among the extender's --scheduler-name"


def too_few(
    key: str, have: int, minimum: int, gated: Collection[Pod], foreign: Sequence[Pod]
) -> Refusal:
    return _about(
        key,
        Cause.TOO_FEW_MEMBERS,
        f"{have} of {minimum} members exist",
        f"not counting {len(gated)} with scheduling gates" if gated else "",
        f"not counting {len(foreign)} whose {_foreign(foreign[0])}" if foreign else "",
    )


def roles_missing(key: str, missing: Iterable[tuple[str, int]]) -> Refusal:
    roles = [f"{number} more of role {role}" for role, number in missing]
    return _about(key, Cause.TOO_FEW_MEMBERS, f"minTaskMember needs {listed(roles)}")


def too_large(key: str, need: int, limit: int) -> Refusal:
    return _about(
        key,
        Cause.TOO_LARGE,
        f"{need} members must wait together but only {limit} can",
        "raise --max-parked and the extender's open-file limit",
    )


def barrier_full(key: str) -> Refusal:
    return _about(key, Cause.BARRIER_FULL, "other gangs fill the barrier (--max-parked)")


def stale_cache(key: str) -> Refusal:
    return _about(key, Cause.STALE_CACHE, "the extender has lost touch with the API server")


def backing_off(key: str, setback: str) -> Refusal:
    return _about(key, Cause.BACKING_OFF, "backing off before another try", setback)


def not_offered(key: str) -> Refusal:
    return _about(key, Cause.NOT_OFFERED, "waiting to be offered its planned node")


def beyond_minimum(key: str) -> Refusal:
    return _about(key, Cause.BEYOND_MINIMUM, "this member waits until the minimum has started")


def outside_domain(key: str, label: str) -> Refusal:
    return _about(key, Cause.NO_ROOM, f"no node of its {label} domain is on offer")


def no_room(key: str, present: int, need: int, lack: Shortfall, *notes: str) -> Refusal:
    short = listed([resource for resource, _ in lack.short])
    fit = f"{present + lack.fit} of {present + need} members fit"
    return _about(
        key,
        Cause.NO_ROOM,
        "its minResources is not free" if lack.of_min_resources else fit,
        short and f"short of {short}",
        *(f"{words} rules out {count(nodes, 'node')}" for words, nodes in lack.ruled_out[:2]),
        *notes,
    )


def reserved_for(holders: Sequence[str]) -> str:
    return _RESERVED + (listed(holders, 2) or "other pods")


def reserved(holders: Sequence[str]) -> Refusal:
    return Refusal(Cause.RESERVED, reserved_for(holders))
