"""scheduler-plugins' ElasticQuota: a guarantee and a limit for its own namespace."""

from msgspec import Raw, field

from extender.core.api.records import GangQueue, QueueSource
from extender.objects.decoding import Decoder, Schema, seconds
from extender.objects.metadata import BareMetadata
from extender.objects.problems import Problems, summary
from extender.objects.quantities import Quantities
from extender.objects.queues.terms import read_amounts


class _Spec(Schema):
    min: Quantities = {}
    max: Quantities = {}


class _Quota(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)
    spec: _Spec = field(default_factory=_Spec)


_decoder = Decoder(_Quota)


def decode_elastic_quota(raw: bytes | Raw) -> GangQueue:
    problems: Problems = []
    quota = _decoder.decode(raw, problems)
    namespace, name, uid = quota.metadata.identity("ElasticQuota")
    return GangQueue(
        name,
        uid,
        QueueSource.ELASTIC_QUOTA,
        namespace,
        created=seconds(quota.metadata.creation_timestamp),
        namespaces=(namespace,),
        guarantee=read_amounts(quota.spec.min, "min", problems),
        limit=read_amounts(quota.spec.max, "max", problems),
        problem=summary(problems),
    )
