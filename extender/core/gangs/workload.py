"""Which workload a member belongs to: its top owner, as far as the pod itself shows."""

from extender.core.api.naming import controller_name
from extender.core.api.records import Dialect, Labels, Pod

NO_OWNER = ""
_JOB, _JOB_SET, _LEADER_WORKER_SET = "Job/", "JobSet/", "LeaderWorkerSet/"
_OF_JOB_SET, _OF_LEADER_WORKER_SET = "jobset.sigs.k8s.io/", "leaderworkerset.sigs.k8s.io/"
_KUBEFLOW_JOB = "training.kubeflow.org/job-name"
_SET_UID, _SET_NAME = _OF_JOB_SET + "jobset-uid", _OF_JOB_SET + "jobset-name"
_NAMING = frozenset({_SET_UID, _SET_NAME, _OF_LEADER_WORKER_SET + "name", _KUBEFLOW_JOB})


def workload_of(pod: Pod) -> str:
    labels, owner = pod.labels, pod.owner
    if not _NAMING.isdisjoint(labels) and (named := _named_by(labels)):
        return named
    if pod.memberships and pod.memberships[0].dialect is Dialect.KUEUE:
        return "Kueue/"
    if owner is None:
        return NO_OWNER
    name = controller_name(owner, labels)
    return f"{owner.kind}/{owner.uid}" if name == owner.name else f"Deployment/{name}"


def _named_by(labels: Labels) -> str | None:
    if job_set := labels.get(_SET_UID) or labels.get(_SET_NAME):
        # A restart makes every Job anew.
        return f"{_JOB_SET}{job_set}/{labels.get(_OF_JOB_SET + 'restart-attempt', '')}"
    if name := labels.get(_OF_LEADER_WORKER_SET + "name"):
        return _LEADER_WORKER_SET + name
    return f"Kubeflow/{name}" if (name := labels.get(_KUBEFLOW_JOB)) else None


def is_job(workload: str) -> bool:
    return workload.startswith(_JOB)


def is_restart_of(workload: str, other: str) -> bool:
    return workload.startswith(_JOB_SET) and workload.rpartition("/")[0] == other.rpartition("/")[0]


def is_part_of_another(workload: str) -> bool:
    """Pods that a member owns, as a Spark driver does its executors."""
    return workload.startswith("Pod/")


def never_repeats_a_success(workload: str) -> bool:
    return workload.startswith((_JOB, _JOB_SET))


def is_torn_down_in_steps(workload: str) -> bool:
    """Its controller deletes some members well before the others."""
    return workload.startswith((_JOB_SET, _LEADER_WORKER_SET))
