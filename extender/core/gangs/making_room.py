"""A waiting gang's means of making room: when it may look, and whether it may still evict."""

from msgspec import Struct

from extender.backoff import Doubling

_DELAYS = Doubling(first=60.0, longest=3600.0)


class Search(Struct, omit_defaults=True):
    """Looking for victims or for room to hold is dear, so it is paced."""

    next_at: float = 0.0
    hold_turn: float | None = None
    """Far back in the queue: when it will be asked whether the gang is overtaken."""

    def not_before(self, at: float) -> None:
        self.next_at = at

    def await_turn(self, at: float) -> None:
        self.hold_turn = at

    def take_turn(self) -> None:
        self.hold_turn = None


class RightToPreempt(Struct, omit_defaults=True):
    """It lasts for as long as the model can show that evicting starts the gang."""

    is_used: bool = False
    is_spent: bool = False
    in_vain: int = 0
    """Its rounds of evictions that have not started it."""
    resumes_at: float = 0.0
    is_released: bool = False
    """The members that it evicted for are being bound."""

    def is_suspended(self, now: float) -> bool:
        return self.is_spent or now < self.resumes_at

    def use(self, now: float, *, is_certain: bool) -> None:
        self.is_used, self.is_spent, self.in_vain = True, not is_certain, self.in_vain + 1
        self.see_plan_fail(now)

    def see_plan_fail(self, now: float) -> None:
        """Whatever has kept the last round from starting it may do so again."""
        self.is_released = False
        if self.is_used:
            self.resumes_at = now + _DELAYS.delay(max(self.in_vain - 1, 0))

    def see_release(self) -> None:
        self.is_released = self.is_used

    def forfeit(self) -> None:
        """An error may keep it from ever using the room that it has evicted for."""
        self.is_spent |= self.is_used

    def see_round_stop(self) -> None:
        """Half a round is no round."""
        self.in_vain = max(self.in_vain - 1, 0)
        self.is_used, self.is_spent, self.resumes_at = bool(self.in_vain), False, 0.0

    def restore(self) -> None:
        self.is_used, self.is_spent, self.in_vain, self.resumes_at = False, False, 0, 0.0
        self.is_released = False
