"""Past use: what each queue has used beyond its guarantee, averaged with a half-life.

Use is constant between two changes, so the average is exact and needs no timer.
"""

from collections.abc import Container

from msgspec import Struct

from extender.core.api.records import Amounts, PastUse

_NEGLIGIBLE = 1e-9
_NONE = PastUse()


def average_at(past: PastUse, now: float, half_life: float) -> dict[str, float]:
    if not half_life:
        return {}
    kept = 0.5 ** (max(now - past.at, 0.0) / half_life)
    average = {resource: amount * kept for resource, amount in past.average}
    for resource, amount in past.since:
        average[resource] = average.get(resource, 0.0) + amount * (1 - kept)
    return average


class History(Struct, omit_defaults=True):
    past: dict[str, PastUse] = {}

    def of(self, queue: str) -> PastUse:
        return self.past.get(queue, _NONE)

    def recall(self, queue: str, past: PastUse) -> None:
        """From the queue's status, unless we know better."""
        self.past.setdefault(queue, past)

    def see(self, queue: str, beyond: Amounts, now: float, half_life: float) -> bool:
        """Whether that is a change."""
        past = self.of(queue)
        if beyond == past.since:
            return False
        average = sorted(average_at(past, now, half_life).items())
        self.past[queue] = PastUse(
            tuple(each for each in average if each[1] > _NEGLIGIBLE), now, beyond
        )
        return True

    def keep_only(self, queues: Container[str]) -> None:
        self.past = {queue: past for queue, past in self.past.items() if queue in queues}
