"""The part of a pod's record that most pods share, because it is empty."""

from extender.core.api.records import Pod, Rare
from extender.objects import leader_worker_sets, pod_schema, run_times, scale_up
from extender.objects.dialects import unread
from extender.objects.sharing import shared_part

USUAL = Pod("", "", "").rare


def read_rare(pod: pod_schema.Pod, uid: str, is_member: bool) -> Rare:
    meta = pod.metadata
    labels, annotations = meta.labels, meta.annotations
    is_plain = not (annotations or meta.deletion_grace_period_seconds)
    if is_member and is_plain and run_times.FOR_KUEUE not in labels:
        return USUAL
    native = None if is_member else pod.spec.scheduling_group or pod.spec.workload_ref
    leads = leader_worker_sets.leads(labels, annotations)
    rare = Rare(
        grace=max(meta.deletion_grace_period_seconds, 0),
        native_group=native.key if native else "",
        warning="" if is_member or native else unread.warning(labels, annotations),
        leads=leads,
        is_exclusive=bool(leads) and leader_worker_sets.is_exclusive(annotations),
        scale_up_delayed_by=scale_up.delayed_by(annotations),
        run_time=run_times.read_run_time(labels, annotations),
        backfill=run_times.read_backfill(annotations, uid) if pod.spec.node_name else None,
    )
    return USUAL if rare == USUAL else shared_part(rare)
