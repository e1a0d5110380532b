"""A pod's JSON to its record."""

from datetime import datetime

from msgspec import Raw

from extender.core.api.naming import NAMING_ANNOTATIONS
from extender.core.api.records import LONGEST_WAIT, Labels, Membership, Phase, Pod, Topology
from extender.objects import dialects, leader_worker_sets, pod_schema, run_times
from extender.objects.decoding import Decoder, seconds
from extender.objects.dialects import read_memberships, volcano
from extender.objects.metadata import Metadata
from extender.objects.problems import Problems, summary
from extender.objects.rare import USUAL, read_rare
from extender.objects.shapes import read_shape
from extender.objects.sharing import pool, shared_labels, shared_node_name, shared_text
from extender.objects.topology import read_topology
from extender.objects.uses import read_uses

_decoder = Decoder(pod_schema.Pod)
_PHASES = {"": Phase.PENDING} | {phase.value: phase for phase in Phase}
_ENDED = frozenset((Phase.SUCCEEDED.value, Phase.FAILED.value))
_MARKS = dialects.LABELS | {run_times.FOR_KUEUE}
_NO_ANNOTATIONS: Labels = {}
_ANYWHERE = Topology()
_transitions = Decoder(pod_schema.PodTransitions)
_SHARED_BY_PYTHON = 256
_shared_wait = pool(4096)


def decode_pod(raw: bytes | Raw) -> Pod:
    problems: Problems = []
    pod = _decoder.decode(raw, problems)
    meta, spec, status = pod.metadata, pod.spec, pod.status
    namespace, name, uid = meta.identity("Pod")
    labels, annotations = shared_labels(meta.labels), meta.annotations
    owner = meta.controller()
    is_marked = bool(annotations) or not _MARKS.isdisjoint(labels)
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
    node, deleted = spec.node_name, meta.deletion_timestamp
    topology = _topology(meta, memberships, problems) if annotations else _ANYWHERE
    # By position: Python passes so many keywords through a dict, which costs a twentieth of all.
    return Pod(
        namespace,
        name,
        uid,
        meta.version(),
        seconds(meta.creation_timestamp),
        labels,
        _naming(annotations) if annotations else _NO_ANNOTATIONS,
        owner,
        memberships,
        shared_text(volcano.role(labels, annotations)),
        topology,
        shared_text(spec.scheduler_name or "default-scheduler"),
        native_gang,
        shape,
        spec.priority,
        spec.preemption_policy != "Never",  # preempts
        lifetime,
        bool(spec.scheduling_gates),  # gated
        shared_node_name(node),
        status.nominated_node_name,
        None if node else _refusal(status),
        _PHASES.get(status.phase, Phase.UNKNOWN),
        seconds(status.start_time) if lifetime else 0,  # started
        deleted is not None,  # terminating
        seconds(deleted) if deleted else 0,  # gone_by
        summary(problems) if problems else "",
        () if has_ended else read_uses(name, spec, status, shape),
        read_rare(pod, uid, bool(memberships)) if may_be_rare else USUAL,
        bool(node and has_status) and not has_ended and not _is_ready(status),  # unready
        _waited(raw, meta.creation_timestamp, status) if node else 0,
    )


def _waited(raw: bytes | Raw, created: datetime | None, status: pod_schema.Status) -> int:
    bound = status.start_time or _scheduled_at(raw, status)
    # Subtracting costs a fraction of what two conversions to Unix time do.
    waited = int((bound - created).total_seconds()) if bound and created else seconds(bound)
    if waited <= _SHARED_BY_PYTHON:
        return waited if waited > 0 else 0
    return _shared_wait(min(waited, LONGEST_WAIT))


def _scheduled_at(raw: bytes | Raw, status: pod_schema.Status) -> datetime | None:
    if not any(each.type == "PodScheduled" and each.status == "True" for each in status.conditions):
        return None
    conditions = _transitions.decode(raw, problems=[]).status.conditions
    return next((c.last_transition_time for c in conditions if c.type == "PodScheduled"), None)


def _naming(annotations: Labels) -> Labels:
    keys = NAMING_ANNOTATIONS.values()
    return shared_labels({key: annotations[key] for key in keys if key in annotations})


def _topology(meta: Metadata, memberships: tuple[Membership, ...], problems: Problems) -> Topology:
    labels, annotations = meta.labels, meta.annotations
    if not memberships:
        # Topology means nothing to an ordinary pod, so it is no reason to refuse one.
        return read_topology(labels, annotations, problems=[])
    topology = read_topology(labels, annotations, problems)
    return leader_worker_sets.with_exclusive(topology, annotations)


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
