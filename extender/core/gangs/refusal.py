"""A refusal: a text for people, and what it means, which is all that a decision may look at.

kube-scheduler writes the text to the pod, with a mark after it. The mark stands for the first
clause, counts aside, and is all that the extender reads back after a restart.
"""

import re
from enum import StrEnum
from functools import lru_cache
from zlib import crc32

from extender.core.api.effects import Filtered
from extender.core.api.records import Value

_MARK_PREFIX = "gang-extender:"
_MARK = re.compile(rf"\[({_MARK_PREFIX}[\w/]+)\]")


class Cause(StrEnum):
    """The label of the refusals metric."""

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
    CLAIM_NOT_READY = "ClaimNotReady"
    UNJUDGED = "Unjudged"
    SET_ASIDE = "SetAside"
    OVER_LIMIT = "OverLimit"
    WRONG_QUEUE = "WrongQueue"


class Point(Value, frozen=True, cache_hash=True):
    """What one clause says, but for its wording and its counts.

    Pods keep their marks through an upgrade, so a first clause's `topic` never changes.
    """

    topic: str = ""
    """Tells clauses of one cause apart."""
    names: tuple[str, ...] = ()


class Refusal(Value, frozen=True):
    cause: Cause
    text: str
    points: tuple[Point, ...] = (Point(),)

    @property
    def gist(self) -> "Refusal":
        """Equal for refusals that differ only in their counts."""
        return Refusal(self.cause, "", self.points)

    def has_gist_of(self, other: "Refusal") -> bool:
        return self.cause is other.cause and self.points == other.points

    @property
    def mark(self) -> str:
        return mark_for(self.cause, self.points[0])

    def reply(self) -> Filtered:
        return Filtered(refusal=self.text, cause=str(self.cause), mark=self.mark)


@lru_cache(maxsize=1024)
def mark_for(cause: Cause, first: Point) -> str:
    if first == Point():
        return _MARK_PREFIX + cause
    digest = crc32("\0".join((first.topic, *first.names)).encode(errors="replace"))
    return f"{_MARK_PREFIX}{cause}/{digest:08x}"


def mark_in(message: str) -> str | None:
    """The last one, since a user's text may be quoted before it."""
    return next(reversed(_MARK.findall(message)), None)
