"""What the controllers would write for one workload. It is decoded as any other object is."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from extender.core.api.records import MAX_AMOUNT, Dialect, Group, Job, Labels, Membership, Pod
from extender.objects.groups import GROUP_APIS
from extender.objects.jobs import decode_job
from extender.objects.metadata import made_up_uid
from extender.objects.pods import decode_pod
from extender.offline.manifests import limits
from extender.offline.manifests.admission import Admission
from extender.offline.manifests.kinds import DIALECTS, api_group, kind_of
from extender.offline.manifests.manifest import Json, Manifest
from extender.offline.manifests.outlook import Outlook


@dataclass(frozen=True)
class Replicas:
    """Like pods. Each is `pod`, with its ordinal after the name."""

    pod: Pod
    ordinals: range
    template: Manifest
    claims: Sequence[Manifest] = ()
    """Templates of volume claims, of which each pod gets its own."""
    labels: Callable[[int], Labels] | None = None
    """Those that depend on the ordinal."""

    @property
    def size(self) -> int:
        return max(self.ordinals.stop - self.ordinals.start, 0)  # `len` overflows.

    def first(self, count: int) -> Self:
        return replace(self, ordinals=self.ordinals[:count])

    def labelled(self, labels: Callable[[int], Labels]) -> Self:
        return replace(self, labels=labels)

    def ranked_by(self, *keys: str) -> Self:
        return self.labelled(lambda ordinal: dict.fromkeys(keys, str(ordinal)))


@dataclass(frozen=True)
class Surroundings:
    """What all expansions share."""

    admission: Admission
    outlook: Outlook
    objects: limits.Quota = field(
        default_factory=lambda: limits.Quota(
            limits.MAX_MADE_OBJECTS, "Jobs, PodGroups and pod templates made for all workloads"
        )
    )
    size: limits.Quota = field(
        default_factory=lambda: limits.Quota(
            limits.MAX_MADE_BYTES, "bytes of Jobs, PodGroups and pod templates made for them"
        )
    )


class Expansion:
    def __init__(
        self,
        workload: Manifest,
        surroundings: Surroundings,
        namesakes: Mapping[tuple[str, str], Sequence[Manifest]],
        replaced: Sequence[Manifest] = (),
    ) -> None:
        _check_name(workload.name, workload)
        self.workload, self.outlook = workload, surroundings.outlook
        self.scheduler = self.outlook.operators_scheduler
        self.pods: list[Replicas] = []
        self.records: list[Group | Job] = []
        self.claims: dict[str, Manifest] = {}
        """Templates of the volume claims that its pods share, by the claim's name."""
        self.overwritten: list[Manifest] = []
        self.notes: list[str] = []
        self._surroundings, self._namesakes = surroundings, namesakes
        self._replaced = {id(each) for each in (workload, *replaced)}
        self._has_its_template = False

    def note(self, text: str) -> None:
        self.notes.append(f"{self.workload.title} {text}")

    def assume(self, setting: str) -> None:
        """Of its controller, which the files do not show."""
        self.note(f"is a gang only if {setting}")

    def expect(self, objects: int) -> None:
        """Fails at once if so many could not be made."""
        self._surroundings.objects.check(objects, self.workload.origin)

    def replicas(
        self,
        owner: Manifest,
        template: Manifest,
        ordinals: range,
        prefix: str = "",
        claims: Sequence[Manifest] = (),
    ) -> Replicas:
        """They are named after their owner, unless there is a prefix."""
        prefix, spec = prefix or owner.name, template.part("spec")
        if not spec.parts("containers"):
            raise template.error(f"{spec.path}containers is missing")
        _check_name(prefix, owner)
        uid = owner.part("metadata").get("uid", "")
        uid = uid or made_up_uid(kind_of(owner), owner.namespace, owner.name)
        reference = {"kind": owner.kind, "name": owner.name, "uid": uid, "controller": True}
        metadata = self._metadata(prefix, template) | {"ownerReferences": [reference]}
        # A claim takes the place of the template's volume of that name.
        claimed = {each.name for each in claims}
        volumes = [v.body for v in spec.parts("volumes") if v.get("name", "") not in claimed]
        body = {"metadata": metadata, "spec": spec.body | {"volumes": volumes}}
        pod = Manifest(body, f"{template.origin}, {_place(template)}")
        if self._has_its_template:  # The first costs no more than reading the workload did.
            self._charge(pod, [each.body for each in claims])
        self._has_its_template = True
        record = self._surroundings.admission.pod(pod, self.workload.is_stored)
        return Replicas(record, ordinals, pod, claims)

    def add(self, *replicas: Replicas) -> None:
        self.pods += replicas

    def child(self, kind: str, name: str, template: Manifest | None = None) -> Manifest:
        """An object that comes between the workload and its pods."""
        template = template or Manifest({}, self.workload.origin)
        body = {"kind": kind, "metadata": self._metadata(name, template)}
        return replace(template, body=body | {"spec": template.get("spec", {})})

    def add_job(self, job: Manifest) -> None:
        spec = job.part("spec").body | {"template": None}
        job = replace(job, body=job.body | {"spec": spec})
        if job.name != self.workload.name:
            self._charge(job)
        record = decode_job(job.encode(job.body))
        if record.problem:
            raise job.error(f"its Job {job.name}: {record.problem}")
        self.records.append(record)

    def has_group(self, name: str) -> bool:
        """In the files, and not of the workload's own making."""
        return any(each.kind == "PodGroup" for each in self._others(name))

    def add_group(self, dialect: Dialect, name: str, spec: Json, **marks: Json) -> None:
        """`marks` are labels and annotations. A controller overwrites a spec that is there."""
        template = Manifest({"metadata": marks, "spec": spec}, self.workload.origin)
        for each in self._others(name):
            if each.kind == "PodGroup":
                self.overwritten.append(each)
                self.note(f"was checked by its own minimum, and not by that of {each.title}")
                template = template.merged(metadata=each.part("metadata").body)
        body = self.child("PodGroup", name, template).body
        body |= {"apiVersion": GROUP_APIS[dialect].api_version}
        group = Manifest(body, f"{self.workload.origin}, PodGroup")
        self._charge(group)
        self.records.append(self._surroundings.admission.group(group, self.workload.is_stored))

    def dialect_in_files(self, name: str) -> Dialect | None:
        found = self._namesakes.get((self.workload.namespace, name), ())
        return next((DIALECTS[api_group(each)] for each in found if each.kind == "PodGroup"), None)

    def free_name(self, name: str) -> str:
        """For a gang whose real name has a suffix that the files cannot tell."""
        while self._others(name):
            name += f"-{self.workload.kind.lower()}"
        return name

    def _others(self, name: str) -> list[Manifest]:
        found = self._namesakes.get((self.workload.namespace, name), ())
        return [each for each in found if id(each) not in self._replaced]

    def _metadata(self, name: str, template: Manifest) -> Json:
        marks = template.part("metadata")
        return {
            "name": name,
            "namespace": self.workload.namespace,
            "creationTimestamp": self.workload.part("metadata").body.get("creationTimestamp"),
            "labels": marks.get("labels", {}),
            "annotations": marks.get("annotations", {}),
        }

    def _charge(self, made: Manifest, more: object = None) -> None:
        self._surroundings.objects.take(1, self.workload.origin)
        self._surroundings.size.take(len(made.encode([made.body, more])), self.workload.origin)


