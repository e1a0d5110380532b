"""May this displace that? Evicting a pod and taking reserved room both ask here, and only here."""

from typing import Protocol, Self

from extender.core.api.records import Pod, Value


class Ranked(Protocol):
    """A pod, a gang in the queue, a requester of room, or a reservation's class."""

    @property
    def priority(self) -> int: ...


class Rank(Value, frozen=True):
    """All that `may_displace` knows of a side."""

    priority: int

    @classmethod
    def of(cls, side: Ranked) -> Self:
        return cls(side.priority)


def may_displace(this: Ranked, that: Ranked) -> bool:
    return this.priority > that.priority


def are_peers(one: Ranked, other: Ranked) -> bool:
    """Between peers, whoever came first keeps the room."""
    return not (may_displace(one, other) or may_displace(other, one))


def can_make_way(pod: Pod) -> bool:
    """It is not leaving already, and no other would take its place on the node."""
    return not (pod.terminating or pod.is_node_agent)


class Displaceable(Value, frozen=True):
    """The bound pods that one of this rank may evict."""

    by: Rank

    def includes(self, pod: Pod) -> bool:
        return may_displace(self.by, pod) and can_make_way(pod)


class Overtakers(Value, frozen=True):
    """The bound pods that came after a gang of this rank and age, with no right to go first."""

    of: Rank
    age: int

    def includes(self, pod: Pod) -> bool:
        return pod.created > self.age and not may_displace(pod, self.of) and can_make_way(pod)
