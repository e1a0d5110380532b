"""From the objects in files to the records that the watches would have delivered."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from extender.core.api.records import Group, Job, Pod, Record, Unjudged
from extender.objects.budgets import decode_budget
from extender.objects.jobs import decode_job
from extender.objects.metadata import made_up_uid
from extender.objects.nodes import decode_node
from extender.objects.priority_classes import decode_priority_class
from extender.offline.manifests import controllers
from extender.offline.manifests.admission import Admission, sound
from extender.offline.manifests.claims import Claims
from extender.offline.manifests.contents import Contents
from extender.offline.manifests.defaults import default_node
from extender.offline.manifests.expansion import Replicas, Surroundings
from extender.offline.manifests.files import read_manifests
from extender.offline.manifests.kinds import api_group, kind_of, skipped_as
from extender.offline.manifests.manifest import Manifest
from extender.offline.manifests.namespaces import namespace_records
from extender.offline.manifests.outlook import Outlook
from extender.offline.manifests.priorities import Priorities
from extender.offline.manifests.queues import queue_records
from extender.offline.manifests.submission import Submission, Workload
from extender.offline.manifests.supposed_gangs import with_supposed_gangs


@dataclass(frozen=True)
class Loaded:
    records: list[Record]
    skipped: Mapping[str, int] = field(default_factory=dict)
    """How many objects of each kind were not read."""
    notes: list[str] = field(default_factory=list)
    """Where the files leave room for doubt, and what was assumed."""
    unjudged: Mapping[str, Set[Unjudged]] = field(default_factory=dict)
    """By a waiting member's UID, the kinds of claim that were taken off it for lack of objects."""
    workloads: Sequence[Workload] = ()
    """When looking ahead, the notes on each are not among `notes`."""


def load(paths: Iterable[str | Path], outlook: Outlook | None = None) -> Loaded:
    """Raises InputError for a bad value, unless it is one that a cluster has accepted.

    With an `outlook`, it looks ahead: gang workloads are expanded too, and suspended workloads as
    if they were resumed.
    """
    loader = _Loader(outlook)
    for manifest in read_manifests(paths):
        loader.add(manifest)
    return loader.finish()


