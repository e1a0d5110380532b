"""The status of a PodGroup, written only when it differs from what the PodGroup shows."""

from msgspec.structs import replace

from extender.core.api.effects import WriteStatus
from extender.core.api.events import Mode
from extender.core.api.records import Dialect, GroupStatus, Phase, Ref
from extender.core.gangs.members import Census
from extender.core.state.memory import Gang
from extender.core.state.state import State

_VOLCANO_PHASES = {
    # Some operators create no pods before Inqueue, and only pods can take a place in line.
    "Pending": "Inqueue",
    "Failed": "Inqueue",
    "Scheduling": "Running",
    "Running": "Running",
    "Finished": "Completed",
}
_FINAL = ("Finished", "Failed", "Completed")


def write(state: State, gang: Gang, census: Census) -> None:
    group, settings = census.group, state.settings
    if group is None or state.memory.mode is not Mode.ACTIVE:
        return
    is_volcano = group.dialect is Dialect.VOLCANO
    if is_volcano:
        is_wanted = settings.volcano_status and (gang.ours or not census.pods)
    else:
        is_wanted = settings.status and gang.ours
    if not is_wanted:
        return
    shown = gang.written.get(group.dialect, group.status)
    status = _status(gang, census, shown)
    if is_volcano:
        phase = _VOLCANO_PHASES.get(status.phase, status.phase)
        status = replace(status, phase="Pending" if group.problem else phase)
    elif status.phase != "Pending" and not status.started:
        status = replace(status, started=int(state.now))
    if status != shown:
        gang.written[group.dialect] = status
        state.effects.append(WriteStatus(Ref.to(group), status))


def _status(gang: Gang, census: Census, shown: GroupStatus) -> GroupStatus:
    running = sum(pod.phase is Phase.RUNNING for pod in census.placed)
    succeeded = len(gang.finished.union(pod.uid for pod in census.succeeded))
    failed = len(census.failed)
    is_live = bool(census.placed or census.pending or census.gated)
    if not is_live and shown.phase in _FINAL and (succeeded < census.minimum or not census.pods):
        # Cleaning up a run's pods does not undo how it ended.
        succeeded, failed = max(succeeded, shown.succeeded), max(failed, shown.failed)
        return GroupStatus(shown.phase, 0, succeeded, failed, shown.started)
    phase = _phase(gang, census, running, succeeded) if census.minimum else "Pending"
    return GroupStatus(phase, running, succeeded, failed, shown.started)


def _phase(gang: Gang, census: Census, running: int, succeeded: int) -> str:
    finished, minimum = len(gang.finished), census.minimum
    if census.placed and census.missing(census.placed) <= finished:
        return "Running" if running and running + finished >= minimum else "Scheduling"
    live = len(census.placed) + len(census.pending) + len(census.gated)
    owners = {pod.owner.uid for pod in census.pods if pod.owner}
    if not live and any(pod.uid in owners for pod in census.failed):  # A driver has failed.
        return "Failed"
    if not live and succeeded >= minimum:
        return "Finished"
    return "Failed" if census.failed and live + succeeded < minimum else "Pending"
