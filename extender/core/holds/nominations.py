"""Nominated pods: kube-scheduler keeps their room from pods of equal and lower priority."""

from math import inf

from extender.core.api.effects import Wake
from extender.core.api.events import Candidate
from extender.core.api.naming import gang_key
from extender.core.api.records import Pod, Ref
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.preemption.preemptor import NOMINATE_AFTER
from extender.core.reservations.displacement import may_displace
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
    waiting = members.waiting_by_uid
    for held in list(state.reservations.made_for(Purpose.NOMINATION)) if waiting else ():
        if held.holder in waiting:
            state.cancel(held.holder, Purpose.NOMINATION)
    for pod in members.pending if len(members.pending) > len(waiting) else ():
        if pod.uid not in waiting:
            follow(state, state.cluster.latest(pod))


def keep_true(state: State, gang: Gang, members: Members) -> None:
    """Without a plan, a member is nominated only while victims leave its node.

    An autoscaler then buys no node for it. Otherwise kube-scheduler would hold room for nothing.
    """
    held = state.reservations.get(gang.key, Purpose.PREEMPTION)
    assignments = held.assignments if held else {}
    nodes = {each.node for each in assignments.values()}
    for pod in map(state.cluster.latest, members.waiting):
        if pod.nominated:
            if pod.nominated not in nodes and gang.told.withdraw_nomination(pod):
                state.emit(Wake(Ref.to(pod), nominate=""))
        elif each := assignments.get(pod.uid):
            is_due = _lingers(state, gang, each.node)
            if is_due and gang.told.nominate(pod):
                state.emit(Wake(Ref.to(pod), nominate=each.node))


def leaving(state: State, gang: Gang, pod: Pod) -> dict[str, Candidate]:
    """The member's node, with the pods that are leaving it: a preemption that evicts nobody new.

    kube-scheduler clears the nomination of a pod for which it is told of no candidate.
    """
    held = state.reservations.get(gang.key, Purpose.PREEMPTION)
    if held is None or not any(each.node == pod.nominated for each in held.assignments.values()):
        return {}
    pods = state.room.pods_on(pod.nominated).values()
    uids = sorted(p.uid for p in pods if p.gone_by and not p.is_stand_in and may_displace(pod, p))
    return {pod.nominated: Candidate(tuple(uids))} if uids else {}


def _lingers(state: State, gang: Gang, node: str) -> bool:
    pods = (pod for pod in state.room.pods_on(node).values() if pod.terminating)
    times = (state.evictions.see_terminating(pod, state.now) for pod in pods)
    return state.has_come(gang.key, min(times, default=inf) + NOMINATE_AFTER)
