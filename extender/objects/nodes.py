"""A node's JSON to its record."""

from msgspec import Raw, field

from extender.core.api.records import Node, Taint
from extender.objects.decoding import Decoder, Schema
from extender.objects.metadata import Metadata
from extender.objects.problems import Problems, summary
from extender.objects.quantities import Quantities, read_quantities, to_amounts
from extender.objects.sharing import shared_labels, shared_node_name, shared_part

_BLOCKING_EFFECTS = ("NoSchedule", "NoExecute")


class _Taint(Schema):
    key: str = ""
    value: str = ""
    effect: str = ""


class _Spec(Schema):
    taints: list[_Taint] = []
    unschedulable: bool = False


class _Status(Schema):
    allocatable: Quantities = {}


class _Node(Schema):
    metadata: Metadata = field(default_factory=Metadata)
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


_decoder = Decoder(_Node)


def decode_node(raw: bytes | Raw) -> Node:
    problems: Problems = []
    node = _decoder.decode(raw, problems)
    _, name, _ = node.metadata.identity("Node")
    taints = tuple(
        Taint(taint.key, taint.effect, taint.value)
        for taint in node.spec.taints
        if taint.effect in _BLOCKING_EFFECTS
    )
    return Node(
        shared_node_name(name),
        labels=shared_labels(node.metadata.labels),
        allocatable=to_amounts(read_quantities(node.status.allocatable, "allocatable", problems)),
        taints=shared_part(taints),
        cordoned=node.spec.unschedulable,
        problem=summary(problems),
    )
