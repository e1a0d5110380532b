"""All that is remembered of one gang, in parts that only their own methods change."""

from typing import Self

from msgspec import Struct, field

from extender.core.api.records import Dialect, Group, GroupStatus, Topology, Value
from extender.core.gangs.backoff import Backoff
from extender.core.gangs.cascade import Cascade
from extender.core.gangs.grant import Grant
from extender.core.gangs.lessons import Lessons
from extender.core.gangs.losses import Losses
from extender.core.gangs.making_room import RightToPreempt, Search
from extender.core.gangs.members import Members
from extender.core.gangs.notices import StandingRefusal, Told
from extender.core.gangs.phase import GangPhase, Lifecycle
from extender.core.gangs.plan import Plan
from extender.core.gangs.quota_admission import QuotaAdmission
from extender.core.gangs.run import Run


class Summary(Value, frozen=True):
    """Of its members when it was last reconciled, since counting a large gang's is dear."""

    is_ours: bool = False
    minimum: int = 0
    size: int = 0
    placed: int = 0
    pending: int = 0
    topology: Topology = Topology()
    started: bool = False
    """Every run has its minimum, and no member has a sub-group to wait for."""
    is_divided: bool = False
    """Members have topologies of their own."""

    def following(self, members: Members) -> Self:
        is_ours = members.is_ours if members.pods else self.is_ours
        counts = len(members.pods), len(members.placed), len(members.pending)
        started = members.started and not members.policies
        return type(self)(
            is_ours, members.minimum, *counts, members.topology, started, members.is_divided
        )


class Gang(Struct, omit_defaults=True, gc=False):
    key: str
    summary: Summary = Summary()
    lifecycle: Lifecycle = field(default_factory=Lifecycle)
    standing: StandingRefusal = field(default_factory=StandingRefusal)
    told: Told = field(default_factory=Told)
    backoff: Backoff = field(default_factory=Backoff)
    lessons: Lessons = field(default_factory=Lessons)
    search: Search = field(default_factory=Search)
    right_to_preempt: RightToPreempt = field(default_factory=RightToPreempt)
    run: Run = field(default_factory=Run)
    losses: Losses = field(default_factory=Losses)
    cascade: Cascade = field(default_factory=Cascade)
    written: dict[Dialect, GroupStatus] = {}
    """Status that the watch has not shown yet."""
    grant: Grant = field(default_factory=Grant)
    admission: QuotaAdmission = field(default_factory=QuotaAdmission)

    @property
    def title(self) -> str:
        return f"gang {self.key}"

    @property
    def phase(self) -> GangPhase:
        return self.lifecycle.phase

    @property
    def plan(self) -> Plan | None:
        return self.lifecycle.plan

    @property
    def is_growing(self) -> bool:
        return self.grant.asked_at is not None and self.phase is not GangPhase.SET_ASIDE

    def follow(self, members: Members) -> None:
        self.summary = self.summary.following(members)
        pending = {pod.uid for pod in members.pending}
        self.told.keep_only(pending)
        self.lessons.keep_only(pending)

    def start_afresh(self) -> None:
        """Its members or its PodGroup have changed."""
        self.backoff.reset()
        self.standing.outdate()

    def shown_status(self, group: Group) -> GroupStatus:
        return self.written.get(group.dialect, group.status)

    def note_status_written(self, group: Group, status: GroupStatus) -> None:
        self.written[group.dialect] = status

    def see_group(self, group: Group) -> None:
        self.written.pop(group.dialect, None)

    def set_aside(self, summary: Summary) -> Self:
        """A gang in its place with no plan, which keeps only what the API cannot tell again."""
        self.right_to_preempt.forfeit()
        return type(self)(
            self.key,
            summary,
            Lifecycle(GangPhase.SET_ASIDE),
            told=self.told,
            backoff=self.backoff,
            right_to_preempt=self.right_to_preempt,
            run=self.run,
            cascade=self.cascade,
            grant=self.grant,
        )
