"""Brings every story up to a cache that may have changed out of sight.

What has begun meanwhile is dated by the pods' own times. What has ended is taken to have ended when
it was last seen.
"""

from collections.abc import Sequence

from extender.core.api.effects import Effect, Report, Step
from extender.core.api.naming import gang_keys
from extender.core.api.records import Group, Pod
from extender.core.explain.pictures import GangState, GangView
from extender.offline.timeline.narrator import explain, tell_queue
from extender.offline.timeline.register import Register
from extender.offline.timeline.story import Chapter, Run, State
from extender.words import natural


def take_stock(
    register: Register, effects: Sequence[Effect], unseen_since: float, cause: str = ""
) -> None:
    """`unseen_since` is 0 the first time. `cause` is the kind of break, if there was one."""
    register.see_all_again(unseen_since, is_break=bool(cause))
    for run in register.runs:
        _end_what_is_over(register, run, unseen_since, is_break=bool(cause))
    known = {run for run in register.runs if run.has_begun}
    for group in register.view.records(Group):
        register.meet(group, listed=True)
    members = filter(gang_keys, register.view.records(Pod))
    for pod in sorted(members, key=lambda pod: (pod.created, natural(pod.name))):
        register.meet(pod, listed=True)

    views = {each.name: each for each in register.view.gangs(register.now)}
    reports = (each for each in effects if isinstance(each, Report))
    about_to_be_told = {e.gang for e in reports if e.step in (Step.COMPLETE, Step.WAITING)}
    for run in [run for run in register.runs if run.roll.is_live]:
        view = views.get(run.gang)
        run.verdict = _verdict(view, run.verdict)
        if run.verdict == "reserved" and not register.runs.has_turn(run, register.view):
            run.verdict = "waiting"
        _catch_up(register, run, unseen_since)
        is_held = run.state in ("waiting", "reserved")
        lacks_reason = is_held and run.gang not in about_to_be_told
        if run in known:
            if cause and is_held:
                _tell(register, run, "Resumed", f"still waiting after {cause}", lacks_reason)
        elif lacks_reason or run.state == "running":
            standing = view.state if view and (is_held or view.state is GangState.SPLIT) else None
            when = f"when the recording {'resumes' if unseen_since else 'starts'}"
            _tell(register, run, "Found", f"{standing or run.state} {when}", lacks_reason)
        tell_queue(register, run)
    register.update()


def _end_what_is_over(register: Register, run: Run, unseen_since: float, is_break: bool) -> None:
    if not run.roll.is_live:
        register.runs.move(run, None, unseen_since)
    elif is_break and run.state == "reserved":  # The plan may have gone with its extender.
        run.verdict = "waiting"
        register.runs.move(run, "waiting", unseen_since)


def _verdict(view: GangView | None, before: State) -> State:
    """An engine that does not act has no view, and that of a split gang hides its plan."""
    if view is None:
        return before
    if view.state is GangState.SPLIT:
        return "reserved" if before == "reserved" else "waiting"
    if view.state is GangState.PLANNED:
        return "reserved"
    return "running" if view.state is GangState.RUNNING else "waiting"


def _catch_up(register: Register, run: Run, unseen_since: float) -> None:
    state, at = run.due_state(), register.now
    if state is None or state == run.state:
        return
    if state == "running":
        if not run.has_begun:
            run.waited = None
        if unseen_since:
            bound = max(pod.bound_at for pod in register.pods(run, run.roll.placed))
            at = register.within(bound, unseen_since)
    elif run.state in (None, "running"):
        came = min(pod.created for pod in register.pods(run, run.roll.pending))
        register.runs.move(run, "waiting", register.within(came, unseen_since))
    register.runs.move(run, state, at)


def _tell(register: Register, run: Run, step: str, news: str, with_reason: bool) -> None:
    chapter = run.tell(Chapter(register.now, step, news))
    if with_reason and (reason := explain(register, run, chapter)):
        chapter.message += f"; {reason}"
