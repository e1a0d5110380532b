"""How much of its `minResources` a running gang has a right to."""

from collections import Counter

from msgspec import Struct

from extender.core.api.records import Amounts


class Grant(Struct, omit_defaults=True, gc=False):
    amounts: Amounts | None = None
    """What was free when the gang started, or since. None before it is first seen to run."""
    never_used: Amounts | None = None
    """The least of it that has been unused so far."""
    left: list[tuple[float, Amounts]] = []
    """The room of each member that has left, and until when it is kept too. The oldest first."""
    asked_at: float | None = None
    """Since when `minResources` is more than is granted."""

    def give(self, amounts: Amounts) -> None:
        self.amounts, self.never_used, self.asked_at = amounts, None, None

    def end(self) -> None:
        self.amounts, self.never_used, self.left, self.asked_at = None, None, [], None

    def follow(self, wanted: Amounts, now: float) -> Amounts:
        """What is granted of them. To lower them takes effect at once."""
        self.amounts = wanted if self.amounts == wanted else _least(self.amounts or (), wanted)
        self.asked_at = None if self.amounts == wanted else self.asked_at or now
        return self.amounts

    def see_leave(self, amounts: Amounts, until: float) -> None:
        self.left.append((until, amounts))

    def doubt_all(self, until: float) -> None:
        """After a restart, any of it may have been left by a member."""
        self.never_used, self.left = (), [(until, self.amounts or ())]

    def see_unused(self, unused: Amounts, now: float) -> None:
        self.never_used = unused if self.never_used is None else _least(self.never_used, unused)
        self.left = [each for each in self.left if each[0] > now]

    def kept_of(self, unused: Amounts) -> Amounts:
        most = Counter(dict(self.never_used or ()))
        for _, amounts in self.left:
            most.update(dict(amounts))
        return _least(unused, tuple(most.items()))


def _least(one: Amounts, other: Amounts) -> Amounts:
    return tuple(sorted((Counter(dict(one)) & Counter(dict(other))).items()))
