"""The status of a PodGroup, written only when it differs from what the PodGroup shows."""

from msgspec.structs import replace

from extender.core.census import Census
from extender.core.effects import Ref, WriteStatus
from extender.core.events import Mode
from extender.core.memory import Gang
from extender.core.records import Dialect, GroupStatus, Phase
from extender.core.state import State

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
    succeeded, failed = len(census.succeeded), len(census.failed)
    live = len(census.placed) + len(census.pending) + len(census.gated)
    phase, minimum = "Pending", census.minimum
    if not live and shown.phase in _FINAL and succeeded < max(minimum, 1):
        # Cleaning up a run's pods does not undo how it ended.
        phase = shown.phase
        succeeded, failed = max(succeeded, shown.succeeded), max(failed, shown.failed)
    elif not minimum:
        pass
    elif census.placed and census.missing(census.placed) <= gang.finished:
        phase = "Running" if running and running + gang.finished >= minimum else "Scheduling"
    elif not live and succeeded >= minimum:
        phase = "Finished"
    elif failed and live + succeeded < minimum:
        phase = "Failed"
    return GroupStatus(phase, running, succeeded, failed, shown.started)
