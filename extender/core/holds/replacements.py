"""The room of a lost member waits for its replacement, and that of a crashed run for its retry."""

from collections.abc import Mapping

from msgspec.structs import replace

from extender.core.api.naming import split_key
from extender.core.api.records import Phase, Pod, Ref
from extender.core.gangs.gang import Gang
from extender.core.gangs.losses import Loss
from extender.core.gangs.members import Members
from extender.core.reservations.displacement import Share
from extender.core.reservations.precedence import Purpose, ReservationClass
from extender.core.reservations.reservation import Reservation
from extender.core.state.state import State


def keep(state: State, gang: Gang, members: Members) -> None:
    if not (gang.losses.lost or gang.losses.crashed_at):
        state.cancel(gang.key, Purpose.REPLACEMENT)
    elif gang.summary.is_ours and members.lost:
        _keep_for_members(state, gang, members)
    elif failed := _crashed(state, gang, members):
        _keep_for_retry(state, gang, members, failed)
    else:
        gang.losses.forget()
        state.cancel(gang.key, Purpose.REPLACEMENT)


def _keep_for_members(state: State, gang: Gang, members: Members) -> None:
    kept, free = {}, {}
    for uid, loss in list(gang.losses.lost.items())[-members.lost :]:
        pod = _find(state, gang, uid, loss)
        if pod is not None and pod.takes_room:  # It keeps its own room while it terminates.
            if not pod.placed:
                kept[uid] = loss
            continue
        until = loss.until or state.now + members.timeout
        if state.nodes.get(loss.assignment.node) and not state.has_come(gang.key, until):
            kept[uid] = free[uid] = replace(loss, until=until)
    gang.losses.keep(kept)
    if gang.plan is not None:  # Other replacements may be yet to come.
        planned = [each.node for each in state.planned(gang.plan).assignments.values()]
        free = {uid: free[uid] for uid in gang.losses.left_by(planned) if uid in free}
    _reserve(state, gang, free, members.placed)


def _crashed(state: State, gang: Gang, members: Members) -> list[Pod]:
    """The members, if all have failed and something may yet retry them."""
    if members.placed or not gang.summary.is_ours:
        return []
    pods = [_find(state, gang, uid, loss) for uid, loss in gang.losses.lost.items()]
    failed = [pod for pod in pods if pod and pod.phase is Phase.FAILED and not pod.terminating]
    is_over = any(job.is_over for pod in failed if (job := state.cluster.job_of(pod)))
    # Nothing retries a lone pod that has no owner, such as the driver of a spark-submit.
    is_lone = members.minimum < 2 and not all(pod.owner for pod in failed)
    return [] if len(failed) < len(pods) or is_over or is_lone else failed


def _keep_for_retry(state: State, gang: Gang, members: Members, failed: list[Pod]) -> None:
    is_kept = not state.has_come(gang.key, gang.losses.see_crash(state.now) + members.timeout)
    lost = {
        u: each for u, each in gang.losses.lost.items() if state.nodes.get(each.assignment.node)
    }
    _reserve(state, gang, lost if is_kept and gang.plan is None else {}, failed)
    if not (is_kept or members.pending):
        gang.losses.forget()


def _reserve(state: State, gang: Gang, lost: Mapping[str, Loss], pods: list[Pod]) -> None:
    if not lost:
        state.cancel(gang.key, Purpose.REPLACEMENT)
        return
    share = Share.firm(state.books.path_of(pods[0]))
    class_ = ReservationClass(Purpose.REPLACEMENT, min(pod.priority for pod in pods), share=share)
    assignments = {uid: each.assignment for uid, each in lost.items()}
    age = min(pod.created for pod in pods)
    state.reserve(Reservation(gang.key, gang.title, class_, age, assignments))


def _find(state: State, gang: Gang, uid: str, loss: Loss) -> Pod | None:
    return state.cluster.find(Ref(split_key(gang.key)[0], loss.name, uid))
