"""An account: a queue's guarantee and limit on all nodes or on a pool, and what it uses there."""

from collections.abc import Mapping
from functools import lru_cache

from extender.core.api.records import Amounts, Labels, Pool, Shape
from extender.core.fit.ledger import Mask
from extender.core.fit.nodes import Nodes
from extender.core.fit.rules import takes


def is_counted(resource: str) -> bool:
    """What the fit rules make up, such as a host port, has a space in its name."""
    return " " not in resource


@lru_cache(4096)
def charged(shape: Shape) -> Amounts:
    return tuple(each for each in takes(shape) if is_counted(each[0]))


class Account:
    def __init__(self, terms: Pool, aliases: Mapping[str, str]) -> None:
        """That of all nodes is a pool with no name."""
        self.pool, self.selector = terms.name, terms.selector
        self.limit = {aliases.get(name, name): amount for name, amount in terms.limit}
        self.stated = {aliases.get(name, name): amount for name, amount in terms.guarantee}
        self.guarantee = {name: min(n, self.limit.get(name, n)) for name, n in self.stated.items()}
        self.staying: dict[str, int] = {}
        self.terminating: dict[str, int] = {}

    def covers(self, node_labels: Labels) -> bool:
        return all(node_labels.get(key) == value for key, value in self.selector)

    def nodes(self, nodes: Nodes) -> Mask | None:
        return nodes.kept(_selected, self.selector) if self.pool else None

    def book(self, amounts: Amounts, is_terminating: bool, times: int = 1) -> None:
        used = self.terminating if is_terminating else self.staying
        for resource, amount in amounts:
            if total := used.get(resource, 0) + amount * times:
                used[resource] = total
            else:
                used.pop(resource, None)


def _selected(selector: tuple[tuple[str, str], ...], nodes: Nodes) -> Mask:
    mask = nodes.everywhere()
    for key, value in selector:
        mask &= nodes.by_label(key).among([value])
    return mask
