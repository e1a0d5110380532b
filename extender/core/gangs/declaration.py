"""What a gang's PodGroup, Job and members say of it, as far as they agree."""

from collections.abc import Callable, Collection, Iterable, Sequence
from operator import attrgetter
from typing import TypeAlias

from extender.core.api.naming import split_key
from extender.core.api.records import GROUP_DIALECTS, Dialect, Group, Job, Pod, Topology, Value
from extender.core.gangs import refusals
from extender.core.gangs.refusal import Refusal
from extender.core.gangs.workload import workload_of
from extender.core.placement.level import Levels

JobOf: TypeAlias = Callable[[Pod], Job | None]

_ANYWHERE = Topology()
_NONE = {_ANYWHERE}
_BY_JOB = {Dialect.JOB}
_memberships, _topology, _problem = map(attrgetter, ("memberships", "topology", "problem"))


class Asked(Value, frozen=True):
    """The levels that members have named, if they all name the same."""

    topology: Topology = Topology()
    by: str = ""
    """The UID of one of them."""
    workload: str = ""


NOT_ASKED = Asked()


class Declaration(Value, frozen=True):
    group: Group | None = None
    problem: Refusal | None = None
    minimum: int = 0
    """0 if it is not known."""
    topology: Topology = Topology()
    """What holds for all members, with each level as a path."""
    job: Job | None = None
    """If it is the Job that states the minimum."""
    is_divided: bool = False
    """Some members have a topology of their own."""
    asked: Asked = NOT_ASKED


def read(
    key: str,
    pods: Sequence[Pod],
    live: Sequence[Pod],
    groups: Sequence[Group],
    job_of: JobOf,
    levels: Levels,
    asked_before: Asked | None,
) -> Declaration:
    """`asked_before` is None if the gang is new to us."""
    name, speakers = split_key(key)[1], live or pods
    spoken: set[Dialect] = set()
    stated: set[int] = set()
    for memberships in set(map(_memberships, speakers)):
        for membership in memberships:
            if membership.name == name:
                spoken.add(membership.dialect)
                stated.add(membership.minimum)
    stated.discard(0)
    groups = [group for group in groups if group.dialect in spoken or not spoken]
    group, job = groups[0] if groups else None, None
    if not groups and (missing := [each for each in GROUP_DIALECTS if each in spoken]):
        return Declaration(group, refusals.no_pod_group(key, missing[0]))

    if len(stated) > 1 and _is_resized(live):
        newest = max(live, key=lambda pod: (not pod.node, pod.created, pod.version))
        stated = {each.minimum for each in newest.memberships if each.minimum}
    if spoken == _BY_JOB:
        job = job_of(max(speakers, key=lambda pod: pod.created))
        if job is None:
            return Declaration(group, refusals.no_job(key))
        stated = {job.size}
    topologies = set(map(_topology, live))
    asked = NOT_ASKED if topologies <= _NONE else _asked(live)
    if topologies == _NONE and asked_before != NOT_ASKED:
        asked = _asked_by_one_that_left(pods, live, asked_before)
        topologies = {asked.topology}
    for each in groups:
        if each.problem:
            return Declaration(group, refusals.bad_group(key, each.problem))
        stated.add(each.minimum)
    if len(stated) > 1:
        return Declaration(group, refusals.disagreement(key, "minimum", map(str, sorted(stated))))

    topology, problem, is_divided = _ANYWHERE, None, False
    if topologies - _NONE or any(each.topology != _ANYWHERE or each.sub_groups for each in groups):
        topology, problem, is_divided = _topology_of(key, groups, topologies, levels)
    if invalid := next(filter(_problem, live), None):
        problem = refusals.bad_member(key, invalid)
    return Declaration(group, problem, sum(stated), topology, job, is_divided, asked)


def _asked(pods: Iterable[Pod]) -> Asked:
    askers = {pod.topology: pod for pod in pods}
    named = {Topology(t.required, t.preferred): pod for t, pod in askers.items()}
    named.pop(_ANYWHERE, None)
    if len(named) != 1:
        return NOT_ASKED
    topology, pod = named.popitem()
    return Asked(topology, pod.uid, workload_of(pod))


def _asked_by_one_that_left(
    pods: Sequence[Pod], live: Sequence[Pod], before: Asked | None
) -> Asked:
    """It holds for the rest of its run. One that stays and asks no more has taken it back."""
    asked = before or _asked(pod for pod in pods if pod.terminating)
    if asked == NOT_ASKED or any(pod.uid == asked.by for pod in live):
        return NOT_ASKED
    return (
        asked if any(pod.node and workload_of(pod) == asked.workload for pod in live) else NOT_ASKED
    )


def _topology_of(
    key: str, groups: Sequence[Group], of_pods: Collection[Topology], levels: Levels
) -> tuple[Topology, Refusal | None, bool]:
    """A level holds for all if the PodGroup names it, or if no member names another."""
    of_groups = [each.topology for each in groups]
    of_parts = [policy.topology for each in groups for policy in each.sub_groups]
    every = (*of_groups, *of_pods, *of_parts)
    hard = {t.required for t in every} | {s.level for t in every for s in t.slices if s.is_required}
    if unknown := sorted(each for each in hard if levels.path(each) is None):
        return _ANYWHERE, refusals.unknown_level(key, unknown[0]), False
    shared, is_divided = [], any(t.slices for t in every) or any(t != _ANYWHERE for t in of_parts)
    for kind in ("required", "preferred"):
        stated, own = (
            {levels.path(getattr(each, kind)) or "" for each in found} - {""}
            for found in (of_groups, of_pods)
        )
        if len(stated) > 1:
            return _ANYWHERE, refusals.disagreement(key, f"{kind} topology", sorted(stated)), False
        shared.append(min(stated or (own if len(own) == 1 else {""})))
        is_divided |= bool(own - {shared[-1]})
    return Topology(shared[0], shared[1]), None, is_divided


def _is_resized(live: Sequence[Pod]) -> bool:
    """A controller changes its template, where authors of bare pods would merely disagree."""
    is_one_workload = len(set(map(workload_of, live))) == 1 and all(pod.owner for pod in live)
    return is_one_workload or any(pod.node for pod in live)
