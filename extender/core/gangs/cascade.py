"""A cascading eviction that a gang faces: once some members are preempted, the rest follow."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from extender.core.api.records import Value

RETRY_AFTER = 5.0
_AWAITED_FOR, _PURSUED_FOR = 30.0, 300.0


class Threat(Value, frozen=True):
    preemptor: str
    title: str
    victims: tuple[str, ...]
    followers: tuple[str, ...]
    """Those that go too if that splits the gang; none unless all may be displaced."""
    until: float
    is_begun: bool = False


class Cascade(Struct, omit_defaults=True, gc=False):
    threat: Threat | None = None
    next_try: float = 0.0
    """When the rest of the gang may next be evicted."""

    def standing(self, now: float) -> Threat | None:
        return self.threat if self.threat and now < self.threat.until else None

    def threaten(
        self,
        preemptor: str,
        title: str,
        victims: Iterable[str],
        followers: Iterable[str],
        now: float,
    ) -> None:
        earlier = self.standing(now)
        named = tuple(sorted({*victims, *(earlier.victims if earlier else ())}))
        self.threat = Threat(preemptor, title, named, tuple(followers), now + _AWAITED_FOR)

    def expire(self, now: float) -> None:
        self.threat = self.standing(now)

    def begin(self, now: float) -> None:
        if self.threat and not self.threat.is_begun:
            self.threat = replace(self.threat, is_begun=True, until=now + _PURSUED_FOR)

    def take_try(self, now: float) -> bool:
        is_due = now >= self.next_try
        if is_due:
            self.next_try = now + RETRY_AFTER
        return is_due
