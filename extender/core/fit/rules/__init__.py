"""The fit rules, one a module, and what they say together."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from extender.core.api.records import Amounts, Constraints, Record, Shape
from extender.core.fit.ledger import Column, Mask
from extender.core.fit.nodes import Nodes
from extender.core.fit.rule import Exclusion, Rule, Tie, View
from extender.core.fit.rules.claims import Claims
from extender.core.fit.rules.devices import Devices
from extender.core.fit.rules.host_ports import HostPorts
from extender.core.fit.rules.node_affinity import NodeAffinity
from extender.core.fit.rules.pod_affinity import PodAffinity, PodAntiAffinity
from extender.core.fit.rules.resources import Resources
from extender.core.fit.rules.taints import Taints
from extender.core.fit.rules.topology_spread import TopologySpread
from extender.core.fit.rules.volumes import Volumes

RULES: tuple[Rule, ...] = (
    Resources(),
    HostPorts(),
    NodeAffinity(),
    Taints(),
    PodAntiAffinity(),
    PodAffinity(),
    TopologySpread(),
    Claims(),
    Volumes(),
    Devices(),
)


@lru_cache(maxsize=4096)
def takes(shape: Shape) -> Amounts:
    """All that the pod uses up on its node, so that one subtraction covers every kind of clash."""
    total: Counter[str] = Counter()
    for rule in RULES:
        for resource, amount in rule.takes(shape):
            total[resource] += amount
    return tuple(sorted(total.items()))


@lru_cache(maxsize=4096)
def ties(shape: Shape) -> tuple[Tie, ...]:
    return () if shape.is_plain else tuple(tie for rule in RULES for tie in rule.ties(shape))


def barriers(shape: Shape, view: View) -> Iterator[Exclusion]:
    return (each for rule in RULES for each in rule.barriers(shape, view))


def gates(shape: Shape, view: View) -> Iterator[Exclusion]:
    return (each for rule in RULES for each in rule.gates(shape, view))


def limits(shape: Shape, view: View) -> Iterator[Column]:
    return (each for rule in RULES for each in rule.limits(shape, view))


@lru_cache(maxsize=1024)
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
