"""Room that is kept for one gang or pod, for one purpose."""

from collections.abc import Mapping
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from extender.core.api.records import Amounts, Shape, Value
from extender.core.placement.node_set import NodeSet
from extender.core.reservations.precedence import Purpose, ReservationClass


class Assignment(Value, frozen=True):
    """The room of one pod."""

    node: str
    shape: Shape


class Reservation(Struct, omit_defaults=True):
    """Whose assignment is which may change here; which room it takes, only in `Reservations`."""

    holder: str
    title: str
    """The holder as messages name it."""
    class_: ReservationClass
    age: int
    assignments: dict[str, Assignment] = {}
    """By pod UID."""
    unused: Amounts = ()
    """The rest of the gang's `minResources`."""
    unused_on: NodeSet = NodeSet()

    @property
    def purpose(self) -> Purpose:
        return self.class_.purpose

    def only(self, assignments: Mapping[str, Assignment]) -> Self:
        return replace(self, assignments=dict(assignments), unused=())

    def hand_over(self, uid: str, successor: str) -> None:
        self.assignments[successor] = self.assignments.pop(uid)

    def trade(self, uid: str, other: Self, other_uid: str) -> None:
        """With a pod of the same shape, in this or another reservation of the same class."""
        mine, theirs = self.assignments[uid], other.assignments[other_uid]
        self.reassign({uid: theirs})
        other.reassign({other_uid: mine})

    def reassign(self, assignments: Mapping[str, Assignment]) -> None:
        self.assignments.update(assignments)
