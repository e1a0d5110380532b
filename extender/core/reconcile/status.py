"""The status of a PodGroup, written only when it differs from what the PodGroup shows."""

from msgspec.structs import replace

from extender.core.api.effects import WriteStatus
from extender.core.api.records import Dialect, GroupStatus, Phase, Ref
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.run import Run
from extender.core.reconcile import resource_quotas
from extender.core.state.state import State

_VOLCANO_PHASES = {
    # Some operators create no pods before Inqueue, and only pods can take a place in the queue.
    "Pending": "Inqueue",
    "Failed": "Inqueue",
    "Scheduling": "Running",
    "Running": "Running",
    "Finished": "Completed",
}
_FINAL = ("Finished", "Failed", "Completed")


def write(state: State, gang: Gang, members: Members) -> None:
    group, settings = members.group, state.settings
    if group is None or not state.activity.is_active:
        return
    is_volcano = group.dialect is Dialect.VOLCANO
    if is_volcano:
        is_wanted = settings.volcano_status and (gang.summary.is_ours or not members.pods)
    else:
        is_wanted = settings.status and gang.summary.is_ours
    if not is_wanted:
        return
    shown = gang.shown_status(group)
    status = _status(gang.run, members, shown)
    if is_volcano:
        phase = _VOLCANO_PHASES.get(status.phase, status.phase)
        if not resource_quotas.applies(state, members):
            gang.admission.decide(None)
        elif gang.admission.is_let_in is None and phase == "Inqueue":
            state.work.recheck_quotas(group.namespace)
            return
        is_held_back = phase == "Inqueue" and gang.admission.is_let_in is False
        status = replace(status, phase="Pending" if group.problem or is_held_back else phase)
    elif status.phase != "Pending" and not status.started:
        status = replace(status, started=int(state.now))
    if status != shown:
        gang.note_status_written(group, status)
        state.emit(WriteStatus(Ref.to(group), status))


def _status(run: Run, members: Members, shown: GroupStatus) -> GroupStatus:
    running = sum(pod.phase is Phase.RUNNING for pod in members.placed)
    succeeded = run.finished + sum(pod.uid not in run.succeeded for pod in members.succeeded)
    failed = len(members.failed)
    is_live = bool(members.placed or members.pending or members.gated)
    if not is_live and shown.phase in _FINAL and (succeeded < members.minimum or not members.pods):
        # Cleaning up a run's pods does not undo how it ended.
        succeeded, failed = max(succeeded, shown.succeeded), max(failed, shown.failed)
        return GroupStatus(shown.phase, 0, succeeded, failed, shown.started)
    phase = _phase(run, members, running, succeeded) if members.minimum else "Pending"
    return GroupStatus(phase, running, succeeded, failed, shown.started)


def _phase(run: Run, members: Members, running: int, succeeded: int) -> str:
    minimum = members.minimum
    if members.placed and not members.split_by:
        whole = min(minimum, run.whole_with or minimum)
        return "Running" if running and running + run.finished >= whole else "Scheduling"
    live = len(members.placed) + len(members.pending) + len(members.gated)
    owners = {pod.owner.uid for pod in members.pods if pod.owner}
    if not live and any(pod.uid in owners for pod in members.failed):  # A driver has failed.
        return "Failed"
    if not live and succeeded >= minimum:
        return "Finished"
    return "Failed" if members.failed and live + succeeded < minimum else "Pending"
