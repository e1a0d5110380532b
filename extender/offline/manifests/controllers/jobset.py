"""JobSet: a Job for each replica of each replicated job. It writes no PodGroup."""

from collections import Counter
from collections.abc import Iterator, Mapping

from extender.core.api.naming import gang_keys
from extender.offline.manifests.controllers.exclusive import exclusive, key_of
from extender.offline.manifests.expansion import Expansion, Replicas
from extender.offline.manifests.manifest import Json, Manifest
from extender.offline.manifests.workloads import job_replicas

_PREFIX, _ALPHA = "jobset.sigs.k8s.io/", "alpha.jobset.sigs.k8s.io/"
_EXCLUSIVE, _BY_NODE_SELECTOR = _ALPHA + "exclusive-topology", _ALPHA + "node-selector"
_JOB_KEY = _PREFIX + "job-key"


def expand(job_set: Manifest, into: Expansion) -> None:
    spec = job_set.part("spec")
    replicated = spec.named_parts("replicatedJobs")
    into.expect(2 * sum(each.count("replicas", 1) for each in replicated.values()))
    claims = {
        template.name: template
        for policy in spec.parts("volumeClaimPolicies")
        for template in policy.parts("templates")
    }
    into.claims |= {f"{name}-{job_set.name}": each for name, each in claims.items()}
    made: dict[str, list[Replicas]] = {}
    for name, index, labels in _indexes(job_set, replicated):
        job = into.child("Job", f"{job_set.name}-{name}-{index}", replicated[name].part("template"))
        labels[_JOB_KEY] = key_of(job.namespace, job.name)
        template = job.part("spec").part("template").merged(metadata={"labels": labels})
        template = _with_claims(template, claims, job_set.name)
        mode = job.part("spec").get("completionMode", "Indexed")
        job = job.merged(spec={"completionMode": mode, "suspend": False})
        made.setdefault(name, []).append(_replicas(job_set, job, template, into))
        into.add_job(job)
    for name in _starting_together(job_set, replicated, made, into):
        into.add(*made[name])


def _indexes(
    job_set: Manifest, replicated: Mapping[str, Manifest]
) -> Iterator[tuple[str, int, Json]]:
    """For each Job: its replicated job, its index there, and the labels of its pods."""
    jobs = [
        (name, each.get("groupName", "default"), index)
        for name, each in replicated.items()
        for index in range(each.count("replicas", 1))
    ]
    sizes, seen = Counter(group for _, group, _ in jobs), Counter[str]()
    for position, (name, group, index) in enumerate(jobs):
        labels = {
            "jobset-name": job_set.name,
            "jobset-uid": job_set.part("metadata").get("uid", ""),
            "restart-attempt": job_set.part("status").count("restarts", 0),
            "replicatedjob-name": name,
            "replicatedjob-replicas": replicated[name].count("replicas", 1),
            "job-index": index,
            "global-replicas": len(jobs),
            "job-global-index": position,
            "group-name": group,
            "group-replicas": sizes[group],
            "job-group-index": seen[group],
        }
        seen[group] += 1
        yield name, index, {_PREFIX + key: str(value) for key, value in labels.items()}


def _with_claims(template: Manifest, claims: Mapping[str, Manifest], job_set: str) -> Manifest:
    spec = template.part("spec")
    containers = (*spec.parts("initContainers"), *spec.parts("containers"))
    mounted = {mount.get("name", "") for each in containers for mount in each.parts("volumeMounts")}
    volumes = [
        {"name": name, "persistentVolumeClaim": {"claimName": f"{name}-{job_set}"}}
        for name in sorted(mounted)
        if name in claims
    ]
    return template.merged(spec={"volumes": spec.get("volumes", []) + volumes})


def _replicas(job_set: Manifest, job: Manifest, template: Manifest, into: Expansion) -> Replicas:
    marks = (each.part("metadata").part("annotations") for each in (job, job_set))
    stated = next((each for each in marks if each.has(_EXCLUSIVE)), None)
    if stated is None:
        return job_replicas(job, into, template)
    if stated.has(_BY_NODE_SELECTOR):
        taint = {"key": _ALPHA + "no-schedule", "operator": "Exists", "effect": "NoSchedule"}
        spec = {
            "nodeSelector": {_ALPHA + "namespaced-job": f"{job.namespace}_{job.name}"},
            "tolerations": [*template.part("spec").get("tolerations", []), taint],
        }
        return job_replicas(job, into, template.merged(spec=spec))
    key = key_of(job.namespace, job.name)
    first = exclusive(template, stated.get(_EXCLUSIVE, ""), _JOB_KEY, key, namespaceSelector={})
    replicas = job_replicas(job, into, first)
    if not into.outlook.is_member(replicas.pod):  # No minimum makes the first wait for the others.
        return replicas
    if replicas.size > 1:
        into.note(
            f"has {_EXCLUSIVE}, so a Job's other pods are made only once its first has a node, "
            "and they were left out; use kueue.x-k8s.io/podset-required-topology or slices instead"
        )
    return replicas.first(1)


def _starting_together(
    job_set: Manifest,
    replicated: Mapping[str, Manifest],
    made: Mapping[str, list[Replicas]],
    into: Expansion,
) -> Iterator[str]:
    """The replicated jobs, less those that wait for members of their own gang."""
    order = job_set.part("spec").part("startupPolicy").get("startupPolicyOrder", "")
    gangs = {name: set(gang_keys(replicas[0].pod)) for name, replicas in made.items()}
    has_order = order == "InOrder" or any(each.parts("dependsOn") for each in replicated.values())
    if has_order and len(made) > 1 and not any(gangs.values()):
        into.note("starts its replicated jobs in order, but all were checked at once")
    earlier: set[str] = set()
    for name, gang in gangs.items():
        stated = (each.get("name", "") for each in replicated[name].parts("dependsOn"))
        awaited = {key for each in stated for key in gangs.get(each, ())}
        awaited = earlier if order == "InOrder" else awaited
        if gang & awaited:
            into.note(
                f"makes the pods of {name} only after others of their gang have started, so they "
                "were left out; put in a gang only the pods that start together"
            )
        else:
            if gang and awaited:
                into.note(f"starts {name} after another gang, but both were checked at once")
            yield name
        earlier |= gang
