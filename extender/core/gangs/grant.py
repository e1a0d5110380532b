"""How much of its `minResources` a running gang has a right to."""

from collections import Counter

from msgspec import Struct

from extender.core.api.records import Amounts


class Grant(Struct, omit_defaults=True):
    amounts: Amounts | None = None
    """What was free when the gang started, or since. None before it is first seen to run."""
    never_used: Amounts | None = None
    """The least of it that has been unused so far."""
    left_until: float = 0.0
    """Until when the room of members that have left is kept too."""
    asked_at: float | None = None
    """Since when `minResources` is more than is granted."""

    def give(self, amounts: Amounts) -> None:
        self.amounts, self.never_used, self.asked_at = amounts, None, None

    def end(self) -> None:
        self.amounts, self.never_used, self.left_until, self.asked_at = None, None, 0.0, None

    def follow(self, wanted: Amounts, now: float) -> Amounts:
        """What is granted of them. To lower them takes effect at once."""
        self.amounts = wanted if self.amounts == wanted else _least(self.amounts or (), wanted)
        self.asked_at = None if self.amounts == wanted else self.asked_at or now
        return self.amounts

    def see_member_leave(self, until: float) -> None:
        self.left_until = until

    def forget_what_was_left(self) -> None:
        self.never_used = ()

    def see_unused(self, unused: Amounts) -> None:
        self.never_used = self.without_what_was_left(unused)

    def without_what_was_left(self, unused: Amounts) -> Amounts:
        return unused if self.never_used is None else _least(self.never_used, unused)


def _least(one: Amounts, other: Amounts) -> Amounts:
    return tuple(sorted((Counter(dict(one)) & Counter(dict(other))).items()))
