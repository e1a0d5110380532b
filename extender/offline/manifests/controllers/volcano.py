"""Volcano's Job, after its webhook has filled in the defaults: tasks, and one PodGroup for all."""

from collections.abc import Mapping

from extender.core.api.naming import NAMING_ANNOTATIONS
from extender.core.api.records import Dialect, Labels
from extender.objects.dialects.volcano import ROLE
from extender.offline.manifests.expansion import Expansion, Replicas, by_priority, min_resources
from extender.offline.manifests.manifest import Json, Manifest

_PARTITION = "volcano.sh/partition-id"


def expand(job: Manifest, into: Expansion) -> None:
    meta, spec = job.part("metadata"), job.part("spec")
    tasks, gang = spec.named_parts("tasks", unnamed="default"), _gang_name(job, into)
    volumes = _volumes(job, into)
    made = {name: _replicas(job, name, task, gang, volumes, into) for name, task in tasks.items()}
    if not any(each.size for each in made.values()):
        raise job.error("none of its tasks has replicas")
    roles = {name: _minimum_of(task) for name, task in tasks.items()}
    minimum = spec.count("minAvailable", 0) or sum(roles.values())
    group = {
        "minMember": minimum,
        "minTaskMember": roles,
        "minResources": _min_resources(made, roles, minimum),
        "queue": spec.get("queue", ""),
        "priorityClassName": spec.get("priorityClassName", ""),
        "networkTopology": spec.get("networkTopology", {}) or None,
        "subGroupPolicy": [
            _sub_groups(name, task.part("partitionPolicy"))
            for name, task in tasks.items()
            if task.has("partitionPolicy")
        ],
    }
    marks = {key: meta.get(key, {}) for key in ("labels", "annotations")}
    into.add_group(Dialect.VOLCANO, gang, group, **marks)
    for name, task in tasks.items():
        if task.part("dependsOn").get("name", []):
            into.note(
                f"makes the pods of {name} only after others have started, so they were left "
                "out; minAvailable may count only the tasks with no dependsOn"
            )
        else:
            into.add(made[name])


def _gang_name(job: Manifest, into: Expansion) -> str:
    if into.dialect_in_files(job.name) is Dialect.VOLCANO:  # As older versions named it.
        return job.name
    uid = job.part("metadata").get("uid", "")
    return f"{job.name}-{uid}" if uid else into.free_name(job.name)


def _volumes(job: Manifest, into: Expansion) -> list[Json]:
    """All pods mount each."""
    volumes = []
    for index, each in enumerate(job.part("spec").parts("volumes")):
        if not (name := each.get("volumeClaimName", "")):
            name = f"{job.name}-pvc-{index}"
            into.claims[name] = Manifest({"spec": each.get("volumeClaim", {})}, job.origin)
        volumes.append({"name": name, "persistentVolumeClaim": {"claimName": name}})
    return volumes


def _replicas(
    job: Manifest, name: str, task: Manifest, gang: str, volumes: list[Json], into: Expansion
) -> Replicas:
    of_job, template = job.part("spec"), task.part("template")
    own = template.part("spec")
    labels = {
        ROLE: name,
        "volcano.sh/job-name": job.name,
        "volcano.sh/job-namespace": job.namespace,
        "volcano.sh/queue-name": of_job.get("queue", "") or "default",
    }
    annotations = {ROLE: name, NAMING_ANNOTATIONS[Dialect.VOLCANO]: gang}
    spec = {
        key: own.get(key, "") or of_job.get(key, "") or default
        for key, default in (("schedulerName", "volcano"), ("priorityClassName", ""))
    }
    template = template.merged(
        metadata={"labels": labels, "annotations": annotations},
        spec=spec | {"volumes": own.get("volumes", []) + volumes},
    )
    policy = task.part("partitionPolicy")
    size = policy.positive("partitionSize", 1) if policy.body else 0

    def of_pod(ordinal: int) -> Labels:
        partition = {_PARTITION: str(ordinal // size)} if size else {}
        return {"volcano.sh/task-index": str(ordinal)} | partition

    ordinals = range(task.count("replicas", 0))
    return into.replicas(job, template, ordinals, f"{job.name}-{name}").labelled(of_pod)


def _minimum_of(task: Manifest) -> int:
    policy = task.part("partitionPolicy")
    of_partitions = policy.count("minPartitions", 0) * policy.count("partitionSize", 0)
    return task.count("minAvailable", of_partitions or task.count("replicas", 0))


def _min_resources(made: Mapping[str, Replicas], roles: Mapping[str, int], minimum: int) -> Json:
    """Each task's own minimum comes first, unless together they pass the Job's."""
    if minimum < sum(roles.values()):
        return min_resources(by_priority(made.values()), minimum)
    needed = [each.first(roles[name]) for name, each in made.items()]
    spare = by_priority(each.first(max(each.size - roles[name], 0)) for name, each in made.items())
    return min_resources([*needed, *spare], minimum)


def _sub_groups(task: str, policy: Manifest) -> Json:
    return {
        "name": task,
        "subGroupSize": policy.positive("partitionSize", 1),
        "minSubGroups": policy.count("minPartitions", 0),
        "labelSelector": {"matchLabels": {ROLE: task}},
        "matchLabelKeys": [_PARTITION],
        "networkTopology": policy.get("networkTopology", {}) or None,
    }
