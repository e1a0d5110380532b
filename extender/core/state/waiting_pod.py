"""An ordinary pod that kube-scheduler could not place, and that is in a team's queue."""

from msgspec import Struct, field

from extender.core.api.naming import gang_key
from extender.core.api.records import Ref
from extender.core.gangs.backoff import Backoff
from extender.core.gangs.making_room import RightToPreempt, Search


class WaitingPod(Struct, omit_defaults=True):
    pod: Ref
    since: float
    search: Search = field(default_factory=Search)
    right_to_preempt: RightToPreempt = field(default_factory=RightToPreempt)
    backoff: Backoff = field(default_factory=Backoff)
    turn_until: float | None = None
    was_early: bool = False
    """It has been offered room that we had not seen come free."""

    @property
    def key(self) -> str:
        return self.pod.uid

    @property
    def title(self) -> str:
        return f"pod {gang_key(self.pod.namespace, self.pod.name)}"

    def give_turn(self, until: float) -> None:
        self.turn_until, self.was_early = until, False

    def miss_turn(self, now: float) -> None:
        self.turn_until = None
        self.backoff.begin("kube-scheduler did not place it", now)
        self.right_to_preempt.see_plan_fail(now)

    def take_early_offer(self) -> bool:
        """Whether it is the first. If our cache is wrong, the second is believed."""
        is_first, self.was_early = not self.was_early, True
        return is_first
