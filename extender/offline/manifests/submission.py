"""Which workloads in the files still need their pods made, and making them."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from extender.offline.errors import InputError
from extender.offline.manifests import controllers, limits, workloads
from extender.offline.manifests.expansion import Expansion, Surroundings
from extender.offline.manifests.kinds import WORKLOADS, kind_of
from extender.offline.manifests.manifest import Manifest
from extender.offline.manifests.ownership import Ownership
from extender.offline.manifests.workloads import job_has_ended

_MADE_ANEW = ("PodGroup", *WORKLOADS)


@dataclass(eq=False)
class Workload:
    manifest: Manifest
    is_for_gangs: bool
    """It is of a kind whose pods are meant to start together."""
    pods: list[str] = field(default_factory=list)
    """The names of those in the files, or of those that were made."""
    expansion: Expansion | None = None
    is_resumed: bool = False
    notes: list[str] = field(default_factory=list)
    problem: str = ""
    """Why one from a cluster could not be expanded. For any other, that is an InputError."""


class Submission:
    """With `looks_ahead`, gang workloads are expanded too, and suspended ones as if resumed."""

    def __init__(
        self, manifests: Collection[Manifest], surroundings: Surroundings, looks_ahead: bool
    ) -> None:
        self._surroundings, self._looks_ahead = surroundings, looks_ahead
        self._ownership = Ownership(manifests)
        self._replaced: set[int] = set()
        self._pods = 0
        self._labels = limits.Quota(limits.MAX_MADE_LABELS, "labels of the pods of all workloads")
        self._namesakes: dict[tuple[str, str], list[Manifest]] = defaultdict(list)
        for_gangs = [each for each in manifests if controllers.is_gang_workload(each)]
        for each in (*for_gangs, *(each for each in manifests if each.kind == "PodGroup")):
            self._namesakes[each.namespace, each.name].append(each)
        # Owners first, since what they have made may be made anew.
        self.workloads = {id(each): self._submit(Workload(each, True)) for each in for_gangs}
        for each in manifests:
            if kind_of(each) in WORKLOADS and not self.is_replaced(each):
                self.workloads[id(each)] = self._submit(Workload(each, False))

    def is_replaced(self, manifest: Manifest) -> bool:
        return id(manifest) in self._replaced

    def _submit(self, workload: Workload) -> Workload:
        manifest = workload.manifest
        try:
            self._expand_if_due(workload)
        except InputError as error:
            if not (manifest.is_stored and (workload.is_for_gangs or workload.is_resumed)):
                raise
            workload.problem = str(error)
        return workload

    def _expand_if_due(self, workload: Workload) -> None:
        manifest = workload.manifest
        owned = self._ownership.of(manifest)
        pods = [each for each in owned if each.kind == "Pod"]
        has_ended = (controllers.has_ended if workload.is_for_gangs else job_has_ended)(manifest)
        may_start = self._looks_ahead and not has_ended
        is_rewritten = not manifest.is_stored and any(each.is_stored for each in pods)
        is_suspended = may_start and _is_suspended(manifest) and self._matters(workload)
        if may_start and is_rewritten and all(map(_is_over, pods)):
            # It can run again only once the one that has ended is deleted.
            workload.is_resumed = is_suspended
            self._expand(workload, replaced=owned)
        elif pods and not (is_suspended and all(map(_is_over, pods))):
            workload.pods = [each.name for each in pods]
            if may_start and is_rewritten:
                workload.notes.append(
                    f"{manifest.title} was checked by its pods in the files, and not as it is "
                    "written; to check that, leave its pods out"
                )
        elif not workload.is_for_gangs:
            if not any(each.kind == "ReplicaSet" for each in owned):
                workload.is_resumed = is_suspended
                self._expand(workload, replaced=[])
        elif not (has_ended or _delegates(manifest, owned)):
            workload.is_resumed = is_suspended
            self._expand(workload, [each for each in owned if each.kind in _MADE_ANEW])

    def _matters(self, workload: Workload) -> bool:
        """Somebody else's Job that is no gang bears on no answer, however large it is."""
        manifest, outlook = workload.manifest, self._surroundings.outlook
        may_be_gang = (
            workload.is_for_gangs or outlook.gang_jobs or controllers.names_a_gang(manifest)
        )
        return may_be_gang or outlook.asks_about(manifest)

    def _expand(self, workload: Workload, replaced: list[Manifest]) -> None:
        manifest = workload.manifest
        expansion = Expansion(manifest, self._surroundings, self._namesakes, replaced)
        if workload.is_for_gangs:
            controllers.expand(manifest, expansion)
        elif workload.is_resumed:
            resumed = manifest.merged(spec={"suspend": False})
            workloads.expand(resumed, expansion)
            expansion.add_job(resumed)
            replaced = [*replaced, manifest]
        else:
            workloads.expand(manifest, expansion)
        count = sum(each.size for each in expansion.pods)
        if self._pods + count > limits.MAX_MADE_PODS:
            raise manifest.error(
                f"its {count} pods pass the limit of {limits.MAX_MADE_PODS} for all workloads"
            )
        _bound_relations(expansion, workload.is_for_gangs)
        labels = (each.size * len(each.pod.labels) for each in expansion.pods if each.labels)
        self._labels.take(sum(labels), manifest.origin)
        self._pods += count
        self._replaced.update(map(id, (*replaced, *expansion.overwritten)))
        workload.expansion, workload.notes = expansion, list(dict.fromkeys(expansion.notes))


def _bound_relations(expansion: Expansion, is_for_gangs: bool) -> None:
    pods = [each.pod for each in expansion.pods]
    is_asked = is_for_gangs and expansion.outlook.asks_about(expansion.workload)
    is_one_gang = is_asked and not any(map(expansion.outlook.is_member, pods))
    found = {(pod.memberships, pod.shape.relations) for pod in pods if pod.shape.relations}
    in_gangs = Counter(gang for gang, _ in found if gang or is_one_gang)
    for number, most, where in (
        (max(in_gangs.values(), default=0), limits.MAX_RELATIONS_IN_A_GANG, "one gang"),
        (in_gangs.total(), limits.MAX_RELATIONS, "one workload"),
    ):
        if number > most:
            raise expansion.workload.error(
                f"its pods have {number:,} different affinity or spread rules, as exclusive "
                f"placement gives them; the limit for {where} is {most:,}"
            )


def _is_suspended(workload: Manifest) -> bool:
    if workload.kind != "Job" and workload.kind in WORKLOADS:
        return False
    spec = workload.part("spec")
    return spec.get("suspend", False) or spec.part("runPolicy").get("suspend", False)


def _is_over(pod: Manifest) -> bool:
    return pod.is_deleted or pod.part("status").get("phase", "") in ("Succeeded", "Failed")


def _delegates(workload: Manifest, owned: list[Manifest]) -> bool:
    """As a TrainJob does to its JobSet, which is then checked in its place."""
    return not controllers.can_expand(workload) and any(map(controllers.is_gang_workload, owned))
