"""The Lease by which kube-scheduler elects its leader."""

from typing import NamedTuple

import msgspec

from extender.kube.client import Client
from extender.kube.errors import ApiError
from extender.kube.resources import path

SILENCE_SECONDS = 5


class Lease(NamedTuple):
    holder: str
    renewed: str
    """`renewTime`, by the holder's clock: good for seeing a change, not for comparing with ours."""
    duration: float


class _Spec(msgspec.Struct, frozen=True, rename="camel"):
    holder_identity: str | None = None
    renew_time: str | None = None
    lease_duration_seconds: int | None = None


class _Lease(msgspec.Struct):
    spec: _Spec = _Spec()


def read_lease(client: Client, namespace: str, name: str) -> Lease | None:
    """None if there is no such Lease."""
    target = path("coordination.k8s.io/v1", "leases", namespace, name)
    try:
        spec = client.read(target, _Lease, SILENCE_SECONDS).spec
    except ApiError as error:
        if error.status == 404:
            return None
        raise
    return Lease(
        spec.holder_identity or "", spec.renew_time or "", spec.lease_duration_seconds or 0
    )
