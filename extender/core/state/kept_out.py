"""The pods that need no plan and that we have refused, until they are woken."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from extender.core.api.records import Ref, Value


class Refused(Value, frozen=True):
    pod: Ref
    nodes: tuple[str, ...] | None = None
    """Those that it was offered, if that was all that it can use."""
    was_sampled: bool = False
    nominated: tuple[str, ...] = ()
    """Those that we have sent it to."""
    woken: bool = False


class KeptOut(Struct, omit_defaults=True):
    pods: dict[str, Refused] = {}
    """By UID."""
    due: list[str] = []
    """Those that the present round has yet to look at, the next last."""
    rests_until: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.pods)

    def __contains__(self, uid: str) -> bool:
        return uid in self.pods

    def begin_round(self, rests_until: float) -> None:
        self.due, self.rests_until = list(reversed(self.pods)), rests_until

    def take_due(self) -> Iterator[Refused]:
        while self.due:
            refused = self.pods.get(self.due.pop())
            if refused is not None and not refused.woken:
                yield refused

    def add(self, refused: Refused) -> None:
        self.pods[refused.pod.uid] = refused

    def take(self, uid: str) -> Refused | None:
        return self.pods.pop(uid, None)

    def note_woken(self, refused: Refused, *nominated: str) -> None:
        self.add(replace(refused, woken=True, nominated=(*refused.nominated, *nominated)))

    def clear(self) -> None:
        self.pods.clear()
        self.due.clear()
