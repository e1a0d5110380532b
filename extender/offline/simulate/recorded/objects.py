"""All but the pods: these objects come, change and go when the recording says.

The exception is the end of one that pods use, which waits for those of them that now run later.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import groupby

from extender.core.api.events import Observed
from extender.core.api.records import DeviceClaim, Group, Job, Record, VolumeClaim
from extender.offline.simulate.agenda import Agenda
from extender.offline.simulate.recorded.past import Past, Stay
from extender.offline.simulate.recorded.watch import Change, identity

_Numbered = tuple[int, Change]


class Objects:
    def __init__(self, past: Past, agenda: Agenda, observe: Callable[[Observed], None]) -> None:
        self._observe = observe
        self._users: dict[Hashable, dict[Stay, None]] = {}
        """The pods that were bound in the recording and have yet to stop, in order of coming."""
        self._held: dict[Hashable, list[_Numbered]] = {}
        self._applied: dict[Hashable, int] = {}
        for stay in sorted((s for work in past.work for s in work.stays), key=lambda s: s.came):
            for key in _used_by(stay) if stay.bound is not None else ():
                self._users.setdefault(key, {})[stay] = None
        for at, changes in groupby(enumerate(past.changes), key=lambda each: each[1].at):
            agenda.at(at, partial(self._apply, list(changes)))

    def see_stop(self, stay: Stay) -> None:
        for key in _used_by(stay):
            self._users.get(key, {}).pop(stay, None)
            self._apply(self._held.pop(key, []))

    def _apply(self, changes: Sequence[_Numbered]) -> None:
        due: dict[Hashable, Change] = {}
        for number, change in changes:
            key = identity(change.record)
            user = next(iter(self._users.get(key, ())), None)
            if user and user.came < change.at and _is_an_end(change):
                self._held.setdefault(key, []).append((number, change))
            elif number > self._applied.get(key, -1):  # Or its name has been used again.
                self._applied[key], due[key] = number, change
        if due:
            put: list[Record] = [each.record for each in due.values() if not each.is_gone]
            self._observe(Observed(put, [each.record for each in due.values() if each.is_gone]))


def _is_an_end(change: Change) -> bool:
    record = change.record
    return change.is_gone or (isinstance(record, Job) and (record.is_over or record.succeeded > 0))


def _used_by(stay: Stay) -> Iterator[Hashable]:
    pod = stay.running or stay.pod
    for each in pod.memberships:
        yield Group, (pod.namespace, (each.dialect, each.name))
    if pod.owner and pod.owner.kind == "Job":
        yield Job, (pod.namespace, pod.owner.name)
    for use in pod.uses:
        kind = VolumeClaim if use.kind in ("volume", "ephemeral") else DeviceClaim
        yield kind, (pod.namespace, use.name)
