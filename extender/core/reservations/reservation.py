"""Room that is kept for one gang or pod, for one purpose."""

from collections.abc import Mapping, Sequence
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from extender.core.api.naming import gang_key
from extender.core.api.records import Amounts, Labels, Pod, Shape, Value
from extender.core.placement.node_set import NodeSet
from extender.core.reservations.precedence import Purpose, ReservationClass


class Assignment(Value, frozen=True):
    """The room of one pod."""

    node: str
    shape: Shape
    namespace: str = ""
    labels: Labels = {}  # noqa: RUF012
    turn: int = 0
    """Where the order of members matters: its place in it."""
    part: str = ""
    """Its slice, sub-group or pod set, if that has a topology of its own."""

    @classmethod
    def of(cls, pod: Pod, node: str, turn: int = 0) -> Self:
        return cls(node, pod.shape, pod.namespace, pod.labels, turn)

    @property
    def terminating(self) -> bool:
        return False

    def moved_to(self, other: "Assignment") -> Self:
        return replace(self, node=other.node, turn=other.turn)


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
    quota: Amounts = ()
    """Charged to its queue as if on those nodes, but taking no room."""

    @classmethod
    def for_pod(cls, pod: Pod, class_: ReservationClass, node: str) -> Self:
        return cls.for_pods([pod], class_, [node])

    @classmethod
    def for_pods(cls, pods: Sequence[Pod], class_: ReservationClass, nodes: Sequence[str]) -> Self:
        """In the name of the first, for as many as there are nodes."""
        first, pairs = pods[0], zip(pods, nodes, strict=False)
        title = f"pod {gang_key(first.namespace, first.name)}"
        return cls(
            first.uid, title, class_, first.created, {p.uid: Assignment.of(p, n) for p, n in pairs}
        )

    @property
    def purpose(self) -> Purpose:
        return self.class_.purpose

    def only(self, assignments: Mapping[str, Assignment]) -> Self:
        return replace(self, assignments=dict(assignments), unused=())

    def hand_over(self, uid: str, successor: Pod) -> None:
        """To a pod of the same shape."""
        old = self.assignments.pop(uid)
        new = Assignment.of(successor, old.node, old.turn)
        self.assignments[successor.uid] = replace(new, part=old.part)

    def trade(self, uid: str, other: Self, other_uid: str) -> None:
        """With a pod of the same shape, in this or another reservation of the same class."""
        mine, theirs = self.assignments[uid], other.assignments[other_uid]
        self.reassign({uid: mine.moved_to(theirs)})
        other.reassign({other_uid: theirs.moved_to(mine)})

    def trade_turns(self, uid: str, other_uid: str) -> None:
        mine, theirs = self.assignments[uid], self.assignments[other_uid]
        self.reassign({uid: replace(mine, turn=theirs.turn)})
        self.reassign({other_uid: replace(theirs, turn=mine.turn)})

    def reassign(self, assignments: Mapping[str, Assignment]) -> None:
        self.assignments.update(assignments)
