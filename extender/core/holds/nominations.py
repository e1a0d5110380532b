"""Nominated pods: kube-scheduler keeps their room from pods of equal and lower priority."""

from math import inf

from extender.core.api.effects import Wake
from extender.core.api.events import Candidate
from extender.core.api.records import Pod, Ref
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.preemption.preemptor import NOMINATE_AFTER
from extender.core.reservations.displacement import Rank, Share, may_displace
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import TELL, State


def follow(state: State, pod: Pod) -> None:
    """Keep the same room in our model.

    kube-scheduler keeps it for its other profiles' pods too, and a direct binding does not ask.
    """
    counts = state.settings.direct_bind or pod.scheduler in state.settings.scheduler_names
    if not (pod.nominated and pod.pending and counts):
        state.cancel(pod.uid, Purpose.NOMINATION)
        return
    # kube-scheduler keeps that room from guaranteed work too.
    share = Share.firm(state.books.path_of(pod))
    class_ = ReservationClass(Purpose.NOMINATION, pod.priority, share=share)
    state.reserve(Reservation.for_pod(pod, class_, pod.nominated))


def follow_members(state: State, members: Members) -> None:
    """A member that waits for its gang has room through a plan or not at all."""
    waiting = members.waiting_by_uid
    for uid in waiting.keys() & state.reservations.by_holder.keys():
        state.cancel(uid, Purpose.NOMINATION)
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
    rank = Rank(pod.priority, held.class_.share)
    going = (each for each in pods if each.gone_by and not each.is_stand_in)
    uids = sorted(each.uid for each in going if may_displace(rank, state.rank_of(each)))
    return {pod.nominated: Candidate(tuple(uids))} if uids else {}


def _lingers(state: State, gang: Gang, node: str) -> bool:
    pods = (pod for pod in state.room.pods_on(node).values() if pod.terminating)
    times = (state.evictions.see_terminating(pod, state.now) for pod in pods)
    return state.has_come(TELL + gang.key, min(times, default=inf) + NOMINATE_AFTER)
