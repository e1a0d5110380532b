"""A wake or a status that the API server would not take is told to the gang that it was for."""

from extender.core.api.effects import Step
from extender.core.api.events import WriteFailed
from extender.core.api.naming import gang_key, gang_keys
from extender.core.state.faults import Contained
from extender.core.state.state import State


def note_failed_write(state: State, failure: WriteFailed) -> None:
    about = failure.about
    if about.dialect is None:
        pod = state.cluster.find(about)
        keys, write = gang_keys(pod) if pod else (), f"wake pod {about.name}"
    else:
        keys, write = (gang_key(about.namespace, about.name),), "write its status"
    for gang in filter(None, map(state.gangs.get, keys)):
        key = gang.key
        if gang.plan is not None and about.dialect is None:
            gang.plan.stragglers.note_denied_wake(failure.error)
        with Contained(state, key):
            state.report(key, Step.WRITE_FAILED, f"gang {key}: cannot {write}: {failure.error}")
