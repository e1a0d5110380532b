"""LeaderWorkerSet: each replica is a leader and its workers, and a gang of its own."""

from collections.abc import Iterator

from extender.core.api.naming import NAMING_ANNOTATIONS, NAMING_LABELS
from extender.core.api.records import Dialect
from extender.objects.dialects import kueue
from extender.offline.manifests.controllers.exclusive import exclusive, key_of
from extender.offline.manifests.expansion import Expansion, Replicas, memberships, min_resources
from extender.offline.manifests.manifest import Json, Manifest
from extender.offline.manifests.workloads import POD_INDEX

_PREFIX = "leaderworkerset.sigs.k8s.io/"
_EXCLUSIVE, _SUB_EXCLUSIVE = _PREFIX + "exclusive-topology", _PREFIX + "subgroup-exclusive-topology"
_GROUP_KEY, _SUB_GROUP_KEY = _PREFIX + "group-key", _PREFIX + "subgroup-key"
_WORKER_INDEX = _PREFIX + "worker-index"


def expand(lws: Manifest, into: Expansion) -> None:
    replicas = lws.part("spec").count("replicas", 1)
    group = _Group(lws, into)
    into.expect(replicas * group.objects)
    for index in range(replicas):
        group.add(index)


class _Group:
    """What all replicas have in common."""

    def __init__(self, lws: Manifest, into: Expansion) -> None:
        meta, spec = lws.part("metadata"), lws.part("spec")
        group = spec.part("leaderWorkerTemplate")
        self._lws, self._into = lws, into
        self._size = group.positive("size", 1)
        self._worker = group.part("workerTemplate")
        self._leader = group.part("leaderTemplate") if group.has("leaderTemplate") else self._worker
        self._claims = group.parts("volumeClaimTemplates")
        self._annotations = meta.part("annotations")
        stated = self._annotations.body
        self._inherited = {key: stated[key] for key in stated if key.startswith("volcano.sh/")}
        self._level = self._annotations.get(_EXCLUSIVE, "")
        policy = group.part("subGroupPolicy")
        self._sub_size = policy.positive("subGroupSize", 1) if policy.has("subGroupSize") else 0
        self._leader_is_apart = policy.get("subGroupPolicyType", "") == "LeaderExcluded"
        self._leader_goes_first = spec.get("startupPolicy", "") == "LeaderReady"
        self._dialect: Dialect | None = Dialect.VOLCANO
        if memberships(self._leader, lws) or memberships(self._worker, lws):
            self._dialect = None
        elif meta.part("labels").has("kueue.x-k8s.io/queue-name"):
            self._dialect = Dialect.KUEUE
        else:
            into.assume("its controller has gangSchedulingManagement.schedulerProvider: volcano")

    @property
    def objects(self) -> int:
        """At least so many are made for a replica."""
        return 1 + ((self._size - 1) // self._sub_size if self._sub_size else self._size > 1)

    def add(self, index: int) -> None:
        into, name = self._into, f"{self._lws.name}-{index}"
        gang, key = into.free_name(name), key_of(self._lws.namespace, name)
        marks = self._marks(index, gang, key)
        template = self._leader.merged(metadata=marks).merged(
            metadata={"labels": {_WORKER_INDEX: "0"}}
        )
        if self._level:
            template = exclusive(template, self._level, _GROUP_KEY, key)
        if self._sub_size and not self._leader_is_apart:
            template = self._in_sub_group(template, name, 0)
        ordinals = range(index, index + 1)
        owner = into.child("StatefulSet", self._lws.name)
        leader = into.replicas(owner, template, ordinals, claims=self._claims).ranked_by(POD_INDEX)
        workers = list(self._workers(name, self._worker.merged(metadata=marks)))
        if self._dialect is Dialect.VOLCANO:
            self._add_pod_group(gang, [leader, *workers])
        into.add(leader, *(workers if workers and self._workers_count() else ()))

    def _marks(self, index: int, gang: str, key: str) -> Json:
        labels = {_PREFIX + "name": self._lws.name, _PREFIX + "group-index": str(index)}
        annotations = {_PREFIX + "size": str(self._size)}
        if self._level:
            annotations[_EXCLUSIVE] = self._level
        if self._dialect is Dialect.VOLCANO:
            annotations[NAMING_ANNOTATIONS[Dialect.VOLCANO]] = gang
        elif self._dialect is Dialect.KUEUE:
            labels[NAMING_LABELS[Dialect.KUEUE]] = gang
            annotations[kueue.TOTAL_COUNT] = str(self._size)
        return {"labels": labels | {_GROUP_KEY: key}, "annotations": annotations}

    def _workers(self, leader: str, template: Manifest) -> Iterator[Replicas]:
        owner, step = self._into.child("StatefulSet", leader), self._sub_size or self._size
        # If the size leaves one over, the leader is an extra in the first sub-group.
        start = 1 if self._size % step == 1 else 0
        for index, first in enumerate(range(start, self._size, step)):
            if ordinals := range(max(first, 1), min(first + step, self._size)):
                each = self._in_sub_group(template, leader, index) if self._sub_size else template
                replicas = self._into.replicas(owner, each, ordinals, claims=self._claims)
                yield replicas.ranked_by(_WORKER_INDEX, POD_INDEX)

    def _in_sub_group(self, template: Manifest, leader: str, index: int) -> Manifest:
        key = key_of(leader, str(index))
        labels = {_PREFIX + "subgroup-index": str(index), _SUB_GROUP_KEY: key}
        template = template.merged(metadata={"labels": labels})
        level = self._annotations.get(_SUB_EXCLUSIVE, "")
        return exclusive(template, level, _SUB_GROUP_KEY, key) if level else template

    def _add_pod_group(self, name: str, members: list[Replicas]) -> None:
        """Its minimum is the whole replica even where the controller writes 1."""
        spec = {
            "minMember": self._size,
            "minResources": min_resources(members, self._size),
            "queue": self._annotations.get("scheduling.volcano.sh/queue-name", ""),
        }
        self._into.add_group(Dialect.VOLCANO, name, spec, annotations=self._inherited)

    def _workers_count(self) -> bool:
        """Whether the leader can start without them, or they come in time to start with it."""
        if not (self._leader_goes_first or self._level):
            return True
        is_whole = self._dialect is Dialect.KUEUE or (self._dialect and self._leader_goes_first)
        if is_whole:
            self._into.note("starts each leader first; it was checked with its workers")
        else:
            self._into.note(
                "makes its workers only once their leader has started, so they were left out; "
                "use startupPolicy: LeaderReady, and let the controller write the PodGroups"
            )
        return bool(is_whole)
