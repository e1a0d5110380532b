"""The ways to declare a team's queue. Each module reads one kind of object into the same record."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec import Raw

from extender.core.api.records import GangQueue, QueueSource
from extender.objects.queues.elastic_quota import decode_elastic_quota
from extender.objects.queues.gang_queue import decode_gang_queue
from extender.objects.queues.volcano import decode_volcano_queue


class QueueApi(NamedTuple):
    api_version: str
    kind: str
    plural: str
    decode: Callable[[bytes | Raw], GangQueue | None]


QUEUE_APIS: Mapping[QueueSource, QueueApi] = {
    QueueSource.GANG_QUEUE: QueueApi(
        "gang-extender.io/v1alpha1", "GangQueue", "gangqueues", decode_gang_queue
    ),
    QueueSource.ELASTIC_QUOTA: QueueApi(
        "scheduling.x-k8s.io/v1alpha1", "ElasticQuota", "elasticquotas", decode_elastic_quota
    ),
    QueueSource.VOLCANO: QueueApi(
        "scheduling.volcano.sh/v1beta1", "Queue", "queues", decode_volcano_queue
    ),
}
