"""What a pod has from its PodGroup and its Job: its queue, and its declared run time."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from extender.core.api.naming import gang_key
from extender.core.api.records import (
    QUEUE_LABEL,
    Group,
    Inherited,
    Job,
    Pod,
    QueueSource,
    Rare,
    Record,
    queue_key,
)
from extender.core.api.settings import Settings
from extender.core.cache.membership import members
from extender.core.cache.store import PodStore
from extender.core.cache.tables import Tables

_NOTHING = Inherited()


class Inheritance:
    def __init__(self, tables: Tables, pods: PodStore, settings: Settings) -> None:
        self._tables, self._pods = tables, pods
        self._reads_volcano_queues = QueueSource.VOLCANO in settings.queues_from
        self._groups: set[str] = set()
        self._jobs: dict[str, set[str]] = {}
        self.is_idle = True
        """No object has had anything to hand down."""

    def follow(self, old: Record | None, new: Record | None) -> None:
        record = old or new
        if isinstance(record, Group | Job) and self._legacy(old) != self._legacy(new):
            self.is_idle = False
            if isinstance(record, Group):
                self._groups.add(gang_key(record.namespace, record.name))
            else:
                self._jobs.setdefault(record.namespace, set()).add(record.name)

    def take_heirs(self) -> Iterator[Pod]:
        """Of what has changed. A Job's pods have no index, so their namespace is gone through."""
        groups, jobs, self._groups, self._jobs = self._groups, self._jobs, set(), {}
        for key in groups:
            yield from members(self._pods, key)
        for namespace, names in jobs.items():
            pods = self._pods.in_namespace(namespace)
            yield from (pod for pod in pods if pod.owner and pod.owner.name in names)

    def resolve(self, pod: Pod) -> Pod:
        named, owner = pod.memberships[0] if pod.memberships else None, pod.owner
        group = (
            self._tables[Group].get(pod.namespace, (named.dialect, named.name)) if named else None
        )
        job = self._tables[Job].get(pod.namespace, owner.name) if owner else None
        job = job if job and owner and job.uid == owner.uid else None
        if not (group or job or pod.rare.inherited):
            return pod
        # Our label on the PodGroup comes first, then that on the pod, then Volcano's field.
        is_overruled = group is None or (not group.queue and QUEUE_LABEL in pod.labels)
        found = Inherited(
            "" if group is None or is_overruled else self._queue_of(group),
            _run_time(pod, group, job),
            job.started + job.deadline if job and job.deadline and job.started else 0,
        )
        return with_inherited(pod, None if found == _NOTHING else found)

    def _legacy(self, record: Record | None) -> object:
        if isinstance(record, Group):
            terms: tuple[object, ...] = self._queue_of(record), record.run_time.stated
        elif isinstance(record, Job):
            terms = record.deadline, record.started, record.run_time.for_kueue
        else:
            return None
        return (record.uid, terms) if any(terms) else None

    def _queue_of(self, group: Group) -> str:
        if group.queue or not (self._reads_volcano_queues and group.volcano_queue):
            return group.queue
        return queue_key(QueueSource.VOLCANO, group.volcano_queue)


def with_inherited(pod: Pod, inherited: Inherited | None) -> Pod:
    return pod if pod.rare.inherited == inherited else replace(pod, rare=_rare(pod.rare, inherited))


@lru_cache(1024)
def _rare(rare: Rare, inherited: Inherited | None) -> Rare:
    return replace(rare, inherited=inherited)


def _run_time(pod: Pod, group: Group | None, job: Job | None) -> int:
    """Where it goes before the pod's own `activeDeadlineSeconds` and Kueue's label."""
    if group and group.run_time.stated:
        return group.run_time.stated
    if job is None or pod.lifetime:
        return 0
    return job.deadline or (0 if pod.rare.run_time.for_kueue else job.run_time.for_kueue)
