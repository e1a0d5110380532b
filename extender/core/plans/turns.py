"""Leading members through kube-scheduler in their plan's order, where the order matters.

A member may go once every assignment of an earlier turn is taken. Nodes that agree in each label
that the order rests on are as good as each other.
"""

from collections.abc import Callable, Collection
from typing import TypeAlias

from extender.core.fit.ledger import Mask
from extender.core.fit.nodes import EACH_NODE, Nodes
from extender.core.gangs.plan import Plan
from extender.core.reservations.reservation import Assignment, Reservation

Place: TypeAlias = tuple[str | None, ...]


def current(plan: Plan, held: Reservation) -> dict[str, Assignment]:
    """The open assignments whose turn it is."""
    still_open = {uid: each for uid, each in held.assignments.items() if plan.is_open(uid)}
    turn = min((each.turn for each in still_open.values()), default=0)
    return {uid: each for uid, each in still_open.items() if each.turn == turn}


def is_late_turn(plan: Plan, held: Reservation) -> bool:
    """Whether the plan waits for members that kube-scheduler could not place when they came."""
    return any(each.turn for each in current(plan, held).values())


class Due:
    """The places where one member could take a turn now. It is false if there is none."""

    def __init__(
        self,
        plan: Plan,
        held: Reservation,
        is_like: Callable[[Assignment], bool],
        nodes: Nodes,
        keys: Collection[str],
    ) -> None:
        self._nodes, self._keys = nodes, keys
        self._holders = {
            self._place(each.node): uid
            for uid, each in current(plan, held).items()
            if is_like(each)
        }

    def __bool__(self) -> bool:
        return bool(self._holders)

    @property
    def holders(self) -> Collection[str]:
        return self._holders.values()

    def holder_at(self, node: str) -> str | None:
        """The member that has a turn in the place of this node."""
        return self._holders.get(self._place(node))

    def nodes(self) -> Mask:
        mask = ~self._nodes.everywhere()
        for place in self._holders:
            there = self._nodes.everywhere()
            for key, value in zip(self._keys, place, strict=True):
                there &= self._nodes.by_label(key).among([value])
            mask |= there
        return mask

    def _place(self, name: str) -> Place:
        node = self._nodes.get(name)
        labels = node.labels if node else {}
        return tuple(name if key == EACH_NODE else labels.get(key) for key in self._keys)
