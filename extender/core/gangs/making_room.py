"""A waiting gang's means of making room: when it may look, and whether it may still evict."""

from msgspec import Struct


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

    def use(self, *, is_certain: bool) -> None:
        self.is_used, self.is_spent = True, not is_certain

    def see_plan_fail(self) -> None:
        """The model was wrong about this gang, so evicting for it again might be in vain again."""
        self.is_spent = self.is_used

    def restore(self) -> None:
        self.is_used = self.is_spent = False
