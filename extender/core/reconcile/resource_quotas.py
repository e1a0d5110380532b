"""Letting Volcano PodGroups in, so that two do not each take half of a ResourceQuota."""

from collections import Counter
from collections.abc import Iterator

from extender.core.api.naming import gang_key, split_key
from extender.core.api.records import Amounts, Dialect, Group, ResourceQuota
from extender.core.fit.rules import takes
from extender.core.fit.shortage import remainder
from extender.core.gangs.members import Members
from extender.core.state.state import State

_LET_IN = ("Inqueue", "Running")


def applies(state: State, members: Members) -> bool:
    """A group that has pods is in, whatever the quota says by now."""
    group = members.group
    if not (state.settings.volcano_status and group and group.dialect is Dialect.VOLCANO):
        return False
    return bool(group.resources and not members.pods and state.cluster.quotas(group.namespace))


def let_in(state: State, namespace: str) -> None:
    """Those that are in already keep their place, and the others follow by age."""
    quotas, promised, waiting = state.cluster.quotas(namespace), Counter[str](), []
    for group in state.cluster.groups_in(namespace, Dialect.VOLCANO):
        gang = state.gangs.get(key := gang_key(namespace, group.name))
        if pods := state.cluster.pods_of(key):
            if not all(pod.ended or pod.terminating for pod in pods):
                promised.update(dict(remainder(group.resources, (pod.shape for pod in pods))))
        elif gang is not None and (phase := gang.shown_status(group).phase) != "Completed":
            waiting.append((phase not in _LET_IN, group.created, key, group))
    for *_, key, group in sorted(waiting):
        wanted = promised + Counter(dict(group.resources))
        fits = not any(_exceeded(each, _of(group, wanted)) for each in quotas)
        promised = wanted if fits else promised
        if state.gangs[key].admission.decide(fits):
            state.work.reconcile(key)


def in_the_way(state: State, members: Members) -> Iterator[tuple[ResourceQuota, list[str]]]:
    """Each quota that may be why the gang lacks members, and its resources that are short."""
    like = next(iter(members.pending or members.placed), None)
    gang = state.gangs.get(members.key)
    is_held_back = applies(state, members) and gang and gang.admission.is_let_in is False
    wanted = takes(like.shape.as_written) if like else members.resources
    for quota in sorted(state.cluster.quotas(split_key(members.key)[0]), key=lambda q: q.name):
        limited = [name for name, _ in wanted if name in dict(quota.hard)]
        if short := _exceeded(quota, wanted) or (limited if is_held_back else []):
            yield quota, short


def _of(group: Group, amounts: Counter[str]) -> Amounts:
    return tuple((name, amounts[name]) for name, _ in group.resources)


def _exceeded(quota: ResourceQuota, more: Amounts) -> list[str]:
    hard, used = dict(quota.hard), dict(quota.used)
    return [
        name for name, amount in more if name in hard and used.get(name, 0) + amount > hard[name]
    ]
