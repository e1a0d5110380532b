"""A pod's JSON to its record."""

from msgspec import Raw

from extender.core.api.naming import NAMING_ANNOTATIONS
from extender.core.api.records import Labels, Membership, Phase, Pod, Topology
from extender.objects import dialects, leader_worker_sets, pod_schema
from extender.objects.decoding import Decoder, seconds
from extender.objects.dialects import read_memberships, volcano
from extender.objects.problems import Problems, summary
from extender.objects.rare import USUAL, read_rare
from extender.objects.shapes import read_shape
from extender.objects.sharing import shared_labels, shared_node_name, shared_text
from extender.objects.topology import read_topology
from extender.objects.uses import read_uses

_decoder = Decoder(pod_schema.Pod)
_PHASES = {"": Phase.PENDING} | {phase.value: phase for phase in Phase}
_ENDED = frozenset((Phase.SUCCEEDED.value, Phase.FAILED.value))
_NO_ANNOTATIONS: Labels = {}
_ANYWHERE = Topology()


def decode_pod(raw: bytes | Raw) -> Pod:
    problems: Problems = []
    pod = _decoder.decode(raw, problems)
    meta, spec, status = pod.metadata, pod.spec, pod.status
    namespace, name, uid = meta.identity("Pod")
    labels, annotations = shared_labels(meta.labels), meta.annotations
    owner = meta.controller()
    is_marked = bool(annotations) or not dialects.LABELS.isdisjoint(labels)
    memberships = read_memberships(labels, annotations, owner, problems) if is_marked else ()
    native_gang = not memberships and bool(spec.workload_ref or spec.scheduling_group)
    may_be_rare = is_marked or native_gang or meta.deletion_grace_period_seconds
    has_ended = status.phase in _ENDED
    # A pod that was written by hand has none, and stands for one that runs.
    has_status = status.phase or status.conditions
    lifetime = max(spec.active_deadline_seconds, 0)
    if spec.node_name and spec.affinity and owner and owner.kind == "DaemonSet":
        # Its affinity names its node, and has done its work. Without it, all share one shape.
        spec.affinity.node_affinity = None
    shape = read_shape(meta, spec, status, problems)
    return Pod(
        namespace,
        name,
        uid,
        version=meta.version(),
        created=seconds(meta.creation_timestamp),
        labels=labels,
        annotations=_naming(annotations) if annotations else _NO_ANNOTATIONS,
        owner=owner,
        memberships=memberships,
        role=shared_text(volcano.role(labels, annotations)),
        topology=_topology(annotations, memberships, problems) if annotations else _ANYWHERE,
        scheduler=shared_text(spec.scheduler_name or "default-scheduler"),
        native_gang=native_gang,
        shape=shape,
        priority=spec.priority,
        preempts=spec.preemption_policy != "Never",
        lifetime=lifetime,
        gated=bool(spec.scheduling_gates),
        node=shared_node_name(spec.node_name),
        nominated=status.nominated_node_name,
        refusal=None if spec.node_name else _refusal(status),
        phase=_PHASES.get(status.phase, Phase.UNKNOWN),
        started=seconds(status.start_time) if lifetime else 0,
        terminating=meta.deletion_timestamp is not None,
        gone_by=seconds(meta.deletion_timestamp),
        problem=summary(problems) if problems else "",
        uses=() if has_ended else read_uses(name, spec, status, shape),
        rare=read_rare(pod, bool(memberships)) if may_be_rare else USUAL,
        unready=bool(spec.node_name and has_status) and not has_ended and not _is_ready(status),
    )


def _naming(annotations: Labels) -> Labels:
    keys = NAMING_ANNOTATIONS.values()
    return shared_labels({key: annotations[key] for key in keys if key in annotations})


def _topology(
    annotations: Labels, memberships: tuple[Membership, ...], problems: Problems
) -> Topology:
    if not memberships:
        # Topology means nothing to an ordinary pod, so it is no reason to refuse one.
        return read_topology(annotations, problems=[])
    return leader_worker_sets.with_exclusive(read_topology(annotations, problems), annotations)


def _is_ready(status: pod_schema.Status) -> bool:
    for condition in status.conditions:
        if condition.type == "Ready":
            return condition.status == "True"
    return False


def _refusal(status: pod_schema.Status) -> str | None:
    for condition in status.conditions:
        if condition.type == "PodScheduled" and condition.status == "False":
            return None if condition.reason == "SchedulingGated" else shared_text(condition.message)
    return None
