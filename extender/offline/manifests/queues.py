"""Teams' queues, of every kind that can be read."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import fields, replace

from extender.core.api.records import GangQueue, QueueSource
from extender.objects.queues import QUEUE_APIS
from extender.objects.queues.gang_queue import PoolSpec, Spec
from extender.offline.manifests.contents import Contents
from extender.offline.manifests.manifest import Manifest


def queue_records(contents: Contents) -> list[GangQueue]:
    """One with no creation time is the newest, and so takes no namespace from another."""
    queues = list(_decoded(contents))
    latest = max((each.created for each in queues), default=0)
    return [replace(each, created=each.created or latest + 1) for each in queues]


def _decoded(contents: Contents) -> Iterator[GangQueue]:
    for source, api in QUEUE_APIS.items():
        for manifest in contents[api.kind]:
            if queue := api.decode(manifest.encode(manifest.body)):
                # Any other shows its problem as its fault, if it is read at all.
                if source is QueueSource.GANG_QUEUE and not manifest.is_stored:
                    _check(queue, manifest)
                yield queue


def _check(queue: GangQueue, manifest: Manifest) -> None:
    if queue.problem:
        raise manifest.error(queue.problem)
    spec = manifest.part("spec")
    _check_fields(spec, Spec)
    for pool in spec.parts("pools"):
        _check_fields(pool, PoolSpec)


def _check_fields(part: Manifest, schema: type[Struct]) -> None:
    """As kubectl does. `limits` for `limit` would otherwise limit nothing."""
    known = [each.encode_name for each in fields(schema)]
    for key in part.body:
        if key not in known:
            raise part.error(f"{part.path}{key} is none of the fields {', '.join(known)}")
