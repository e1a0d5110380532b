"""Nominated pods: kube-scheduler keeps their room from pods of equal and lower priority."""

from extender.core.api.effects import Wake
from extender.core.api.naming import gang_key
from extender.core.api.records import Pod, Ref
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.reservations.reservation import Assignment, Reservation
from extender.core.state.state import State


def follow(state: State, pod: Pod) -> None:
    """Keep the same room in our model. Another scheduler's nominations mean nothing to ours."""
    if not (pod.nominated and pod.pending and pod.scheduler in state.settings.scheduler_names):
        state.cancel(pod.uid, Purpose.NOMINATION)
        return
    title = f"pod {gang_key(pod.namespace, pod.name)}"
    assignments = {pod.uid: Assignment.of(pod, pod.nominated)}
    class_ = ReservationClass(Purpose.NOMINATION, pod.priority)
    state.reserve(Reservation(pod.uid, title, class_, pod.created, assignments))


def follow_members(state: State, members: Members) -> None:
    """A member that waits for its gang has room through a plan or not at all."""
    for pod in (*members.pending, *members.foreign):
        if pod.uid in members.waiting_by_uid:
            state.cancel(pod.uid, Purpose.NOMINATION)
        else:
            follow(state, state.cluster.latest(pod))


def withdraw(state: State, gang: Gang, members: Members) -> None:
    """Without a plan, a member's nomination would hold room in kube-scheduler for nothing."""
    for pod in members.waiting:
        if state.cluster.latest(pod).nominated and gang.told.withdraw_nomination(pod):
            state.emit(Wake(Ref.to(pod), nominate=""))
