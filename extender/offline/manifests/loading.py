"""From the objects in files to the records that the watches would have delivered."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from extender.core.api.records import Budget, Group, Node, Pod, Record, Unjudged
from extender.objects.budgets import decode_budget
from extender.objects.groups import decode_group
from extender.objects.jobs import decode_job
from extender.objects.metadata import made_up_uid
from extender.objects.nodes import decode_node
from extender.objects.pods import decode_pod
from extender.objects.priority_classes import decode_priority_class
from extender.offline.manifests import workloads
from extender.offline.manifests.claims import Claims
from extender.offline.manifests.contents import Contents
from extender.offline.manifests.defaults import default_node, default_pod_spec
from extender.offline.manifests.files import read_manifests
from extender.offline.manifests.kinds import DIALECTS, api_group, skipped_as
from extender.offline.manifests.limits import MAX_MADE_PODS
from extender.offline.manifests.manifest import Json, Manifest
from extender.offline.manifests.namespaces import namespace_records
from extender.offline.manifests.priorities import Priorities

R = TypeVar("R", Pod, Node, Group, Budget)


@dataclass(frozen=True)
class Loaded:
    records: list[Record]
    skipped: Mapping[str, int] = field(default_factory=dict)
    """How many objects of each kind were not read."""
    notes: list[str] = field(default_factory=list)
    """Where the files leave room for doubt, and what was assumed."""
    unjudged: Mapping[str, Set[Unjudged]] = field(default_factory=dict)
    """By a waiting member's UID, the kinds of claim that were taken off it for lack of objects."""


def load(paths: Iterable[str | Path]) -> Loaded:
    """Raises InputError for a bad value, unless it is one that a cluster has accepted."""
    loader = _Loader()
    for manifest in read_manifests(paths):
        loader.add(manifest)
    return loader.finish()


class _Loader:
    def __init__(self) -> None:
        self._manifests: dict[tuple[str, str], Manifest] = {}
        self._skipped: Counter[str] = Counter()
        self._notes: list[str] = []
        self._pods_made = 0
        self._pod_titles: set[str] = set()

    def add(self, manifest: Manifest) -> None:
        if skipped := skipped_as(manifest):
            self._skipped[skipped] += 1
            return
        kind, group = manifest.kind, api_group(manifest)
        named = _named(manifest, len(self._manifests))
        key = (group if kind == "PodGroup" else "", named.title)
        earlier = self._manifests.get(key)
        if earlier and earlier.body != named.body:
            self._notes.append(f"{named.origin} replaces the one that was read before it")
        self._manifests[key] = named
        if kind == "Pod":
            self._pod_titles.add(named.title)

    def finish(self) -> Loaded:
        manifests = self._manifests.values()
        priorities = Priorities(each for each in manifests if each.kind == "PriorityClass")
        controllers = workloads.Controllers(
            each for each in manifests if each.kind in ("Pod", "ReplicaSet")
        )
        contents = Contents(manifests, self._notes)
        claims = Claims(contents)
        made = [self._records(each, priorities, controllers, claims) for each in manifests]
        claimed = claims.settle()
        records = [claims.judgeable(r) if isinstance(r, Pod) else r for r in _dated(made)]
        pods = [each for each in records if isinstance(each, Pod)]
        records += [*namespace_records(contents, pods, self._notes), *claimed]
        records += contents.records("Job", decode_job)
        records += contents.records("PriorityClass", decode_priority_class)
        self._notes += claims.notes()
        self._notes += [
            f"PriorityClass {name} is not in the files; its pods were given priority 0"
            for name in priorities.unknown
        ]
        return Loaded(records, dict(sorted(self._skipped.items())), self._notes, claims.unjudged)

    def _records(
        self,
        manifest: Manifest,
        priorities: Priorities,
        controllers: workloads.Controllers,
        claims: Claims,
    ) -> list[Record]:
        match manifest.kind:
            case "Node":
                return [_sound(decode_node(manifest.encode(default_node(manifest))), manifest)]
            case "Pod":
                pod = self._pod(manifest, priorities, manifest.is_stored)
                return [claims.make(pod, claims.templates(manifest)) if pod.uses else pod]
            case "PodGroup":
                return [self._group(manifest)]
            case "PodDisruptionBudget":
                return [_sound(decode_budget(manifest.encode(manifest.body)), manifest)]
            case kind if kind in workloads.WORKLOADS and manifest not in controllers:
                return list(self._pods_of(manifest, priorities, claims))
        return []

    def _pod(self, manifest: Manifest, priorities: Priorities, is_stored: bool) -> Pod:
        spec = default_pod_spec(manifest.part("spec"), priorities)
        pod = decode_pod(manifest.encode(manifest.body | {"spec": spec}))
        if not (pod.problem and is_stored):
            return _sound(pod, manifest)
        # The API server checks everything but what labels and annotations say.
        unmarked: Json = manifest.part("metadata").body | {"labels": {}, "annotations": {}}
        rest = manifest.body | {"metadata": unmarked, "spec": spec}
        _sound(decode_pod(manifest.encode(rest)), manifest)
        self._notes.append(f"{manifest.origin}: {pod.problem}")
        return pod

    def _group(self, manifest: Manifest) -> Group:
        group = decode_group(DIALECTS[api_group(manifest)], manifest.encode(manifest.body))
        if not (group.problem and manifest.is_stored):
            return _sound(group, manifest)
        manifest.part("spec").get("minMember", 0)  # Raises if it is no number.
        self._notes.append(f"{manifest.origin}: {group.problem}")
        return group

    def _pods_of(self, workload: Manifest, priorities: Priorities, claims: Claims) -> Iterator[Pod]:
        count = workloads.pod_count(workload)
        self._pods_made += count
        if self._pods_made > MAX_MADE_PODS:
            raise workload.error(
                f"its {count} pods pass the limit of {MAX_MADE_PODS} for all workloads"
            )
        template = workloads.pod_template(workload)
        pod = self._pod(template, priorities, workload.is_stored)
        templates = claims.templates(template, workload)
        claims.allow(count, pod, templates, workload)
        if pod.memberships and workloads.is_suspended(workload):
            self._notes.append(f"{workload.title} is suspended, so it has no pods")
        if pod.memberships and count > 1 and workloads.starts_in_order(workload):
            self._notes.append(
                f"{workload.title} was checked with all its pods, but makes them one at a time; "
                "a gang needs podManagementPolicy: Parallel"
            )
        first = workloads.first_ordinal(workload)
        for ordinal in range(first, first + count):
            name = suffix = f"{pod.name}-{ordinal}"
            while (title := f"Pod {pod.namespace}/{name}") in self._pod_titles:
                name += f"-{workload.kind.lower()}"
            self._pod_titles.add(title)
            made = replace(pod, name=name, uid=made_up_uid("Pod", pod.namespace, name))
            yield claims.make(made, templates, suffix)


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


def _sound(record: R, manifest: Manifest) -> R:
    if record.problem:
        raise manifest.error(record.problem)
    return record


def _dated(made: list[list[Record]]) -> Iterator[Record]:
    """What has no creation time and no node is about to be created, in the order of the files."""
    times = (each.created for batch in made for each in batch if isinstance(each, Pod | Group))
    latest = max(times, default=0)
    for batch in made:
        if batch and _is_new(batch[0]):
            latest += 1
            yield from (replace(record, created=latest) for record in batch)
        else:
            yield from batch


def _is_new(record: Record) -> bool:
    if isinstance(record, Pod):
        return not (record.created or record.node)
    return isinstance(record, Group) and not record.created
