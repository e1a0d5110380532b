"""Cascading eviction: a gang that preemption splits goes whole.

kube-scheduler evicts on one node only, and a round of our own can stop halfway. So every gang with
a member among the victims is put under threat, which is carried out if the gang is split.
"""

from collections.abc import Callable, Iterable

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.preemption.eviction import budgets, evict
from extender.core.state.state import State


def threaten(
    state: State, victims: Iterable[Pod], key: str, title: str, covers: Callable[[Pod], bool]
) -> None:
    by_gang: dict[str, set[str]] = {}
    for pod in victims:
        for gang in gang_keys(pod):
            by_gang.setdefault(gang, set()).add(pod.uid)
    for gang, uids in by_gang.items():
        runs = state.members(gang).runs
        placed = [p for run in runs if any(p.uid in uids for p in run.placed) for p in run.placed]
        followers = placed if all(map(covers, placed)) else []
        state.gangs[gang].cascade.threaten(key, title, uids, (p.uid for p in followers), state.now)


def carry_out(state: State, gang: Gang, members: Members) -> None:
    if gang.cascade.threat is None:
        return
    gang.cascade.expire(state.now)
    threat = gang.cascade.threat
    if (
        threat is None
        or not (members.split_by or members.broken)
        or gang.plan
        or not state.may_evict
    ):
        return
    placed = {pod.uid: pod for pod in members.placed}
    split = {pod.uid for run in members.split_runs for pod in run.placed}
    split.update(pod.uid for pod in members.broken)
    rest = [placed[uid] for uid in threat.followers if uid in split]
    if not rest or all(uid in placed for uid in threat.victims):
        return
    gang.cascade.begin(state.now)
    if may_evict_rest(state, gang, rest):
        message = f"Evicted with the rest of gang {gang.key} for {threat.title}"
        evict(state, threat.preemptor, rest, message)


def may_evict_rest(state: State, gang: Gang, rest: Iterable[Pod]) -> bool:
    """Whether to try now. If not, or if the try fails, the gang is reconciled again in a while."""
    is_due = gang.cascade.take_try(state.now)
    state.timers.remind(gang.key, gang.cascade.next_try)
    return is_due and budgets(state).allow(rest)
