"""Back-off: after a plan has failed, the gang holds nothing for a while."""

from zlib import crc32

from msgspec import Struct

from extender.backoff import Doubling

_DELAYS = Doubling(first=2.0, longest=300.0)


class Backoff(Struct, omit_defaults=True, gc=False):
    failures: int = 0
    until: float = 0.0
    last_error: str = ""
    is_for_a_binding: bool = False
    """The API server has refused one, which no change to a node will mend."""
    denied_on: set[str] = set()
    """The nodes to which a binding was denied. A policy may forbid only those."""
    was_cut_short: bool = False

    def is_on(self, now: float) -> bool:
        return now < self.until

    def begin(self, error: str, now: float, stagger_by: str = "") -> None:
        """Gangs that are staggered by different names do not try again in step."""
        stretch = crc32(f"{self.failures}{stagger_by}".encode()) / 2**32 if stagger_by else 0
        self.until, self.last_error = now + _DELAYS.delay(self.failures) * (1 + stretch), error
        self.failures, self.is_for_a_binding = self.failures + 1, False

    def begin_for_a_binding(self, error: str, now: float) -> None:
        self.begin(error, now)
        self.is_for_a_binding = True

    def see_denied(self, node: str) -> None:
        self.denied_on.add(node)

    def see_bound(self, now: float) -> None:
        if not self.is_on(now):  # Or it was a sibling of the one that was denied.
            self.denied_on.clear()

    def may_be_cut_short(self, now: float) -> bool:
        """Once only, or a member that comes just between plans would keep the room reserved."""
        return self.is_on(now) and not (self.is_for_a_binding or self.was_cut_short)

    def cut_short(self, now: float) -> None:
        """Its failures still count, so the next pause is longer."""
        self.until, self.was_cut_short = now, True

    def reset(self) -> None:
        """What made the gang's plans fail may be gone."""
        self.failures, self.until, self.was_cut_short = 0, 0.0, False
        self.denied_on.clear()
