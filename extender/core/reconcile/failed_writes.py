"""A write that the API server would not take is told to the gang that it was for."""

from extender.core.api.effects import Step
from extender.core.api.events import WriteFailed
from extender.core.api.naming import gang_key, gang_keys
from extender.core.state.faults import Contained
from extender.core.state.state import State


def note_failed_write(state: State, failure: WriteFailed) -> None:
    about = failure.about
    pod, claim = state.cluster.find(about), state.cluster.device_claim(about.namespace, about.name)
    if claim is not None and claim.uid == about.uid:
        users = state.cluster.users_of(claim)
        keys = tuple(sorted({key for user in users for key in gang_keys(user)}))
        write = f"give back ResourceClaim {about.name}"
    elif about.dialect is None:
        keys, write = gang_keys(pod) if pod else (), f"wake pod {about.name}"
    else:
        keys, write = (gang_key(about.namespace, about.name),), "write its status"
    for gang in filter(None, map(state.gangs.get, keys)):
        key = gang.key
        if gang.plan is not None and pod is not None:
            gang.plan.stragglers.note_denied_wake(failure.error)
        elif gang.plan is not None:
            gang.told.see_give_back_fail(about.name)
        with Contained(state, key):
            state.report(key, Step.WRITE_FAILED, f"gang {key}: cannot {write}: {failure.error}")
