"""Volcano's Queue. It lists no namespaces: a PodGroup names it."""

from msgspec import Raw, field

from extender.core.api.records import GangQueue, QueueSource
from extender.objects.decoding import Decoder, Int32, Schema, seconds
from extender.objects.metadata import BareMetadata
from extender.objects.problems import Problems, summary
from extender.objects.quantities import Quantities
from extender.objects.queues.terms import read_amounts, read_weight
from extender.objects.uses import CLASS_PREFIX

_ROOT = "root"
_DEVICES = "deviceclass/"


class _Guarantee(Schema):
    resource: Quantities = {}


class _Spec(Schema):
    parent: str = ""
    deserved: Quantities = {}
    guarantee: _Guarantee = field(default_factory=_Guarantee)
    capability: Quantities = {}
    weight: Int32 = 1
    reclaimable: bool = True


class _Status(Schema):
    state: str = ""


class _Queue(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


_decoder = Decoder(_Queue)


def decode_volcano_queue(raw: bytes | Raw) -> GangQueue | None:
    """None for `root`, which stands for the whole cluster."""
    problems: Problems = []
    queue = _decoder.decode(raw, problems)
    spec = queue.spec
    _, name, uid = queue.metadata.identity("Queue")
    if name == _ROOT:
        return None
    guarantee = _amounts(spec.deserved, "deserved", problems)
    for resource, amount in _amounts(spec.guarantee.resource, "guarantee", problems).items():
        guarantee[resource] = max(guarantee.get(resource, 0), amount)
    capability = _amounts(spec.capability, "capability", problems)
    limit = {each: n for each, n in capability.items() if n or each not in ("cpu", "memory")}
    # Without Volcano's controller the state stays empty.
    if queue.status.state not in ("", "Open"):
        limit["pods"] = 0
        guarantee.pop("pods", None)  # Above that limit, it would be a fault.
    return GangQueue(
        name,
        uid,
        QueueSource.VOLCANO,
        created=seconds(queue.metadata.creation_timestamp),
        parent="" if spec.parent == _ROOT else spec.parent,
        guarantee=tuple(sorted(guarantee.items())),
        limit=tuple(sorted(limit.items())),
        weight=read_weight(spec.weight or 1, problems),
        is_reclaimable=spec.reclaimable,
        problem=summary(problems),
    )


def _amounts(quantities: Quantities, where: str, problems: Problems) -> dict[str, int]:
    """Devices are counted whole, so `DIMENSION.deviceclass/NAME` is left out."""
    return {
        CLASS_PREFIX + name.removeprefix(_DEVICES) if name.startswith(_DEVICES) else name: amount
        for name, amount in read_amounts(quantities, where, problems)
        if f".{_DEVICES}" not in name
    }
