"""Kubeflow's training operator and MPI operator: roles of like pods, and one PodGroup for all."""

from collections.abc import Mapping
from typing import NamedTuple

from extender.core.api.naming import NAMING_ANNOTATIONS, NAMING_LABELS
from extender.core.api.records import GROUP_DIALECTS, Dialect, Labels
from extender.objects.dialects import volcano
from extender.offline.manifests.expansion import (
    Expansion,
    Replicas,
    by_priority,
    memberships,
    min_resources,
)
from extender.offline.manifests.manifest import Json, Manifest
from extender.offline.manifests.workloads import job_replicas

_PREFIX = "training.kubeflow.org/"
_INDEX, _JOB_ROLE = _PREFIX + "replica-index", _PREFIX + "job-role"


class _Form(NamedTuple):
    field: str
    roles: tuple[str, ...]
    """The first that a job has holds its master."""


FORMS = {
    "PyTorchJob": _Form("pytorchReplicaSpecs", ("Master", "Worker")),
    "TFJob": _Form("tfReplicaSpecs", ("Chief", "Master", "Worker", "PS", "Evaluator")),
    "XGBoostJob": _Form("xgbReplicaSpecs", ("Master", "Worker")),
    "PaddleJob": _Form("paddleReplicaSpecs", ("Master", "Worker")),
    "JAXJob": _Form("jaxReplicaSpecs", ("Worker",)),
    "MPIJob": _Form("mpiReplicaSpecs", ("Launcher", "Worker")),
}


def expand(job: Manifest, into: Expansion) -> None:
    """As the training operator does."""
    roles = _roles(job)
    dialect = _dialect(job, roles, into, "--gang-scheduler-name")
    made: list[Replicas] = []
    for role, spec in roles.items():
        template = spec.part("template")
        labels = {
            _PREFIX + "operator-name": f"{job.kind.lower()}-controller",
            _PREFIX + "replica-type": role,
        }
        template = _as_member(job, template, labels, dialect)
        if dialect and not template.part("spec").get("schedulerName", ""):
            template = template.merged(spec={"schedulerName": into.scheduler})
        if dialect is Dialect.VOLCANO:
            template = template.merged(metadata={"annotations": {volcano.ROLE: role}})
        replicas = into.replicas(job, template, range(_size(job, role, spec)), f"{job.name}-{role}")
        made.append(replicas.ranked_by(_INDEX) if made else replicas.labelled(_with_master))
    into.add(*made)
    if dialect and not _has_its_own_group(job, roles, into):
        annotations = job.part("metadata").get("annotations", {})
        into.add_group(dialect, job.name, _group_spec(job, made), annotations=annotations)


def expand_mpi(job: Manifest, into: Expansion) -> None:
    """As the MPI operator does. It overwrites a template's scheduler, and its launcher is a Job."""
    roles, spec = _roles(job), job.part("spec")
    if "launcher" not in roles:
        raise job.error("spec.mpiReplicaSpecs.Launcher is missing")
    dialect = _dialect(job, roles, into, "--gang-scheduling")

    def template(role: str) -> Manifest:
        labels = {_PREFIX + "operator-name": "mpi-operator", _JOB_ROLE: role}
        member = _as_member(job, roles[role].part("template"), labels, dialect)
        return member.merged(spec={"schedulerName": into.scheduler}) if dialect else member

    deadline = spec.part("runPolicy").body.get("activeDeadlineSeconds")
    launcher = into.child("Job", f"{job.name}-launcher")
    launcher = launcher.merged(spec={"activeDeadlineSeconds": deadline})
    made = [job_replicas(launcher, into, template("launcher"))]
    if "worker" in roles:
        ordinals = range(_size(job, "worker", roles["worker"]))
        first = int(spec.get("runLauncherAsWorker", False))
        workers = into.replicas(job, template("worker"), ordinals, f"{job.name}-worker")
        made.append(workers.labelled(lambda ordinal: {_INDEX: str(first + ordinal)}))
    if dialect and not _has_its_own_group(job, roles, into):
        group, meta = _group_spec(job, made), job.part("metadata")
        queue = meta.part("annotations").get("scheduling.volcano.sh/queue-name", "")
        into.add_group(dialect, job.name, group | {"queue": group["queue"] or queue})
    if spec.get("launcherCreationPolicy", "") == "WaitForWorkersReady" and "worker" in roles:
        del made[0]
        into.note(
            "makes its launcher only once its workers are ready, so it was left out; to have it "
            "count, use launcherCreationPolicy: AtStartup"
        )
    into.add_job(launcher)
    into.add(*made)