class _Loader:
    def __init__(self, outlook: Outlook | None) -> None:
        self._outlook = outlook
        self._manifests: dict[tuple[str, str], Manifest] = {}
        self._skipped: Counter[str] = Counter()
        self._notes: list[str] = []
        self._pod_titles: set[str] = set()

    def add(self, manifest: Manifest) -> None:
        is_for_gangs = self._outlook is not None and controllers.is_gang_workload(manifest)
        skipped = skipped_as(manifest)
        if skipped and self._outlook is not None:
            controllers.check_spelling(manifest)
        if skipped and not (is_for_gangs and controllers.can_expand(manifest)):
            self._skipped[skipped] += 1
            if not is_for_gangs:
                return
        named = _named(manifest, len(self._manifests))
        key = (api_group(named) if named.kind == "PodGroup" else kind_of(named), named.title)
        earlier = self._manifests.get(key)
        if earlier and earlier.body != named.body:
            self._notes.append(f"{named.origin} replaces the one that was read before it")
        self._manifests[key] = named

    def finish(self) -> Loaded:
        written = self._manifests.values()
        priorities = Priorities(each for each in written if each.kind == "PriorityClass")
        admission = Admission(priorities, self._notes)
        surroundings = Surroundings(admission, self._outlook or Outlook())
        submission = Submission(written, surroundings, looks_ahead=self._outlook is not None)
        kept = [each for each in written if not (submission.is_replaced(each) or skipped_as(each))]
        self._pod_titles = {each.title for each in kept if each.kind == "Pod"}
        contents = Contents(kept, self._notes)
        claims = Claims(contents)
        made = []
        for each in written:
            if workload := submission.workloads.get(id(each)):
                made.append(list(self._made_for(workload, claims)))
            elif not submission.is_replaced(each):
                made.append(_records(each, admission, claims))
        claimed = claims.settle()
        records = list(_dated(made))
        if self._outlook:
            records = with_supposed_gangs(records, submission.workloads.values(), self._outlook)
        records = [claims.judgeable(r) if isinstance(r, Pod) else r for r in records]
        pods = [each for each in records if isinstance(each, Pod)]
        records += [*namespace_records(contents, pods, self._notes), *claimed]
        records += contents.records("Job", decode_job)
        records += contents.records("PriorityClass", decode_priority_class)
        records += queue_records(contents)
        self._notes += claims.notes()
        self._notes += [
            f"PriorityClass {name} is not in the files; its pods were given priority 0"
            for name in priorities.unknown
        ]
        if self._outlook is None:
            self._notes += [note for each in submission.workloads.values() for note in each.notes]
        skipped, notes = dict(sorted(self._skipped.items())), list(dict.fromkeys(self._notes))
        return Loaded(records, skipped, notes, claims.unjudged, [*submission.workloads.values()])

    def _made_for(self, workload: Workload, claims: Claims) -> Iterator[Record]:
        if expansion := workload.expansion:
            for name, template in expansion.claims.items():
                claims.share(name, template, workload.manifest)
            for replicas in expansion.pods:
                for pod in self._pods_of(replicas, workload.manifest, claims):
                    workload.pods.append(pod.name)
                    yield pod
            yield from expansion.records

    def _pods_of(self, replicas: Replicas, workload: Manifest, claims: Claims) -> Iterator[Pod]:
        pod = replicas.pod
        templates = claims.templates(replicas.template, workload, replicas.claims)
        claims.allow(replicas.size, pod, templates, workload)
        for ordinal in replicas.ordinals:
            name = suffix = f"{pod.name}-{ordinal}"
            while (title := f"Pod {pod.namespace}/{name}") in self._pod_titles:
                name += f"-{workload.kind.lower()}"
            self._pod_titles.add(title)
            made = replace(pod, name=name, uid=made_up_uid("Pod", pod.namespace, name))
            if replicas.labels:
                made = replace(made, labels={**pod.labels, **replicas.labels(ordinal)})
            yield claims.make(made, templates, suffix)


def _records(manifest: Manifest, admission: Admission, claims: Claims) -> list[Record]:
    match manifest.kind:
        case "Node":
            return [sound(decode_node(manifest.encode(default_node(manifest))), manifest)]
        case "Pod":
            pod = admission.pod(manifest, manifest.is_stored)
            return [claims.make(pod, claims.templates(manifest)) if pod.uses else pod]
        case "PodGroup":
            return [admission.group(manifest, manifest.is_stored)]
        case "PodDisruptionBudget":
            return [sound(decode_budget(manifest.encode(manifest.body)), manifest)]
    return []


def _named(manifest: Manifest, serial: int) -> Manifest:
    """The object with a name, also in its origin."""
    if not manifest.name:
        meta = manifest.part("metadata")
        prefix = meta.get("generateName", "")
        if not prefix:
            raise manifest.error(f"a {manifest.kind} has no metadata.name")
        body = manifest.body | {"metadata": meta.body | {"name": f"{prefix}{serial}"}}
        manifest = Manifest(body, manifest.origin)
    return Manifest(manifest.body, f"{manifest.origin}: {manifest.title}")


def _dated(made: list[list[Record]]) -> Iterator[Record]:
    """What has no creation time and no node is about to be created, in the order of the files."""
    times = (each.created for batch in made for each in batch if isinstance(each, Pod | Group))
    latest = max(times, default=0)
    for batch in made:
        if batch and _is_new(batch[0]):
            latest += 1
            yield from (
                each if isinstance(each, Job) else replace(each, created=latest) for each in batch
            )
        else:
            yield from batch


def _is_new(record: Record) -> bool:
    if isinstance(record, Pod):
        return not (record.created or record.node)
    return isinstance(record, Group) and not record.created
