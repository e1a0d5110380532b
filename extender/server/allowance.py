"""So much a second, of which some may be saved up."""


class Allowance:
    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst = rate, burst
        self._full_at = 0.0

    def spend(self, amount: float, now: float) -> None:
        self._full_at = max(self._full_at, now) + amount / self._rate

    def wait(self, now: float) -> float:
        """Seconds until it is no longer overdrawn."""
        return max(self._full_at - now - self._burst / self._rate, 0.0)
