"""Where the scheduler is installed, and which of its pods leads. The names are the manifests'."""

import math
import re
import time
from datetime import datetime
from urllib.parse import urlencode

from msgspec import Struct

from extender.kube.client import Client
from extender.kube.errors import ApiError, SetupError
from extender.kube.lease import Lease, read_lease
from extender.kube.resources import path
from extender.words import some

NAMESPACE = "gang-extender"
LEASE = "gang-scheduler"
POD_LABEL = "app.kubernetes.io/name=gang-scheduler"
STATUS_PORT = 8889
VIEWER_ROLE = "gang-scheduler-viewer"

# kube-scheduler calls itself HOSTNAME_UUID, and a pod's host name is the pod's name.
_HOLDER = re.compile(r"([a-z0-9][-a-z0-9.]*)_[^_]+")
_USER = re.compile(r'User "([\w@.:/#+-]+)"', re.ASCII)
_ELSEWHERE = "if the scheduler is in another namespace, name that with --install-namespace"


class _Metadata(Struct, rename="camel"):
    name: str
    namespace: str
    deletion_timestamp: str | None = None


class _Condition(Struct):
    type: str
    status: str


class _Status(Struct, frozen=True):
    phase: str = "Unknown"
    conditions: list[_Condition] | None = None


class _Item(Struct):
    metadata: _Metadata
    status: _Status = _Status()

    @property
    def is_ready(self) -> bool:
        is_marked = _Condition("Ready", "True") in (self.status.conditions or ())
        return is_marked and not self.metadata.deletion_timestamp


class _List(Struct):
    items: list[_Item] | None = None


class Install:
    def __init__(self, client: Client, namespace: str) -> None:
        self.client = client
        self.namespace = namespace

    def lease(self) -> Lease:
        try:
            lease = read_lease(self.client, self.namespace, LEASE)
        except ApiError as error:
            if error.status == 403:
                # RBAC forbids what is not there too.
                raise SetupError(f"{self.refusal(error)}; or, {_ELSEWHERE}") from error
            raise self.refusal(error) from error
        if lease is None:
            raise SetupError(
                f"no gang scheduler has run in namespace {self.namespace} of {self.client.server}: "
                f"there is no Lease {LEASE}; install it, or {_ELSEWHERE}"
            )
        return lease

    def phases(self) -> dict[str, str] | None:
        """Of the scheduler's pods, by name. None if they cannot be listed."""
        pods = self._pods()
        return None if pods is None else {pod.metadata.name: pod.status.phase for pod in pods}

    def lacks_a_standby(self, identity: str) -> bool:
        """Whether that scheduler is known to be in one of these pods, and no other is ready."""
        pods = self._pods() or []
        others = [pod for pod in pods if pod.metadata.name != identity.partition("_")[0]]
        return len(others) < len(pods) and not any(pod.is_ready for pod in others)

    def _pods(self) -> list[_Item] | None:
        return _listed(self.client, path("v1", "pods", self.namespace), labelSelector=POD_LABEL)

    def refusal(self, error: ApiError) -> SetupError:
        """What to do about a call that the API server did not serve."""
        if error.status != 403:
            advice = "check that kubectl reaches the cluster, and try again"
            return self.client.setup_error(error) or SetupError(f"{error}; {advice}")
        user = found[1] if (found := _USER.search(error.message)) else "USER"
        return SetupError(
            f"{error.message}; ask an administrator for the Role {VIEWER_ROLE}: kubectl -n "
            f"{self.namespace} create rolebinding NAME --role {VIEWER_ROLE} --user {user}"
        )


def find_install(client: Client) -> Install:
    """In the manifests' namespace; else, for one who may list Leases, wherever it runs."""
    if _is_running(client, NAMESPACE):
        return Install(client, NAMESPACE)
    everywhere = path("coordination.k8s.io/v1", "leases")
    leases = _listed(client, everywhere, fieldSelector=f"metadata.name={LEASE}") or []
    namespaces = [lease.metadata.namespace for lease in leases]
    # A Lease outlasts its install.
    found = [each for each in namespaces if _is_running(client, each)] or namespaces
    if len(found) > 1:
        raise SetupError(
            f"there is a Lease {LEASE} in several namespaces: {some(found)}; "
            "choose one with --install-namespace"
        )
    return Install(client, found[0] if found else NAMESPACE)


def leading_pod(lease: Lease) -> str:
    """Or "", if the holder is no pod's kube-scheduler."""
    return found[1] if (found := _HOLDER.fullmatch(lease.holder)) else ""


def has_expired(lease: Lease) -> bool:
    """By our clock, which may be wrong: never a reason not to ask the holder."""
    try:
        renewed = datetime.fromisoformat(lease.renewed).timestamp()
    except ValueError:
        renewed = -math.inf
    return time.time() > renewed + lease.duration


def _is_running(client: Client, namespace: str) -> bool:
    try:
        lease = read_lease(client, namespace, LEASE)
    except ApiError as error:
        if error.status != 403:
            raise Install(client, namespace).refusal(error) from error
        return False
    return lease is not None and not has_expired(lease)


def _listed(client: Client, collection: str, **selector: str) -> list[_Item] | None:
    """None on any failure: these lists only add to what the Lease says."""
    try:
        return client.read(f"{collection}?{urlencode(selector)}", _List).items or []
    except ApiError:
        return None
