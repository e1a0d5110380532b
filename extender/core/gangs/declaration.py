"""What a gang's PodGroup, Job and members say of it, as far as they agree."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from extender.core.api.naming import split_key
from extender.core.api.records import GROUP_DIALECTS, Dialect, Group, Job, Pod, Topology
from extender.core.gangs import refusals
from extender.core.gangs.refusal import Refusal
from extender.core.gangs.workload import workload_of

JobOf: TypeAlias = Callable[[Pod], Job | None]


class Declaration(NamedTuple):
    group: Group | None = None
    problem: Refusal | None = None
    minimum: int = 0
    """0 if it is not known."""
    topology: Topology = Topology()
    job: Job | None = None
    """If it is the Job that states the minimum."""


def read(
    key: str, pods: Sequence[Pod], live: Sequence[Pod], groups: Sequence[Group], job_of: JobOf
) -> Declaration:
    name, speakers = split_key(key)[1], live or pods
    named = {each for pod in speakers for each in pod.memberships if each.name == name}
    spoken = {each.dialect for each in named}
    groups = [group for group in groups if group.dialect in spoken or not spoken]
    group = groups[0] if groups else None
    for each in groups:
        if each.problem:
            return Declaration(group, refusals.bad_group(key, each.problem))
    if not groups and (missing := [each for each in GROUP_DIALECTS if each in spoken]):
        return Declaration(group, refusals.no_pod_group(key, missing[0]))

    stated, job = {each.minimum for each in named if each.minimum}, None
    if len(stated) > 1 and _is_resized(live):
        newest = max(live, key=lambda pod: (not pod.node, pod.created, pod.version))
        stated = {each.minimum for each in newest.memberships if each.minimum}
    if spoken == {Dialect.JOB}:
        job = job_of(max(speakers, key=lambda pod: pod.created))
        if job is None:
            return Declaration(group, refusals.no_job(key))
        stated = {job.size}
    minimums = sorted(stated | {each.minimum for each in groups})
    if len(minimums) > 1:
        return Declaration(group, refusals.disagreement(key, "minimum", map(str, minimums)))

    topologies = {pod.topology for pod in live} | {each.topology for each in groups}
    required = sorted({each.required for each in topologies} - {""})
    preferred = sorted({each.preferred for each in topologies} - {""})
    problems = [refusals.bad_member(key, pod) for pod in live if pod.problem]
    for what, keys in (("required", required), ("preferred", preferred)):
        if len(keys) > 1:
            problems.append(refusals.disagreement(key, f"{what} topology", keys))
    topology = Topology(*(keys[0] if keys else "" for keys in (required, preferred)))
    return Declaration(group, next(iter(problems), None), sum(minimums), topology, job)


def _is_resized(live: Sequence[Pod]) -> bool:
    """A controller changes its template, where authors of bare pods would merely disagree."""
    is_one_workload = len(set(map(workload_of, live))) == 1 and all(pod.owner for pod in live)
    return is_one_workload or any(pod.node for pod in live)
