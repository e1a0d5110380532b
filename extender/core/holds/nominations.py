"""Nominated pods: kube-scheduler keeps their room from pods of equal and lower priority."""

from extender.core.api.effects import Wake
from extender.core.api.naming import gang_key
from extender.core.api.records import Pod, Ref
from extender.core.gangs.members import Census
from extender.core.reservations.precedence import Purpose, Tier
from extender.core.reservations.reservations import Reservation, Seat
from extender.core.state.memory import Gang
from extender.core.state.state import State


def follow_nomination(state: State, pod: Pod) -> None:
    """Keep the same room in our model."""
    if not (pod.nominated and pod.pending):
        state.cancel(pod.uid, Purpose.NOMINATION)
        return
    title = f"pod {gang_key(pod.namespace, pod.name)}"
    seats = {pod.uid: Seat(pod.nominated, pod.shape)}
    tier = Tier(Purpose.NOMINATION, pod.priority)
    state.reserve(Reservation(pod.uid, title, tier, pod.created, seats))


def follow_members(state: State, census: Census) -> None:
    """A member that waits for its gang has room through a plan or not at all."""
    for pod in (*census.pending, *census.foreign):
        if pod.uid in census.waiting_by_uid:
            state.cancel(pod.uid, Purpose.NOMINATION)
        else:
            follow_nomination(state, state.cluster.latest(pod))


def withdraw(state: State, gang: Gang, census: Census) -> None:
    """Without a plan, a member's nomination would hold room in kube-scheduler for nothing."""
    for pod in census.waiting:
        if state.cluster.latest(pod).nominated and pod.uid not in gang.withdrawn:
            gang.withdrawn.add(pod.uid)
            state.effects.append(Wake(Ref.to(pod), nominate=""))
