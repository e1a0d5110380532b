"""Koordinator's `network-topology-spec`: the layers in which members must, or should, gather."""

from typing import Annotated, Literal

import msgspec

from extender.core.api.records import Labels, Slice, Topology
from extender.objects.problems import Problems
from extender.objects.slices import LARGEST, fault_of

SPEC = "gang.scheduling.koordinator.sh/network-topology-spec"

_ANYWHERE = Topology()


class _Rule(msgspec.Struct, rename="camel"):
    layer: Annotated[str, msgspec.Meta(min_length=1)]
    strategy: Literal["MustGather", "PreferGather", ""] = ""
    pod_count_multiple: Annotated[int, msgspec.Meta(ge=0, le=LARGEST)] = 0


class _Spec(msgspec.Struct, rename="camel"):
    gather_strategy: list[_Rule] | None = None


def read_gathering(annotations: Labels, problems: Problems) -> Topology:
    if not annotations.get(SPEC):
        return _ANYWHERE
    try:
        rules = msgspec.json.decode(annotations[SPEC], type=_Spec).gather_strategy or []
    except (msgspec.DecodeError, RecursionError):
        problems.append(
            f"annotation {SPEC} is not JSON with a gatherStrategy of layer and strategy"
        )
        return _ANYWHERE
    required = {each.layer for each in rules if each.strategy == "MustGather"}
    if len(required) > 1:
        problems.append(f"annotation {SPEC} has MustGather for several layers; keep the narrowest")
    preferred = [each.layer for each in rules if each.strategy == "PreferGather"]
    multiples = sorted(rules, key=lambda each: -each.pod_count_multiple)
    slices = tuple(
        Slice(r.layer, r.pod_count_multiple) for r in multiples if r.pod_count_multiple > 1
    )
    if slices and (fault := fault_of(slices)):
        problems.append(f"podCountMultiple in annotation {SPEC} {fault}")
        slices = ()
    return Topology(min(required, default=""), preferred[-1] if preferred else "", slices)
