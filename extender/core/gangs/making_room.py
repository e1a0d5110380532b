"""A waiting gang's means of making room: when it may look, and whether it may still evict."""

from collections.abc import Mapping
from math import inf

from msgspec import Struct

from extender.backoff import Doubling
from extender.core.gangs.allowances import Allowance

_DELAYS = Doubling(first=60.0, longest=3600.0)
_REST_AFTER_LOSS = 1.0


class Survey(Struct, omit_defaults=True, gc=False):
    """Looking over a large cluster for nodes worth clearing, which may take several events."""

    left: list[str]
    """The next last."""
    found: dict[str, int] = {}
    """How many pods would have to go for one more member."""
    drawn: list[tuple[Allowance, int]] = []
    cost: int = 0
    is_thorough: bool = False
    """The most promising nodes have not been enough."""
    reclaims: bool = False

    def take_node(self) -> str:
        return self.left.pop()

    def find(self, node: str, harm: int) -> None:
        self.found[node] = harm

    def note_progress(self, drawn: Mapping[Allowance, int], cost: int) -> None:
        self.drawn, self.cost = list(drawn.items()), self.cost + cost

    def go_on_to_the_end(self) -> None:
        self.is_thorough = True


class Search(Struct, omit_defaults=True, gc=False):
    """Looking for victims or for room to hold is dear, so it is paced."""

    next_at: float = 0.0
    hold_turn: float | None = None
    """Far back in the queue: when it will be asked whether the gang is overtaken."""
    survey: Survey | None = None
    is_limited: bool = False
    """A limit may be why it did not fit, so a pod that ends on any node may help."""
    blind_hold_since: float | None = None
    """Since when it has held room without knowing when that will be free."""
    too_young_until: float = 0.0
    """When the first borrower that it may not reclaim yet will have had its `minRuntime`."""
    gave_up: bool = False
    """The last search for a layout ran out of steps."""
    is_beyond_limit: bool | None = None
    """With all that is ahead in its lane, it would pass a limit. None if that is not known yet."""

    def see_hold(self, blind_at: float | None, is_new: bool) -> None:
        if is_new or blind_at is None or self.blind_hold_since is None:
            self.blind_hold_since = blind_at

    def see_too_young(self, until: float) -> None:
        self.too_young_until = until if until < inf else 0.0

    def see_try(self, gave_up: bool) -> None:
        self.gave_up = gave_up

    def see_limits(self, is_limited: bool) -> None:
        self.is_limited = is_limited

    def see_beyond_limit(self, is_beyond: bool) -> bool:
        """Whether that is news."""
        is_news, self.is_beyond_limit = self.is_beyond_limit != is_beyond, is_beyond
        return is_news

    def begin_survey(self, nodes: list[str], reclaims: bool) -> Survey:
        self.survey = Survey(nodes[::-1], reclaims=reclaims)
        return self.survey

    def end_survey(self) -> None:
        self.survey = None

    def not_before(self, at: float) -> None:
        self.next_at = at

    def rest_after_loss(self, now: float) -> None:
        """Of its held room. Holds can undo each other in a circle, which must not spin."""
        self.next_at = max(self.next_at, now + _REST_AFTER_LOSS)

    def await_turn(self, at: float) -> None:
        self.hold_turn = at

    def take_turn(self) -> None:
        self.hold_turn = None


class RightToPreempt(Struct, omit_defaults=True, gc=False):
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
