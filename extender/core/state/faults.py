"""We fail closed, so an error about one gang or pod must go no further than that gang or pod.

The gang loses its plan, its room and its place in the queue, and is tried again after a back-off.
"""

from types import TracebackType

from msgspec.structs import replace

from extender.core.api.effects import Answer, Report, Step
from extender.core.api.records import Pod, Ref
from extender.core.gangs import refusals
from extender.core.gangs.gang import Gang
from extender.core.gangs.phase import GangPhase
from extender.core.state.state import State
from extender.words import printable

_MAX_ERROR = 200


class Contained:
    """Ends a block that raises, and sets aside the gang or the pod that the block was about."""

    __slots__ = ("_about", "_state")

    def __init__(self, state: State, about: str | Pod | Ref) -> None:
        """`about` is a pod, or the key of a gang or a waiting pod."""
        self._state, self._about = state, about

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, _kind: object, error: BaseException | None, _trace: TracebackType | None
    ) -> bool:
        if not isinstance(error, Exception):
            return False
        contain(self._state, self._about, error)
        return True


def contain(state: State, about: str | Pod | Ref, error: Exception) -> None:
    """For a `try` statement, which unlike `Contained` costs nothing until there is an error."""
    if isinstance(about, str):
        set_aside(state, about, error)
    else:
        _forget_pod(state, about.uid, error)


def set_aside(state: State, key: str, error: Exception) -> None:
    """Only the plainest steps are taken here, since any other may be the one that raises."""
    if key in state.waiting_pods:
        _forget_pod(state, key, error)
        return
    state.note_error(error)
    pods = sorted(state.cluster.pods_of(key), key=lambda pod: pod.name)
    old = state.gangs.get(key) or Gang(key)
    summary = replace(
        old.summary,
        is_ours=any(map(state.is_ours, pods)) or not pods,
        size=len(pods),
        placed=sum(pod.placed for pod in pods),
        pending=sum(pod.pending for pod in pods),
    )
    gang, refusal = old.set_aside(summary), refusals.set_aside(key, describe(error))
    gang.standing.set(refusal)
    gang.standing.take_news()
    gang.backoff.begin(describe(error), state.now)
    state.put_gang(gang)
    state.timers.remind(key, gang.backoff.until)

    calls = state.bind_calls.parked_for(key)
    state.bind_calls.unpark(calls)
    for call in calls:
        state.emit(Answer(call, refusal.text))
    state.queue.remove(key)
    state.growth.note(key, belongs=False)
    state.reservations.discard(key)
    state.work.see_room_grow()
    subjects = state.cluster.groups(key) or pods
    about = Ref.to(subjects[0]) if subjects else None
    state.emit(Report(key, Step.SET_ASIDE, refusal.text, about))


def is_unreadable(state: State, key: str) -> bool:
    """Whether even counting the gang's members raises, which must not be laid at another's door."""
    gang = state.gangs.get(key)
    if gang is not None and gang.phase is GangPhase.SET_ASIDE:
        try:
            state.members(key)
        except Exception:  # It was reported when the gang was set aside.
            return True
    return False


def describe(error: Exception) -> str:
    return printable(f"{type(error).__name__}: {error}"[:_MAX_ERROR])


def _forget_pod(state: State, uid: str, error: Exception) -> None:
    state.note_error(error)
    state.kept_out.take(uid)
    state.forget_waiting_pod(uid)
    state.reservations.discard(uid)
