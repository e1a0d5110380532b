"""The claims of each pod: those that controllers would make, and those that cannot be judged.

Files hold what someone thought to export. A claim that they cannot tell about is taken off its pod,
so that it neither stops the gang nor makes it wait for its turn, and is reported.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from extender.core.api.records import Pod, Record, Shape, Unjudged, Use, VolumeClaim
from extender.objects.uses import CLASS_PREFIX
from extender.offline.manifests import limits
from extender.offline.manifests.contents import Contents
from extender.offline.manifests.devices import Devices
from extender.offline.manifests.manifest import Manifest
from extender.offline.manifests.storage import Storage
from extender.words import count, natural, some

_MOST_NAMED = 3


class Templates(NamedTuple):
    """Of the volume claims that are made for each pod, by the volume's name."""

    ephemeral: Mapping[str, VolumeClaim | None]
    stateful: Mapping[str, VolumeClaim | None]


class Claims:
    def __init__(self, contents: Contents) -> None:
        self.unjudged: dict[str, set[Unjudged]] = {}
        """By the UID of a waiting member."""
        self._storage, self._devices = Storage(contents), Devices(contents)
        self._doubts: dict[tuple[Unjudged, str], set[str]] = defaultdict(set)
        self._uncounted: set[str] = set()
        self._made = limits.Quota(limits.MAX_MADE_CLAIMS, "claims of the pods of all workloads")

    def templates(
        self, pod: Manifest, workload: Manifest | None = None, stateful: Sequence[Manifest] = ()
    ) -> Templates:
        origin = workload or pod
        ephemeral = {
            each.get("name", ""): each.part("ephemeral").part("volumeClaimTemplate")
            for each in pod.part("spec").parts("volumes")
            if each.has("ephemeral")
        }
        named = (ephemeral, {each.name: each for each in stateful})
        if any(len(name) > limits.MAX_NAME for each in named for name in each):
            raise origin.error(f"a volume's name passes the limit of {limits.MAX_NAME} characters")
        read = self._storage.read_template
        return Templates(*({name: read(t, origin) for name, t in each.items()} for each in named))

    def allow(self, pods: int, pod: Pod, templates: Templates, workload: Manifest) -> None:
        self._made.take(pods * (len(pod.uses) + len(templates.stateful)), workload.origin)

    def share(self, name: str, template: Manifest, workload: Manifest) -> None:
        """Makes a claim that all of a workload's pods name."""
        claim = self._storage.read_template(template, workload)
        self._storage.make(claim, workload.namespace, name, "")

    def make(self, pod: Pod, templates: Templates, suffix: str = "") -> Pod:
        """A StatefulSet's claims end in the suffix: its name and the pod's ordinal."""
        if pod.ended or not (pod.uses or templates.stateful):
            return pod
        uses = [use for use in pod.uses if use.kind != "ephemeral"]
        for volume, template in templates.ephemeral.items():
            uses.append(Use("ephemeral", f"{pod.name}-{volume}"))
            self._storage.make(template, pod.namespace, uses[-1].name, pod.uid)
        for volume, template in templates.stateful.items():
            uses.append(Use("volume", f"{volume}-{suffix}"))
            self._storage.make(template, pod.namespace, uses[-1].name, "")
        return self._devices.generate(replace(pod, uses=tuple(uses)))

    def settle(self) -> list[Record]:
        """Once the claims of all pods are made."""
        self._storage.bind()
        return [*self._storage.records(), *self._devices.records()]

    def judgeable(self, pod: Pod) -> Pod:
        """The pod without the claims that the files cannot tell about."""
        kept, shape = [], pod.shape
        for use in pod.uses:
            if use.kind in ("volume", "ephemeral"):
                kind, doubt = Unjudged.VOLUMES, self._storage.doubt(pod.namespace, use.name)
            else:
                kind, doubt = Unjudged.DEVICE_CLAIMS, self._devices.doubt(pod.namespace, use)
            if not doubt:
                kept.append(use)
                continue
            if use.kind == "class":
                shape = _without(shape, CLASS_PREFIX + use.name)
            if pod.pending and pod.memberships:
                self.unjudged.setdefault(pod.uid, set()).add(kind)
                self._doubts[kind, doubt].add(f"{pod.namespace}/{use.name}")
            elif pod.node and kind is Unjudged.DEVICE_CLAIMS and self._devices.are_known:
                self._uncounted.add(pod.uid)
        return pod if len(kept) == len(pod.uses) else replace(pod, uses=tuple(kept), shape=shape)

    def notes(self) -> Iterator[str]:
        for (kind, doubt), names in self._doubts.items():
            named = some(sorted(names, key=natural), _MOST_NAMED)
            yield f"{kind} were not judged for {named}: {doubt}"
        if self._uncounted:
            pods = count(len(self._uncounted), "bound pod")
            yield f"the files lack the ResourceClaims of {pods}, whose devices count as free"


@lru_cache(64)
def _without(shape: Shape, resource: str) -> Shape:
    return replace(shape, requests=tuple(each for each in shape.requests if each[0] != resource))
