"""What a pod's PodScheduled condition shows of a refusal by an earlier extender, or by this one.

Version 0.1 wrote no marks. Its texts are kept here as they were, whatever today's say.
"""

import re

from extender.core.api.records import Pod
from extender.core.gangs.refusal import Cause, Point, Refusal, mark_for, mark_in
from extender.core.gangs.refusals import FOR_A_POD

_KEPT_OUT_MARKS = {
    mark_for(Cause.RESERVED, Point()),
    mark_for(Cause.OVER_LIMIT, FOR_A_POD),
    mark_for(Cause.WRONG_QUEUE, FOR_A_POD),
}

_HEADLINES = {
    (Cause.NO_POD_GROUP, ""): "its PodGroup does not exist",
    (Cause.INVALID, "group"): "its PodGroup is invalid: {}",
    (Cause.INVALID, "member"): "pod {} is invalid: {}",
    (Cause.INVALID, "disagreement"): "members disagree on their {}: {}",
    (Cause.OTHER_SCHEDULER, "scheduler"): (
        "schedulerName {} is not among the extender's --scheduler-name"
    ),
    (Cause.TOO_FEW_MEMBERS, ""): " of  members exist",
    (Cause.TOO_FEW_MEMBERS, "roles"): "minTaskMember needs {}",
    (Cause.TOO_LARGE, ""): " members must wait together but only  can",
    (Cause.BARRIER_FULL, ""): "other gangs fill the barrier (--max-parked)",
    (Cause.STALE_CACHE, ""): "the extender has lost touch with the API server",
    (Cause.BACKING_OFF, ""): "backing off before another try",
    (Cause.NOT_OFFERED, ""): "waiting to be offered its planned node",
    (Cause.BEYOND_MINIMUM, ""): "this member waits until the minimum has started",
    (Cause.NO_ROOM, ""): " of  members fit",
    (Cause.NO_ROOM, "minResources"): "its minResources is not free",
    (Cause.NO_ROOM, "domain"): "no node of its {} domain is on offer",
}
"""The first clause for each cause and topic, without its counts."""
_RESERVED = "the room is reserved for "
_COUNT = re.compile(r"(?<![\w./=-])[0-9][0-9,]*(?: nodes?\b|(?= ))| more of role ")
"""A number that is no part of a name."""


def is_refused_for_gang(pod: Pod, key: str) -> bool:
    message = pod.refusal or ""
    if mark := mark_in(message):
        return mark not in _KEPT_OUT_MARKS
    return f"gang {key}: " in message


def is_kept_out(pod: Pod) -> bool:
    """With such a refusal of its own, and not a clause of its gang's."""
    message = pod.refusal or ""
    if mark := mark_in(message):
        return mark in _KEPT_OUT_MARKS
    return _RESERVED in message and f"; {_RESERVED}" not in message


def shows(pod: Pod, key: str, refusal: Refusal) -> bool:
    """Whether the pod has been given this refusal, or one with the same first clause."""
    message, first = pod.refusal or "", refusal.points[0]
    if mark := mark_in(message):
        return mark == refusal.mark
    headline = _HEADLINES.get((refusal.cause, first.topic))
    if headline is None:
        return False
    return headline_of(f"gang {key}: {headline.format(*first.names)}") in _COUNT.sub("", message)


def headline_of(text: str) -> str:
    return _COUNT.sub("", text).partition(";")[0]


def read_unmarked(key: str, text: str) -> tuple[Cause, Point]:
    """What the first clause of such a text, or its headline, stands for."""
    for (cause, topic), headline in _HEADLINES.items():
        pattern = re.escape(f"gang {key}: {headline}").replace(r"\{\}", "(.*?)")
        # What is invalid has one clause, whose names may hold counts and semicolons.
        said = text if cause is Cause.INVALID else headline_of(text)
        if found := re.fullmatch(pattern, said, re.DOTALL):
            return cause, Point(topic, found.groups())
    return Cause.INVALID, Point("unknown")
