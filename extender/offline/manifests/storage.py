"""Volumes and their claims, as the API server and the volume controllers would leave them."""

from collections.abc import Iterator

from msgspec.structs import replace

from extender.core.api.records import (
    CsiDriver,
    CsiNode,
    Readable,
    Record,
    StorageClass,
    Volume,
    VolumeClaim,
)
from extender.objects import storage
from extender.objects.storage_schema import CLASS_ANNOTATION
from extender.offline.manifests.contents import Contents
from extender.offline.manifests.manifest import Json, Manifest

_DEFAULT_ANNOTATIONS = (
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
)
_EXPORT = "add the output of `kubectl get pvc,pv,storageclasses,csinodes,csidrivers -A -o yaml`"


class Storage:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._default_class = _default_class(contents)
        classes = contents.records("StorageClass", storage.decode_storage_class)
        self._classes = {each.name: each for each in classes}
        volumes = map(self._volume, contents["PersistentVolume"])
        self._volumes = {each.name: each for each in volumes}
        claims = (self._claim(each, each, each.body) for each in contents["PersistentVolumeClaim"])
        self._claims = {(each.namespace, each.name): each for each in claims}
        self._csi: list[Record] = [
            *contents.records("CSINode", storage.decode_csi_node),
            *contents.records("CSIDriver", storage.decode_csi_driver),
        ]
        self._is_in_files = bool(self._classes or self._volumes or self._claims or self._csi)

    def read_template(self, template: Manifest, owner: Manifest) -> VolumeClaim | None:
        """None if no volume is judged."""
        if not self._is_in_files:
            return None
        meta = {"name": "-", "annotations": template.part("metadata").get("annotations", {})}
        return self._claim(template, owner, {"metadata": meta, "spec": template.get("spec", {})})

    def make(self, template: VolumeClaim | None, namespace: str, name: str, owner: str) -> None:
        """Unless the files hold the claim."""
        if template is not None:
            claim = replace(template, namespace=namespace, name=name, owner=owner)
            self._claims.setdefault((namespace, name), claim)

    def bind(self) -> None:
        """Complete each binding that the claim, the volume or both ask for."""
        volumes = self._volumes
        promised = {each.claim: each.name for each in volumes.values() if each.claim}
        for key, claim in self._claims.items():
            volume = volumes.get(claim.volume or promised.get(key, ""))
            if claim.wants and volume and (volume.offers or volume.claim == key):
                self._claims[key] = replace(claim, volume=volume.name, wants=None, selected_node="")
                volumes[volume.name] = replace(volume, claim=key, offers=None, labels={})

    def doubt(self, namespace: str, name: str) -> str:
        """Why the files cannot tell where a claim can be used; "" if they can."""
        claim = self._claims.get((namespace, name))
        if claim is None:
            has_claims = self._contents["PersistentVolumeClaim"]
            return "" if has_claims else f"the files hold no PersistentVolumeClaim; {_EXPORT}"
        if claim.terminating or claim.is_lost or claim.volume in self._volumes:
            return ""
        if claim.volume or claim.wants is None:
            return f"the files lack the PersistentVolume; {_EXPORT}"
        of_class = self._classes.get(claim.wants.storage_class)
        if of_class is None:
            return f"the files name no StorageClass for it, or lack that class; {_EXPORT}"
        if not of_class.waits_for_consumer:
            return "its class binds at once, to a volume that is not known yet"
        if not (of_class.provisioner or self._volumes):
            return f"the files hold no PersistentVolume; {_EXPORT}"
        return ""

    def records(self) -> Iterator[Record]:
        if self._is_in_files:
            kinds = (VolumeClaim, Volume, StorageClass, CsiNode, CsiDriver)
            yield from (Readable(kind.__name__) for kind in kinds)
            yield from self._classes.values()
            yield from self._volumes.values()
            yield from self._claims.values()
            yield from self._csi

    def _volume(self, volume: Manifest) -> Volume:
        body = volume.body
        if volume.part("status").get("phase", "") in ("", "Pending"):
            body = body | {"status": {"phase": "Available"}}
        return self._contents.decode(storage.decode_volume, volume, body)

    def _claim(self, written: Manifest, origin: Manifest, body: Json) -> VolumeClaim:
        spec, annotations = written.part("spec"), written.part("metadata").part("annotations")
        if not (spec.has("storageClassName") or annotations.has(CLASS_ANNOTATION)):
            body = body | {"spec": spec.body | {"storageClassName": self._default_class}}
        return self._contents.decode(storage.decode_volume_claim, origin, body)


def _default_class(contents: Contents) -> str:
    """Of several the newest, and then the first by name. One with no time is yet to be made."""
    ages = {}
    for each in contents["StorageClass"]:
        meta = each.part("metadata")
        if any(meta.get("annotations", {}).get(key) == "true" for key in _DEFAULT_ANNOTATIONS):
            created = meta.get("creationTimestamp", "")
            ages[each.name] = (not created, created)
    return max(sorted(ages), key=ages.__getitem__, default="")