def _roles(job: Manifest) -> dict[str, Manifest]:
    """By their names in lower case, the master's first."""
    form = FORMS[job.kind]
    specs, known = job.part("spec").part(form.field), [each.lower() for each in form.roles]
    if not specs.body:
        raise job.error(f"spec.{form.field} is missing")
    for name in specs.body:
        if name.lower() not in known:
            raise job.error(f"{specs.path}{name} is none of the roles {', '.join(form.roles)}")
    stated = {name.lower(): specs.part(name) for name in specs.body}
    return {role: stated[role] for role in known if role in stated}


def _size(job: Manifest, role: str, spec: Manifest) -> int:
    return spec.count("replicas", 0 if (job.kind, role) == ("MPIJob", "worker") else 1)


def _with_master(ordinal: int) -> Labels:
    return {_INDEX: str(ordinal)} | ({} if ordinal else {_JOB_ROLE: "master"})


def _dialect(
    job: Manifest, roles: Mapping[str, Manifest], into: Expansion, flag: str
) -> Dialect | None:
    """It is the operator's flag that tells. None if the templates declare a gang themselves."""
    templates = [each.part("template") for each in roles.values()]
    stated = [each for template in templates for each in memberships(template, job)]
    if any(each.name != job.name or each.dialect not in GROUP_DIALECTS for each in stated):
        return None
    if known := (stated[0].dialect if stated else into.dialect_in_files(job.name)):
        return known
    into.assume(f"its operator runs with {flag}")
    schedulers = (each.part("spec").get("schedulerName", "") for each in templates)
    is_volcanos = "volcano" in (into.scheduler, *schedulers) or _policy(job).get("queue", "")
    return Dialect.VOLCANO if is_volcanos else Dialect.PLUGINS


def _has_its_own_group(job: Manifest, roles: Mapping[str, Manifest], into: Expansion) -> bool:
    """Its author wrote the PodGroup and named it in the templates, so the operator need not."""
    is_named = any(memberships(each.part("template"), job) for each in roles.values())
    return is_named and into.has_group(job.name)


def _as_member(
    job: Manifest, template: Manifest, labels: Json, dialect: Dialect | None
) -> Manifest:
    marks = {"labels": labels | {_PREFIX + "job-name": job.name}}
    if dialect is Dialect.VOLCANO:
        marks["annotations"] = {NAMING_ANNOTATIONS[dialect]: job.name}
    elif dialect:
        marks["labels"][NAMING_LABELS[dialect]] = job.name
    return template.merged(metadata=marks)


def _policy(job: Manifest) -> Manifest:
    return job.part("spec").part("runPolicy").part("schedulingPolicy")


def _group_spec(job: Manifest, made: list[Replicas]) -> Json:
    """Each dialect reads its own of these fields."""
    policy = _policy(job)
    if not (total := sum(each.size for each in made)):
        raise job.error("none of its roles has replicas")
    minimum = policy.positive("minAvailable", total)
    return {
        "minMember": minimum,
        "minResources": policy.get("minResources", min_resources(by_priority(made), minimum)),
        "scheduleTimeoutSeconds": policy.get("scheduleTimeoutSeconds", 0),
        "queue": policy.get("queue", ""),
        "priorityClassName": policy.get("priorityClass", ""),
    }
