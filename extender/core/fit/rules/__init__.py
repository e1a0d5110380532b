"""The fit rules, one a module, and what they say together."""

from collections.abc import Iterator
from functools import lru_cache

from extender.core.api.records import Amounts, Constraints, Record, Shape
from extender.core.fit.ledger import Mask
from extender.core.fit.nodes import Nodes
from extender.core.fit.rule import Exclusion, Rule
from extender.core.fit.rules.host_ports import HostPorts
from extender.core.fit.rules.node_affinity import NodeAffinity
from extender.core.fit.rules.resources import Resources
from extender.core.fit.rules.taints import Taints

RULES: tuple[Rule, ...] = (Resources(), HostPorts(), NodeAffinity(), Taints())


@lru_cache(maxsize=4096)
def takes(shape: Shape) -> Amounts:
    """All that the pod uses up on its node, so that one subtraction covers every kind of clash."""
    return tuple(sorted(dict(each for rule in RULES for each in rule.takes(shape)).items()))


def made_up_size(resource: str) -> int:
    """What every node has of a resource that no node declares."""
    return max(rule.size(resource) for rule in RULES)


def is_device(resource: str) -> bool:
    """An extended resource, such as nvidia.com/gpu."""
    return "/" in resource and not made_up_size(resource)


def exclusions(constraints: Constraints, nodes: Nodes) -> Iterator[Exclusion]:
    return (each for rule in RULES for each in rule.exclusions(constraints, nodes))


def allowed(constraints: Constraints, nodes: Nodes) -> Mask:
    return nodes.kept(_allowed, constraints)


def is_worth_a_retry(old: Record | None, new: Record | None) -> bool:
    """Whether this change to an object could alter where a pod fits."""
    return any((old and rule.reads(old)) != (new and rule.reads(new)) for rule in RULES)


def _allowed(constraints: Constraints, nodes: Nodes) -> Mask:
    mask = nodes.everywhere()
    for exclusion in exclusions(constraints, nodes):
        mask &= ~exclusion.nodes
    return mask
