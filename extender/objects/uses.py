"""The claims that a pod names. They are no part of its shape, since like pods differ in them."""

from collections.abc import Iterator

from extender.core.api.records import Shape, Use
from extender.objects.pod_schema import Spec, Status
from extender.objects.sharing import pool

CLASS_PREFIX = "deviceclass.resource.kubernetes.io/"
_shared_uses = pool(256)


def read_uses(pod: str, spec: Spec, status: Status, shape: Shape) -> tuple[Use, ...]:
    uses = []
    for volume in spec.volumes:
        if volume.persistent_volume_claim:
            uses.append(Use("volume", volume.persistent_volume_claim.claim_name))
        elif volume.ephemeral:
            uses.append(Use("ephemeral", f"{pod}-{volume.name}"))
    if spec.resource_claims:
        uses += _device_claims(spec, status)
    for resource, _ in shape.requests:
        if CLASS_PREFIX in resource:  # A name has one slash, so this is its start.
            uses.append(Use("class", resource.removeprefix(CLASS_PREFIX)))
    return _shared_uses(tuple(uses)) if uses else ()


def _device_claims(spec: Spec, status: Status) -> Iterator[Use]:
    generated = {each.name: each.resource_claim_name for each in status.resource_claim_statuses}
    for claim in spec.resource_claims:
        if claim.resource_claim_name:
            yield Use("device", claim.resource_claim_name)
        elif claim.name not in generated:
            # Before Kubernetes 1.31 an entry had neither field, and its claim cannot be read.
            yield Use("template", claim.resource_claim_template_name or claim.name)
        elif generated[claim.name]:
            yield Use("generated", generated[claim.name])
