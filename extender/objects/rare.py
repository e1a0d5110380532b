"""The part of a pod's record that most pods share, because it is empty."""

from extender.core.api.records import Pod, Rare
from extender.objects import leader_worker_sets, pod_schema
from extender.objects.dialects import unread
from extender.objects.sharing import shared_part

USUAL = Pod("", "", "").rare


def read_rare(pod: pod_schema.Pod, is_member: bool) -> Rare:
    meta = pod.metadata
    labels, annotations = meta.labels, meta.annotations
    native = None if is_member else pod.spec.scheduling_group or pod.spec.workload_ref
    leads = leader_worker_sets.leads(labels, annotations)
    rare = Rare(
        grace=max(meta.deletion_grace_period_seconds, 0),
        native_group=native.key if native else "",
        warning="" if is_member or native else unread.warning(labels, annotations),
        leads=leads,
        is_exclusive=bool(leads) and leader_worker_sets.is_exclusive(annotations),
    )
    return USUAL if rare == USUAL else shared_part(rare)
