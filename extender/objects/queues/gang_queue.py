"""A GangQueue's JSON to its record."""

import re

from msgspec import Raw, field

from extender.core.api.records import Amounts, GangQueue, Pool
from extender.durations import parse_duration
from extender.objects.decoding import Decoder, Int32, Schema, seconds
from extender.objects.metadata import BareMetadata
from extender.objects.problems import Problems, shown, summary
from extender.objects.quantities import Quantities
from extender.objects.queues.status import read_status
from extender.objects.queues.terms import read_amounts, read_weight

_RESOURCE = re.compile(
    r"cpu|memory|pods|ephemeral-storage|hugepages-\S+|(?!requests\.|limits\.|count/)\S+/\S+"
)


class PoolSpec(Schema):
    name: str = ""
    node_selector: dict[str, str] = {}
    guarantee: Quantities = {}
    limit: Quantities = {}


class Spec(Schema):
    parent: str = ""
    namespaces: list[str] = []
    guarantee: Quantities = {}
    limit: Quantities = {}
    weight: Int32 = 1
    min_runtime: str = ""
    pools: list[PoolSpec] = []


class _Queue(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)
    spec: Spec = field(default_factory=Spec)
    status: Raw = Raw(b"{}")
    """Read apart: we overwrite it, so a fault in it is no problem of the queue."""


_decoder = Decoder(_Queue)


def decode_gang_queue(raw: bytes | Raw) -> GangQueue:
    problems: Problems = []
    queue = _decoder.decode(raw, problems)
    meta, spec = queue.metadata, queue.spec
    _, name, uid = meta.identity("GangQueue")
    return GangQueue(
        name,
        uid,
        created=seconds(meta.creation_timestamp),
        parent=spec.parent,
        namespaces=tuple(dict.fromkeys(filter(None, spec.namespaces))),
        guarantee=_amounts(spec.guarantee, "guarantee", problems),
        limit=_amounts(spec.limit, "limit", problems),
        weight=read_weight(spec.weight, problems),
        min_runtime=_min_runtime(spec.min_runtime, problems),
        pools=_pools(spec.pools, problems),
        status=read_status(queue.status),
        problem=summary(problems),
    )


def _amounts(quantities: Quantities, where: str, problems: Problems) -> Amounts:
    """A name such as `gpu`, or a ResourceQuota's `requests.cpu`, would limit nothing in silence."""
    named = {name: raw for name, raw in quantities.items() if _RESOURCE.fullmatch(name)}
    problems += [
        f"{shown(name)} in {where} is not a resource such as cpu or nvidia.com/gpu"
        for name in quantities
        if name not in named
    ]
    return read_amounts(named, where, problems)


def _min_runtime(text: str, problems: Problems) -> int:
    try:
        return parse_duration(text or "0")
    except ValueError as error:
        problems.append(f"minRuntime {shown(text)} {error}")
        return 0


def _pools(specs: list[PoolSpec], problems: Problems) -> tuple[Pool, ...]:
    pools: dict[str, Pool] = {}
    for index, spec in enumerate(specs):
        name, place = spec.name, f"pools[{index}]"
        if not name or name in pools:
            problems.append(f"{place} has {'the name of another pool' if name else 'no name'}")
            name = place  # Its limit still holds, and messages must call it something.
        if not spec.node_selector:
            problems.append(f"{place} has no nodeSelector")
        pools[name] = Pool(
            name,
            tuple(sorted(spec.node_selector.items())),
            _amounts(spec.guarantee, f"{place}.guarantee", problems),
            _amounts(spec.limit, f"{place}.limit", problems),
        )
    return tuple(pools.values())