def memberships(template: Manifest, workload: Manifest) -> tuple[Membership, ...]:
    """Of the gangs that a pod template's author has named in it."""
    owner = {"kind": workload.kind, "name": workload.name, "controller": True}
    meta = template.part("metadata")
    marks = {key: meta.get(key, {}) for key in ("labels", "annotations")}
    pod = {"metadata": {"name": "-", "ownerReferences": [owner], **marks}}
    return decode_pod(template.encode(pod)).memberships


def min_resources(replicas: Iterable[Replicas], members: int) -> Json:
    """What so many of these pods request, taken in order."""
    total: Counter[str] = Counter()
    for each in replicas:
        count = min(each.size, max(members, 0))
        members -= count
        total.update({name: count * amount for name, amount in each.pod.shape.requests})
    return {
        name: f"{min(amount, MAX_AMOUNT)}{'m' if name == 'cpu' else ''}"
        for name, amount in total.items()
    }


def by_priority(replicas: Iterable[Replicas]) -> list[Replicas]:
    return sorted(replicas, key=lambda each: -each.pod.priority)


def _place(template: Manifest) -> str:
    return "pod template" if template.path == "spec.template." else template.path.removesuffix(".")


def _check_name(name: str, owner: Manifest) -> None:
    if max(len(name), len(owner.namespace)) > limits.MAX_NAME:
        raise owner.error(f"its name or namespace passes the limit of {limits.MAX_NAME} characters")
