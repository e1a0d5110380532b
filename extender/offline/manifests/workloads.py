"""The pods that a controller would make for a Job, Deployment, ReplicaSet or StatefulSet."""

from extender.objects.jobs import ENDINGS, count_indexes
from extender.offline.manifests.expansion import Expansion, Replicas
from extender.offline.manifests.manifest import Json, Manifest

POD_INDEX = "apps.kubernetes.io/pod-index"


def expand(workload: Manifest, into: Expansion) -> None:
    if workload.kind == "Job":
        into.add(replicas := job_replicas(workload, into))
        if replicas.pod.memberships and workload.part("spec").get("suspend", False):
            into.note("is suspended, so it has no pods")
        return
    spec = workload.part("spec")
    first = spec.part("ordinals").count("start", 0)
    if first >= 2**31:
        raise workload.error("spec.ordinals.start is not a 32-bit whole number")
    size = 0 if workload.is_deleted else spec.count("replicas", 1)
    claims = spec.parts("volumeClaimTemplates")
    template = _template(workload)
    replicas = into.replicas(workload, template, range(first, first + size), claims=claims)
    # Ranks matter only in a gang, and without them the pods share their labels.
    if workload.kind == "StatefulSet" and replicas.pod.memberships:
        replicas = replicas.ranked_by(POD_INDEX)
        if size > 1 and spec.get("podManagementPolicy", "") != "Parallel":
            into.note(
                "was checked with all its pods, but makes them one at a time; "
                "a gang needs podManagementPolicy: Parallel"
            )
    into.add(replicas)


def job_replicas(job: Manifest, into: Expansion, template: Manifest | None = None) -> Replicas:
    """`template` is its pod template, if that is written outside it."""
    replicas = into.replicas(job, _template(job, template), range(_job_size(job)))
    is_indexed = job.part("spec").get("completionMode", "") == "Indexed"
    return (
        replicas.ranked_by("batch.kubernetes.io/job-completion-index") if is_indexed else replicas
    )


def job_has_ended(job: Manifest) -> bool:
    return job.is_deleted or job.has_condition(*ENDINGS)


def _job_size(job: Manifest) -> int:
    """How many pods run at once."""
    spec, status = job.part("spec"), job.part("status")
    if spec.get("suspend", False) or job_has_ended(job):
        return 0
    parallelism, succeeded = spec.count("parallelism", 1), status.count("succeeded", 0)
    if spec.has("completions"):
        failed = count_indexes(status.get("failedIndexes", ""), problems=[])
        return max(min(parallelism, spec.count("completions", 0) - succeeded - failed), 0)
    return 0 if succeeded else parallelism


def _template(workload: Manifest, template: Manifest | None = None) -> Manifest:
    template = template or workload.part("spec").part("template")
    labels = _controllers_labels(workload) | template.part("metadata").get("labels", {})
    return template.merged(metadata={"labels": labels})


def _controllers_labels(workload: Manifest) -> Json:
    """Those that all its pods get, by which they may select each other."""
    name = workload.name
    match workload.kind:
        case "Job" if not workload.part("spec").get("manualSelector", False):
            uid = workload.part("metadata").get("uid", "") or name
            labels = {"job-name": name, "controller-uid": uid}
            return labels | {f"batch.kubernetes.io/{key}": value for key, value in labels.items()}
        case "Deployment":
            return {"pod-template-hash": name}
        case "StatefulSet":
            return {"controller-revision-hash": name}
    return {}
