"""The `metadata` that every kind of object has."""

from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias, TypedDict

from extender.core.api.records import Owner
from extender.objects import dialects, leader_worker_sets, run_times, scale_up, topology
from extender.objects.decoding import Int64, Schema, Time
from extender.objects.errors import Unreadable
from extender.objects.sharing import shared_text

if TYPE_CHECKING:
    Annotations: TypeAlias = dict[str, str]
else:
    # Naming the keys lets the decoder skip all others, which can be most of an object's bytes.
    Annotations = TypedDict(
        "Annotations",
        dict.fromkeys(
            (
                *dialects.ANNOTATIONS,
                *topology.ANNOTATIONS,
                *leader_worker_sets.ANNOTATIONS,
                *run_times.ANNOTATIONS,
                scale_up.DELAY,
            ),
            str,
        ),
        total=False,
    )


class OwnerReference(Schema):
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class BareMetadata(Schema):
    """Without annotations, of which each kind reads its own."""

    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str | int = ""
    generation: Int64 = 0
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None
    deletion_grace_period_seconds: Int64 = 0
    labels: dict[str, str] = {}
    owner_references: list[OwnerReference] = []

    def identity(self, kind: str) -> tuple[str, str, str]:
        """Namespace, name and UID. An object from a file may have only the name."""
        if not self.name:
            raise Unreadable(f"a {kind} has no metadata.name")
        namespace = shared_text(self.namespace or "default")
        return namespace, self.name, self.uid or made_up_uid(kind, namespace, self.name)

    def version(self) -> int:
        text = str(self.resource_version)
        return int(text) if text.isdecimal() and len(text) < 19 else 0

    def controller(self) -> Owner | None:
        for owner in self.owner_references:
            if owner.controller:
                uid = owner.uid or made_up_uid(owner.kind, self.namespace or "default", owner.name)
                return _owner(owner.kind, owner.name, uid)
        return None

    def controlling_pod(self) -> tuple[str, str]:
        """Name and UID, or "" if the controller is no pod."""
        for owner in self.owner_references:
            if owner.controller and owner.kind == "Pod":
                namespace = self.namespace or "default"
                return owner.name, owner.uid or made_up_uid("Pod", namespace, owner.name)
        return "", ""


class Metadata(BareMetadata):
    annotations: Annotations = {}


@lru_cache(4096)
def _owner(kind: str, name: str, uid: str) -> Owner:
    return Owner(shared_text(kind), name, uid)


def made_up_uid(kind: str, namespace: str, name: str) -> str:
    return f"{kind}/{namespace}/{name}"
