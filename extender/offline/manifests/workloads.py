"""The pods that a controller would make for a Job, Deployment, ReplicaSet or StatefulSet."""

from collections import defaultdict
from collections.abc import Iterable

from extender.objects.jobs import ENDINGS, count_indexes
from extender.offline.manifests.limits import MAX_NAME
from extender.offline.manifests.manifest import Json, Manifest

WORKLOADS = ("Job", "Deployment", "ReplicaSet", "StatefulSet")


class Controllers:
    """Which workloads have their pods, or their ReplicaSet, in the files already."""

    def __init__(self, manifests: Iterable[Manifest]) -> None:
        self._uids: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for manifest in manifests:
            for owner in manifest.part("metadata").parts("ownerReferences"):
                if owner.get("controller", False):
                    key = owner.get("kind", ""), manifest.namespace, owner.get("name", "")
                    self._uids[key].add(owner.get("uid", ""))

    def __contains__(self, workload: Manifest) -> bool:
        uids = self._uids.get((workload.kind, workload.namespace, workload.name), set())
        uid = workload.part("metadata").get("uid", "")
        # Pods under the same name and another UID are left over from an earlier run.
        return not uids.isdisjoint((uid, "")) if uid else bool(uids)


def pod_count(workload: Manifest) -> int:
    """How many pods run at once."""
    spec = workload.part("spec")
    if workload.part("metadata").has("deletionTimestamp"):
        return 0
    if workload.kind != "Job":
        return spec.count("replicas", 1)
    status = workload.part("status")
    if is_suspended(workload) or any(map(_ends_a_job, status.parts("conditions"))):
        return 0
    parallelism, succeeded = spec.count("parallelism", 1), status.count("succeeded", 0)
    if spec.has("completions"):
        failed = count_indexes(status.get("failedIndexes", ""), problems=[])
        return max(min(parallelism, spec.count("completions", 0) - succeeded - failed), 0)
    return 0 if succeeded else parallelism


def is_suspended(workload: Manifest) -> bool:
    return workload.kind == "Job" and workload.part("spec").get("suspend", False)


def starts_in_order(workload: Manifest) -> bool:
    """Whether each pod is made only once the one before it is ready."""
    policy = workload.part("spec").get("podManagementPolicy", "")
    return workload.kind == "StatefulSet" and policy != "Parallel"


def first_ordinal(workload: Manifest) -> int:
    start = workload.part("spec").part("ordinals").count("start", 0)
    if start >= 2**31:
        raise workload.error("spec.ordinals.start is not a 32-bit whole number")
    return start


def pod_template(workload: Manifest) -> Manifest:
    """The workload's pod, under the workload's own name."""
    meta, template = workload.part("metadata"), workload.part("spec").part("template")
    spec = template.part("spec")
    if not spec.parts("containers"):
        raise workload.error("spec.template.spec.containers is missing")
    if max(len(workload.name), len(workload.namespace)) > MAX_NAME:
        raise workload.error(f"its name or namespace passes the limit of {MAX_NAME} characters")
    owner = {"kind": workload.kind, "name": workload.name, "uid": meta.get("uid", "")}
    metadata = {
        "name": workload.name,
        "namespace": workload.namespace,
        "creationTimestamp": meta.body.get("creationTimestamp"),
        "labels": _controllers_labels(workload) | template.part("metadata").get("labels", {}),
        "annotations": template.part("metadata").get("annotations", {}),
        "ownerReferences": [owner | {"controller": True}],
    }
    # A StatefulSet's claim takes the place of the template's volume of that name.
    claimed = {each.name for each in workload.part("spec").parts("volumeClaimTemplates")}
    volumes = [each.body for each in spec.parts("volumes") if each.get("name", "") not in claimed]
    body = {"metadata": metadata, "spec": spec.body | {"volumes": volumes}}
    return Manifest(body, f"{workload.origin}, pod template")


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


def _ends_a_job(condition: Manifest) -> bool:
    return condition.get("type", "") in ENDINGS and condition.get("status", "") == "True"
