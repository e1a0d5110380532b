"""All that the engine remembers beyond the cache's records, as plain data.

None of it is needed after a restart. A recording stores it so that each part replays alone. No
decision follows a set's order.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

from msgspec import Struct, field, msgpack

from extender.core.api.records import GangQueue, Record
from extender.core.cache.assumed import AssumedPods
from extender.core.gangs.gang import Gang
from extender.core.queues.history import History
from extender.core.queues.queue import Entry
from extender.core.reservations.reservation import Reservation
from extender.core.state.activity import Activity
from extender.core.state.bind_calls import BindCalls
from extender.core.state.evictions import Evictions
from extender.core.state.kept_out import KeptOut
from extender.core.state.queue_notes import QueueNotes
from extender.core.state.waiting_pod import WaitingPod
from extender.core.state.work_queue import WorkQueue


class Memory(Struct, omit_defaults=True):
    activity: Activity = field(default_factory=Activity)
    assumed: AssumedPods = field(default_factory=AssumedPods)
    work: WorkQueue = field(default_factory=WorkQueue)
    timers: dict[str, float] = {}
    gangs: dict[str, Gang] = {}
    queue: list[Entry] = []
    untried: set[str] = set()
    reservations: list[Reservation] = []
    bind_calls: BindCalls = field(default_factory=BindCalls)
    kept_out: KeptOut = field(default_factory=KeptOut)
    evictions: Evictions = field(default_factory=Evictions)
    waiting_pods: dict[str, WaitingPod] = {}
    history: History = field(default_factory=History)
    queue_notes: QueueNotes = field(default_factory=QueueNotes)

    def copy(self) -> Self:
        return msgpack.decode(msgpack.encode(self), type=type(self))


class Snapshot(NamedTuple):
    records: Sequence[Record]
    memory: Memory

    def under_other_settings(self) -> "Snapshot":
        """What it says of each gang was worked out under the settings of its time."""
        memory = self.memory.copy()
        memory.work.reconcile_all(memory.gangs)
        if any(isinstance(each, GangQueue) for each in self.records):
            memory.work.see_queues_change()
        return Snapshot(self.records, memory)
