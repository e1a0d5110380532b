"""What `check` and `simulate` say about the queues in their files."""

from collections import Counter
from collections.abc import Iterable, Iterator

from extender.core.api.records import GangQueue, QueueSource, Record
from extender.core.api.settings import Settings
from extender.core.explain.pictures import QueueView
from extender.objects.queues import QUEUE_APIS
from extender.words import count


def is_read(queue: GangQueue, settings: Settings) -> bool:
    return queue.source is QueueSource.GANG_QUEUE or queue.source in settings.queues_from


def unread(records: Iterable[Record], settings: Settings) -> Counter[QueueSource]:
    queues = (each for each in records if isinstance(each, GangQueue))
    return Counter(each.source for each in queues if not is_read(each, settings))


def unread_notes(sources: Counter[QueueSource]) -> Iterator[str]:
    for source, number in sorted(sources.items()):
        yield f"not read without --queues-from {source}: {count(number, QUEUE_APIS[source].kind)}"


def fault_notes(queues: Iterable[QueueView]) -> Iterator[str]:
    for queue in queues:
        if queue.problem:
            yield f"queue {queue.name} is not valid: {queue.problem}"
        if queue.warning:
            yield f"queue {queue.name} is overcommitted: {queue.warning}"
