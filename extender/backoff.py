"""The one doubling back-off. It keeps no count, so that the engine can store its own."""

from dataclasses import dataclass
from math import ceil, log2


@dataclass(frozen=True)
class Doubling:
    first: float
    longest: float

    def delay(self, failures_before: int) -> float:
        """Seconds to wait after a failure that this many others came before."""
        doublings = min(failures_before, ceil(log2(self.longest / self.first)))
        return min(self.first * 2.0**doublings, self.longest)
