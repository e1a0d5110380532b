"""Gang workloads: one module for each controller, which writes what that controller would."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from unicodedata import normalize

from extender.objects.problems import shown
from extender.offline.errors import InputError
from extender.offline.manifests.controllers import jobset, kubeflow, leader_worker_set, volcano
from extender.offline.manifests.expansion import Expansion, memberships
from extender.offline.manifests.kinds import (
    VOLCANO_JOB,
    VOLCANO_JOBS_GROUP,
    WORKLOADS,
    api_group,
    kind_of,
    skipped_as,
)
from extender.offline.manifests.manifest import Manifest

_EXPANDERS: Mapping[str, Mapping[str, Callable[[Manifest, Expansion], None]]] = {
    "JobSet": {"jobset.x-k8s.io/v1alpha2": jobset.expand},
    "LeaderWorkerSet": {"leaderworkerset.x-k8s.io/v1": leader_worker_set.expand},
    VOLCANO_JOB: {"batch.volcano.sh/v1alpha1": volcano.expand},
    **{kind: {"kubeflow.org/v1": kubeflow.expand} for kind in kubeflow.FORMS},
    "MPIJob": {"kubeflow.org/v2beta1": kubeflow.expand_mpi, "kubeflow.org/v1": kubeflow.expand},
}
_NOT_EXPANDED = (
    *("RayJob", "RayCluster", "RayService", "SparkApplication", "SparkCluster", "TrainJob"),
    *("AppWrapper", "MXJob", "JobFlow", "PodCliqueSet", "PodGangSet", "DisaggregatedSet"),
)
_RECURRING = ("RayCronJob", "ScheduledSparkApplication")
_PROJECTS = (
    *("jobset", "leaderworkerset", "disaggregatedset", "kubeflow", "volcano"),
    *("ray.io", "spark", "codeflare", "mcad", "grove"),
)
"""One of these is in the API group of each of those kinds, also in its older groups."""
_TEMPLATE_PATHS = (("spec", "template"), ("spec", "jobTemplate", "spec", "template"))
_LONGEST_KIND = 63

_ENDINGS = ("Succeeded", "Complete", "Completed", "Failed")
_LAST_PHASES = {
    ("terminalState",): _ENDINGS,  # JobSet
    ("state", "phase"): (  # Volcano's Job and JobFlow
        *_ENDINGS,
        *("Succeed", "Completing", "Terminating", "Terminated", "Aborting", "Aborted"),
    ),
    ("jobDeploymentStatus",): (*_ENDINGS, "ValidationFailed"),  # RayJob
    ("applicationState", "state"): ("COMPLETED", "FAILED"),  # Kubeflow's Spark operator
    ("currentState", "currentStateSummary"): (  # Apache's
        "ResourceReleased",
        "TerminatedWithoutReleaseResources",
    ),
    ("phase",): (*_ENDINGS, "Terminating"),  # AppWrapper
}
"""By their place in the status."""


def _letters(kind: str) -> str:
    return "".join(filter(str.isalpha, normalize("NFKC", kind[:_LONGEST_KIND]))).lower()


_BY_LETTERS = {_letters(kind): kind for kind in (*WORKLOADS, *_EXPANDERS, *_NOT_EXPANDED)}


def is_gang_workload(manifest: Manifest) -> bool:
    """In a cluster, one that recurs or is of an unknown kind is seen by what it has made."""
    if not skipped_as(manifest):
        return False
    kind = kind_of(manifest)
    if kind in _EXPANDERS or kind in _NOT_EXPANDED:
        return not _is_namesake(manifest)
    recurs = kind in _RECURRING or (kind, api_group(manifest)) == ("CronJob", VOLCANO_JOBS_GROUP)
    makes_gangs = (recurs and not _is_namesake(manifest)) or names_a_gang(manifest)
    return makes_gangs and not manifest.is_stored


def names_a_gang(workload: Manifest) -> bool:
    """In its pod template. An unknown kind may have anything in that place."""
    for path in _TEMPLATE_PATHS:
        template = _at(workload.body, path)
        if isinstance(template, dict) and _at(template, ("spec", "containers")):
            with suppress(InputError):
                return bool(memberships(Manifest(template, workload.origin), workload))
    return False


def _is_namesake(manifest: Manifest) -> bool:
    """An unrelated project's kind of the same name. A custom resource's group has a dot."""
    group = api_group(manifest)
    is_unrelated = "." in group and not any(each in group for each in _PROJECTS)
    return is_unrelated and not _has_containers(manifest.body.get("spec"))


def _has_containers(value: object) -> bool:
    if isinstance(value, dict):
        return "containers" in value or any(map(_has_containers, value.values()))
    return isinstance(value, list) and any(map(_has_containers, value))


def check_spelling(manifest: Manifest) -> None:
    """A gang workload of the kind `PytorchJob` would be skipped, and so pass."""
    meant = _BY_LETTERS.get(_letters(manifest.kind), manifest.kind)
    if meant == manifest.kind:
        return
    respelt = manifest.merged(kind=meant)
    if (is_gang_workload(respelt) or names_a_gang(respelt)) and not manifest.is_stored:
        raise manifest.error(f"kind {shown(manifest.kind)} is not known; did you mean {meant}?")


def can_expand(workload: Manifest) -> bool:
    return workload.get("apiVersion", "") in _EXPANDERS.get(kind_of(workload), ())


def expand(workload: Manifest, into: Expansion) -> None:
    known, version = _EXPANDERS.get(kind_of(workload), {}), workload.get("apiVersion", "")
    if version in known:
        known[version](workload, into)
    elif known:
        raise workload.error(
            f"apiVersion {shown(version)} cannot be expanded into pods; use {' or '.join(known)}"
        )
    else:
        raise workload.error(
            "this kind cannot be expanded into pods; in its place, give the pods that it makes, or "
            "a Job for each of its pod templates, with their PodGroup"
        )


def has_ended(workload: Manifest) -> bool:
    if workload.is_deleted or workload.has_condition(*_ENDINGS):
        return True
    status = workload.body.get("status")
    return any(_at(status, path) in phases for path, phases in _LAST_PHASES.items())


def _at(value: object, path: tuple[str, ...]) -> object:
    """Another kind may have a field of the same name and another type."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
