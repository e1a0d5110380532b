"""The extender's mode, and the times that belong to no one gang."""

from math import inf

from msgspec import Struct

from extender.core.api.events import Mode


class Activity(Struct, omit_defaults=True):
    mode: Mode = Mode.SYNCING
    active_since: float = 0.0
    nodes_changed_at: float = 0.0
    tick_at: float | None = None
    """As last asked for."""
    last_hold_turn: float = 0.0

    @property
    def is_acting(self) -> bool:
        return self.mode is Mode.ACTIVE or self.mode is Mode.STALE

    def switch(self, mode: Mode, now: float) -> None:
        was_acting, self.mode = self.is_acting, mode
        if self.is_acting and not was_acting:
            self.active_since = now

    def see_nodes_change(self, now: float) -> None:
        self.nodes_changed_at = now

    def advance_tick(self, at: float) -> bool:
        """Whether that is sooner than the tick which is on its way."""
        is_sooner = at < (inf if self.tick_at is None else self.tick_at)
        if is_sooner:
            self.tick_at = at
        return is_sooner

    def see_tick(self) -> None:
        self.tick_at = None

    def next_hold_turn(self, now: float, pause: float) -> float:
        self.last_hold_turn = max(self.last_hold_turn, now) + pause
        return self.last_hold_turn
