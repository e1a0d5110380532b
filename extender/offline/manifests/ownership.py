"""Which objects in the files a workload's controllers have made already."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from extender.offline.manifests.kinds import VOLCANO_JOB, VOLCANO_JOBS_GROUP, kind_of
from extender.offline.manifests.manifest import Manifest

_DEEPEST = 4
"""An AppWrapper has a TrainJob, which has a JobSet, which has Jobs, which have pods."""

_LABELS = {
    "jobset.sigs.k8s.io/jobset-name": ("JobSet", "TrainJob"),
    "leaderworkerset.sigs.k8s.io/name": ("LeaderWorkerSet",),
    "volcano.sh/job-name": (VOLCANO_JOB,),
    "ray.io/cluster": ("RayCluster",),
    "sparkoperator.k8s.io/app-name": ("SparkApplication",),
    "spark.operator/spark-app-name": ("SparkApplication",),
    "spark.operator/spark-cluster-name": ("SparkCluster",),
    "disaggregatedset.x-k8s.io/name": ("DisaggregatedSet",),
    "workload.codeflare.dev/appwrapper": ("AppWrapper",),
}
"""A dump often lacks the objects between a workload and its pods. These name the workload."""


class Ownership:
    def __init__(self, manifests: Iterable[Manifest]) -> None:
        self._owned: dict[tuple[str, str, str], list[tuple[str, Manifest]]] = defaultdict(list)
        for each in manifests:
            for kind, name, uid in _owners(each):
                self._owned[kind, each.namespace, name].append((uid, each))

    def of(self, workload: Manifest) -> list[Manifest]:
        """At any depth. What a pod owns is not the workload's, unless a label says so."""
        found = {id(workload): workload}
        parents = [workload]
        for _ in range(_DEEPEST):
            children = (child for each in parents for child in self._children(each))
            new = {id(each): each for each in children if id(each) not in found}
            found |= new
            parents = [each for each in new.values() if each.kind != "Pod"]
        return list(found.values())[1:]

    def _children(self, parent: Manifest) -> Iterator[Manifest]:
        kind, own = kind_of(parent), parent.part("metadata").get("uid", "")
        for uid, child in self._owned.get((kind, parent.namespace, parent.name), ()):
            # Under the same name and another UID, it is left over from an earlier run.
            if not (uid and own) or uid == own:
                yield child
        if kind in ("RayJob", "RayService") and (cluster := _ray_cluster(parent)):
            owned = self._owned.get(("RayCluster", parent.namespace, cluster), ())
            yield from (child for _, child in owned)


def _owners(manifest: Manifest) -> Iterator[tuple[str, str, str]]:
    """Kind, name and UID."""
    meta, controller = manifest.part("metadata"), ""
    for owner in meta.parts("ownerReferences"):
        if owner.get("controller", False):
            controller = owner.get("kind", "")
            if controller == "Job" and owner.get("apiVersion", "").startswith(VOLCANO_JOBS_GROUP):
                controller = VOLCANO_JOB
            yield controller, owner.get("name", ""), owner.get("uid", "")
            break
    # Anyone may copy a label to a PodGroup of their own.
    if not (controller or manifest.kind == "Pod"):
        return
    labels = meta.part("labels")
    for label in labels.body.keys() & _LABELS:
        for kind in _LABELS[label]:
            if kind != controller:
                uid = labels.get("jobset.sigs.k8s.io/jobset-uid", "") if kind == "JobSet" else ""
                yield kind, labels.get(label, ""), uid
    if controller == "Job" and labels.body.get("training.kubeflow.org/job-role") == "launcher":
        yield "MPIJob", labels.get("training.kubeflow.org/job-name", ""), ""


def _ray_cluster(workload: Manifest) -> str:
    status = workload.part("status")
    return (
        status.get("rayClusterName", "")
        or status.part("activeServiceStatus").get("rayClusterName", "")
        or workload.part("spec").part("clusterSelector").get("ray.io/cluster", "")
    )
