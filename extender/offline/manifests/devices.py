"""Devices and their claims, as the claim controller would leave them."""

from collections.abc import Iterator

from msgspec.structs import replace

from extender.core.api.records import (
    DeviceClaim,
    DeviceClass,
    DeviceSlice,
    Pod,
    Readable,
    Record,
    Use,
)
from extender.objects.devices import decode_device_claim, decode_device_class, decode_device_slice
from extender.objects.metadata import made_up_uid
from extender.offline.manifests.contents import Contents
from extender.offline.manifests.manifest import Manifest

_EXPORT = (
    "add the output of `kubectl get "
    "deviceclasses,resourceslices,resourceclaims,resourceclaimtemplates -A -o yaml`"
)


class Devices:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._slices = contents.records("ResourceSlice", decode_device_slice)
        self._classes = contents.records("DeviceClass", decode_device_class)
        claims = contents.records("ResourceClaim", decode_device_claim)
        self._claims = {(each.namespace, each.name): each for each in claims}
        templates = map(self._template, contents["ResourceClaimTemplate"])
        self._templates = {(each.namespace, each.name): each for each in templates}
        # A job's own file often has a template, and says nothing of the cluster's devices.
        self._lacking = "DeviceClass" if self._slices else "ResourceSlice"
        self.are_known = bool(self._slices and self._classes)

    def generate(self, pod: Pod) -> Pod:
        """The pod, once each of its templates has been made into a claim."""
        if not (self.are_known and any(use.kind == "template" for use in pod.uses)):
            return pod
        uses = (self._generate(pod, index, use) for index, use in enumerate(pod.uses))
        return replace(pod, uses=tuple(uses))

    def doubt(self, namespace: str, use: Use) -> str:
        """Why the files cannot tell where a claim can be met; "" if they can."""
        if not self.are_known:
            lacking = self._lacking
        elif use.kind == "template":
            lacking = "" if self._templates else "ResourceClaimTemplate"
        elif use.kind == "class" or (namespace, use.name) in self._claims:
            lacking = ""
        else:
            lacking = "" if self._contents["ResourceClaim"] else "ResourceClaim"
        return lacking and f"the files hold no {lacking}; {_EXPORT}"

    def records(self) -> Iterator[Record]:
        if self.are_known:
            yield from (Readable(kind.__name__) for kind in (DeviceClaim, DeviceSlice, DeviceClass))
            yield from self._classes
            yield from self._slices
            yield from self._claims.values()

    def _template(self, template: Manifest) -> DeviceClaim:
        meta = {"name": template.name, "namespace": template.namespace}
        body = {"metadata": meta, "spec": template.part("spec").get("spec", {})}
        return self._contents.decode(decode_device_claim, template, body)

    def _generate(self, pod: Pod, index: int, use: Use) -> Use:
        template = self._templates.get((pod.namespace, use.name))
        if use.kind != "template" or template is None:
            return use
        name = f"{pod.name}:{index}"  # No real claim's name has a colon.
        uid = made_up_uid("ResourceClaim", pod.namespace, name)
        self._claims[pod.namespace, name] = replace(template, name=name, uid=uid, owner=pod.uid)
        return Use("generated", name)
