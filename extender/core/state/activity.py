"""The extender's mode, and the times that belong to no one gang."""

from math import inf

from msgspec import Struct

from extender.core.api.events import Mode

_ACTIVE = Mode.ACTIVE  # Before Python 3.12, an enum is slow to give up a member.
_ACTING = frozenset({Mode.ACTIVE, Mode.STALE})
_NOMINATED_WITHIN = 2.0


class Activity(Struct, omit_defaults=True):
    mode: Mode = Mode.SYNCING
    active_since: float = 0.0
    nodes_changed_at: float = 0.0
    tick_at: float | None = None
    """As last asked for."""
    last_hold_turn: float = 0.0
    called_at: float = 0.0
    """By kube-scheduler, to filter."""
    searches_rest_until: float = 0.0
    holds_rest_until: float = 0.0
    is_fresh: bool = False
    """No room has been given out since it began to act."""
    preemptors: dict[str, float] = {}
    """By UID, until when a pod for which kube-scheduler evicts may be without its nomination."""

    @property
    def is_acting(self) -> bool:
        return self.mode in _ACTING

    @property
    def is_active(self) -> bool:
        """It acts, and its cache is not stale."""
        return self.mode is _ACTIVE

    def switch(self, mode: Mode, now: float) -> None:
        was_acting, self.mode = self.is_acting, mode
        if self.is_acting and not was_acting:
            self.active_since, self.is_fresh = now, True

    def take_freshness(self) -> bool:
        was_fresh, self.is_fresh = self.is_fresh, False
        return was_fresh

    def see_nodes_change(self, now: float) -> None:
        self.nodes_changed_at = now

    def advance_tick(self, at: float) -> bool:
        """Whether that is sooner than the tick which is on its way."""
        is_sooner = at < (inf if self.tick_at is None else self.tick_at)
        if is_sooner:
            self.tick_at = at
        return is_sooner

    def see_call(self, now: float) -> None:
        self.called_at = now

    def see_preemptor(self, uid: str, now: float) -> None:
        self.preemptors[uid] = now + _NOMINATED_WITHIN

    def forget_preemptor(self, uid: str) -> None:
        self.preemptors.pop(uid, None)

    def awaits_nomination(self, now: float) -> bool:
        """Victims without a grace period can be gone before it is written."""
        return any(at > now for at in self.preemptors.values())

    def rest_after_search(self, now: float, pause: float, longest: float) -> float:
        """All gangs' vain searches together get a small share of the time."""
        self.searches_rest_until = min(max(self.searches_rest_until, now) + pause, now + longest)
        return self.searches_rest_until

    def rest_from_holding(self, until: float) -> None:
        self.holds_rest_until = max(self.holds_rest_until, until)

    def see_tick(self, now: float) -> None:
        self.tick_at = None
        if self.preemptors:
            self.preemptors = {uid: at for uid, at in self.preemptors.items() if at > now}

    def next_hold_turn(self, now: float, pause: float) -> float:
        self.last_hold_turn = max(self.last_hold_turn, now) + pause
        return self.last_hold_turn
