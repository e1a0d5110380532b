"""Taints and tolerations. A cordon is a taint like any other."""

from collections.abc import Iterable, Iterator, Sequence

from extender.core.api.records import Constraints, Node, Record, Taint, Toleration
from extender.core.fit.ledger import Mask
from extender.core.fit.nodes import Grouping, Nodes
from extender.core.fit.rule import Exclusion, Rule
from extender.core.fit.selectors import compare

CORDON = Taint("node.kubernetes.io/unschedulable", "NoSchedule")
UNREACHABLE = "node.kubernetes.io/unreachable"
OUT_OF_SERVICE = tuple(
    Toleration(key, "Exists") for key in (CORDON.key, UNREACHABLE, "node.kubernetes.io/not-ready")
)
"""Tolerations for the taints that a node has only for the time being."""


class Taints(Rule):
    def reads(self, record: Record) -> object:
        return _taints(record) if isinstance(record, Node) else None

    def exclusions(self, constraints: Constraints, nodes: Nodes) -> Iterator[Exclusion]:
        tainted: Grouping[tuple[Taint, ...]] = nodes.grouped_by(_taints)
        for taint in dict.fromkeys(taint for taints in tainted.codes for taint in taints):
            if not tolerates(constraints.tolerations, taint):
                yield Exclusion(
                    "a cordon" if taint == CORDON else f"taint {taint.key}",
                    tainted.among(taints for taints in tainted.codes if taint in taints),
                )


def uncordoned(nodes: Nodes) -> Mask:
    return nodes.grouped_by(_taints).where(lambda taints: CORDON not in taints)


def tolerated(tolerations: Sequence[Toleration], nodes: Nodes) -> Mask:
    """By their real taints alone."""
    tainted = nodes.grouped_by(_real_taints)
    return tainted.where(lambda taints: all(tolerates(tolerations, each) for each in taints))


def tolerates(tolerations: Iterable[Toleration], taint: Taint) -> bool:
    return any(
        toleration.effect in ("", taint.effect)
        and toleration.key in ("", taint.key)
        and _accepts_value(toleration, taint.value)
        for toleration in tolerations
    )


def _accepts_value(toleration: Toleration, value: str) -> bool:
    if toleration.operator in ("Gt", "Lt"):
        return compare(value, toleration.operator, toleration.value)
    return toleration.operator == "Exists" or toleration.value == value


def _real_taints(node: Node) -> tuple[Taint, ...]:
    return node.taints


def _taints(node: Node) -> tuple[Taint, ...]:
    return (*node.taints, CORDON) if node.cordoned else node.taints
