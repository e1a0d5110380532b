"""kube-scheduler's rules for one pod and one node, as far as the model knows them."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

from extender.core.api.records import Amounts, Requirement, Shape, Taint, Toleration

POD_SLOTS = "pods"
CORDON = Taint("node.kubernetes.io/unschedulable", "NoSchedule")

PORT_PREFIX = "host port "
WHOLE_PORT = 2**20

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


@lru_cache(maxsize=4096)
def needs(shape: Shape) -> Amounts:
    """All that the pod takes on its node, so that one subtraction covers every kind of clash.

    A host port is a resource of which every node has WHOLE_PORT. Listening on every address takes
    it all. Listening on one takes a sliver of it, and all of a second resource for that address.
    """
    amounts = {**dict(shape.requests), POD_SLOTS: 1}
    for port in shape.ports:
        name = f"{PORT_PREFIX}{port.port}/{port.protocol}"
        if port.address == "0.0.0.0":
            amounts[name] = WHOLE_PORT
        else:
            amounts.setdefault(name, 1)
            amounts[f"{name} on {port.address}"] = WHOLE_PORT
    return tuple(sorted(amounts.items()))


def is_extended(resource: str) -> bool:
    """A device, such as nvidia.com/gpu."""
    return "/" in resource and not resource.startswith(PORT_PREFIX)


def remainder(amounts: Amounts, shapes: Iterable[Shape]) -> Amounts:
    """What is left of `amounts` once pods of these shapes have had their share."""
    if not amounts:
        return ()
    left = Counter(dict(amounts))
    for shape, count in Counter(shapes).items():
        left.subtract({resource: amount * count for resource, amount in needs(shape)})
    return tuple(sorted((+left).items()))


def satisfies(requirement: Requirement, value: str | None) -> bool:
    """Whether a label's value, None if it is absent, meets the requirement."""
    match requirement.operator:
        case "In":
            return value in requirement.values
        case "NotIn":
            return value not in requirement.values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case comparison:
            return len(requirement.values) == 1 and _compare(
                value or "", comparison, requirement.values[0]
            )


def tolerates(tolerations: Iterable[Toleration], taint: Taint) -> bool:
    return any(
        toleration.effect in ("", taint.effect)
        and toleration.key in ("", taint.key)
        and _accepts_value(toleration, taint.value)
        for toleration in tolerations
    )


def _accepts_value(toleration: Toleration, value: str) -> bool:
    if toleration.operator in ("Gt", "Lt"):
        return _compare(value, toleration.operator, toleration.value)
    return toleration.operator == "Exists" or toleration.value == value


def _compare(left: str, operator: str, right: str) -> bool:
    if not (_INTEGER.fullmatch(left) and _INTEGER.fullmatch(right)):
        return False
    return int(left) > int(right) if operator == "Gt" else int(left) < int(right)
