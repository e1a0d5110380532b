"""The Event that tells a waiting gang when it should start.

It gives a time of day, which stays true as time passes. It is written again only if a change in
the cluster has moved that time far. It is withdrawn once if the start can no longer be told.
"""

from extender.core.api.records import Ref
from extender.core.explain.view import View
from extender.core.forecast import Forecast
from extender.objects.decoding import timestamp
from extender.server.allowance import Allowance
from extender.server.reporter import Reporter
from extender.words import without_an_end

_IMMINENT = 10.0
_FAR, _FAR_SHARE = 300.0, 0.2
"""A move is far if it is so many seconds, and such a share of the wait that is left."""
_UNKNOWN_FOR, _KNOWN_FOR = 30.0, 300.0
"""How long a start must stay unknown to be withdrawn, and then stay known to be told again."""
_A_SECOND, _AT_ONCE = 1.0, 20.0


class Estimates:
    def __init__(self, view: View, reporter: Reporter) -> None:
        self._view, self._reporter = view, reporter
        self._allowance = Allowance(_A_SECOND, _AT_ONCE)
        self._version: tuple[int, ...] = ()
        self._told: dict[str, float | None] = {}
        """None if it was withdrawn."""
        self._turned_at: dict[str, float] = {}
        self._due: list[str] = []
        """The most urgent last."""

    def tell(self, forecast: Forecast, now: float) -> None:
        """As many as may be told by now."""
        if forecast.version != self._version:
            self._version = forecast.version
            self._review(forecast.starts, now)
        waiting = set(self._view.waiting()) if self._due or self._told else set()
        turned = self._settled_turns(forecast, waiting, now)
        while (self._due or turned) and not self._allowance.wait(now):
            if turned:
                self._write(turned.pop(), forecast, now)
            elif (gang := self._due.pop()) in waiting and gang in forecast.starts:
                self._write(gang, forecast, now)

    def _review(self, starts: dict[str, float], now: float) -> None:
        # One that leaves the line for a plan that fails comes back, and knows its time already.
        self._told = told = {
            gang: start
            for gang, start in self._told.items()
            if gang in starts or any(pod.pending for pod in self._view.pods_of(gang))
        }
        due = (g for g, start in starts.items() if g not in told or _is_far(told[g], start, now))
        self._due = sorted(due, key=lambda gang: (gang in told, starts[gang]), reverse=True)

    def _settled_turns(self, forecast: Forecast, waiting: set[str], now: float) -> list[str]:
        """The gangs that have lost their estimate, or have one again, for long enough to say so."""
        # A forecast without a version stands for none at all, as after an error.
        self._turned_at = {
            gang: self._turned_at.get(gang, now)
            for gang, told in self._told.items()
            if forecast.version and gang in waiting and (told is None) == (gang in forecast.starts)
        }
        return [
            gang
            for gang, since in reversed(self._turned_at.items())
            if now - since >= (_KNOWN_FOR if gang in forecast.starts else _UNKNOWN_FOR)
        ]

    def _write(self, gang: str, forecast: Forecast, now: float) -> None:
        start = forecast.starts.get(gang)
        if (start is not None and start <= now + _IMMINENT) or not (about := self._about(gang)):
            return
        self._allowance.spend(1, now)
        self._told[gang] = start
        self._turned_at.pop(gang, None)
        if start is not None:
            news = f"should start by about {timestamp(round(start))}, given the declared run times"
        elif names := forecast.undeclared.get(gang):
            news = f"its start is no longer known, since {without_an_end(names)}"
        else:
            news = "its start is no longer known"
        self._reporter.estimated(gang, about, f"gang {gang}: {news}")

    def _about(self, gang: str) -> Ref | None:
        members = self._view.members(gang)
        subject = members.group or next(iter(members.waiting), None)
        return Ref.to(subject) if subject else None


def _is_far(told: float | None, start: float, now: float) -> bool:
    if told is None:
        return False
    return abs(start - told) >= max(_FAR, _FAR_SHARE * (min(told, start) - now))
