"""A gang that preemption takes below its minimum goes whole.

kube-scheduler evicts on one node only, and a round of our own can stop halfway. So every gang
with a member among the victims is sentenced, and the sentence is carried out if the gang breaks.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from extender.core.api.naming import gang_keys
from extender.core.api.records import Pod
from extender.core.gangs.members import Census
from extender.core.preemption.eviction import RETRY_AFTER, budgets_allow, evict
from extender.core.state.memory import Gang, Sentence
from extender.core.state.state import State

_AWAITED_FOR, _PURSUED_FOR = 30.0, 300.0


def pass_on(
    state: State, victims: Iterable[Pod], preemptor: str, title: str, priority: int
) -> None:
    by_gang: dict[str, set[str]] = {}
    for pod in victims:
        for key in gang_keys(pod):
            by_gang.setdefault(key, set()).add(pod.uid)
    for key, uids in by_gang.items():
        if standing := of(state, key):
            uids.update(standing.victims)
        placed = state.census(key).placed
        outranked = tuple(pod.uid for pod in placed if pod.priority < priority)
        state.gangs[key].sentence = Sentence(
            preemptor,
            title,
            tuple(sorted(uids)),
            members=outranked if len(outranked) == len(placed) else (),
            until=state.now + _AWAITED_FOR,
        )


def of(state: State, key: str) -> Sentence | None:
    sentence = state.gangs[key].sentence
    return sentence if sentence and state.now < sentence.until else None


def carry_out(state: State, gang: Gang, census: Census, is_broken: bool) -> None:
    sentence = gang.sentence = of(state, gang.key)
    if sentence is None or not is_broken or gang.plan or not state.may_evict:
        return
    placed = {pod.uid: pod for pod in census.placed}
    rest = [placed[uid] for uid in sentence.members if uid in placed]
    if not rest or all(uid in placed for uid in sentence.victims):
        return
    if not sentence.is_begun:
        gang.sentence = replace(sentence, is_begun=True, until=state.now + _PURSUED_FOR)
    if may_evict_rest(state, gang, rest):
        message = f"Evicted with the rest of gang {gang.key} for {sentence.title}"
        evict(state, sentence.preemptor, rest, message)


def may_evict_rest(state: State, gang: Gang, rest: Iterable[Pod]) -> bool:
    """Whether to try now. If not, or if the try fails, the gang is reviewed again in a while."""
    is_due = state.now >= gang.spared_until
    if is_due:
        gang.spared_until = state.now + RETRY_AFTER
    state.timers.remind(gang.key, gang.spared_until)
    return is_due and budgets_allow(state, rest)
