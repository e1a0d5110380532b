"""kube-scheduler's open bind calls: parked at the barrier, or waiting for their binding."""

from collections.abc import Iterable

from msgspec import Struct

from extender.core.api.records import Ref, Value


class ParkedCall(Value, frozen=True):
    gang: str
    uid: str


class Binding(Struct, omit_defaults=True):
    pod: Ref
    node: str
    calls: list[int]
    gang: str = ""

    def join(self, call: int) -> None:
        self.calls.append(call)


class BindCalls(Struct, omit_defaults=True):
    parked: dict[int, ParkedCall] = {}
    bindings: dict[str, Binding] = {}
    """By UID."""
    is_crowded: bool = False
    """A gang was held back because of the plans that others have, and not for lack of room."""

    def park(self, call: int, gang: str, uid: str) -> None:
        self.parked[call] = ParkedCall(gang, uid)

    def unpark(self, calls: Iterable[int]) -> None:
        for call in calls:
            del self.parked[call]

    def parked_for(self, gang: str) -> list[int]:
        return [call for call, each in self.parked.items() if each.gang == gang]

    def binds(self, gang: str) -> bool:
        return any(each.gang == gang for each in self.bindings.values())

    def begin(self, binding: Binding) -> None:
        self.bindings[binding.pod.uid] = binding

    def end(self, uid: str) -> Binding | None:
        return self.bindings.pop(uid, None)

    def see_crowding(self) -> None:
        self.is_crowded = True

    def take_crowding(self) -> bool:
        was_crowded, self.is_crowded = self.is_crowded, False
        return was_crowded
