"""Asking the active extender through the API server's proxy to its pod."""

import time
from http import HTTPStatus

import msgspec

from extender.kube.errors import NO_REPLY, ApiError, SetupError
from extender.kube.install import LEASE, STATUS_PORT, Install, has_expired, leading_pod
from extender.kube.lease import Lease
from extender.kube.resources import path

SILENCE_SECONDS = 30
HANDOVER_SECONDS = 1.5
"""A standby tries for a released Lease every 2 s, and its extender looks twice a second."""
TRIES = 3


class _Unanswered(Exception):
    """The text says why, and what to do. `is_passing` if a handover looks like this too."""

    def __init__(self, why: str, *, is_passing: bool = False) -> None:
        super().__init__(why)
        self.is_passing = is_passing


class _Failure(msgspec.Struct):
    """The extender's. That of the API server is a Status."""

    cause: str = msgspec.field(name="Error")


class PodProxy:
    def __init__(self, install: Install) -> None:
        self._install = install
        self._pod = ""
        self._kubectl = f"kubectl -n {install.namespace}"
        self._lease_name = f"Lease {install.namespace}/{LEASE}"

    def __str__(self) -> str:
        """Whom it asked last."""
        return f"pod {self._install.namespace}/{self._pod}"

    def get(self, route: str) -> tuple[int, bytes]:
        """The status and body from the extender that acts, or `SetupError`."""
        lease = self._install.lease()
        tries_left = TRIES
        while True:
            try:
                return self._ask(lease, route)
            except _Unanswered as failure:
                tries_left -= 1
                if failure.is_passing and tries_left:
                    time.sleep(HANDOVER_SECONDS)
                asked, lease = lease, self._install.lease()
                has_moved = lease.holder != asked.holder
                if tries_left and (has_moved or failure.is_passing):
                    continue
                if has_moved:
                    why = f"{self._lease_name} is changing hands; try again in a few seconds"
                else:
                    why = self._without_a_leader(lease) or str(failure)
                raise SetupError(why) from failure

    def _ask(self, lease: Lease, route: str) -> tuple[int, bytes]:
        if not lease.holder:
            raise _Unanswered("no holder", is_passing=True)
        self._pod = leading_pod(lease)
        if not self._pod:
            raise SetupError(
                f"{self._lease_name} is held by {lease.holder!r}, which names no pod; "
                "ask that host's extender with gang-extender and --url"
            )
        pod = path("v1", "pods", self._install.namespace, self._pod)
        try:
            status, body = self._install.client.fetch(
                f"{pod}:{STATUS_PORT}/proxy/{route}", SILENCE_SECONDS
            )
        except ApiError as error:
            raise self._not_proxied(error) from error
        if status == HTTPStatus.OK:
            return status, body
        try:
            cause = msgspec.json.decode(body, type=_Failure).cause
        except (ValueError, RecursionError):
            raise self._not_proxied(ApiError.from_status(body, status)) from None
        if status == HTTPStatus.SERVICE_UNAVAILABLE:
            raise _Unanswered(
                f'{self} holds the Lease, but its extender says "{cause}"; try again shortly, '
                f"and if it lasts see {self._kubectl} logs {self._pod}",
                is_passing=True,
            )
        return status, body

    def _not_proxied(self, error: ApiError) -> Exception:
        is_the_servers = error.status == NO_REPLY and error.reason != "Stalled"
        if is_the_servers or error.status in (401, 403, 429):
            return self._install.refusal(error)
        if error.status == HTTPStatus.NOT_FOUND:
            return _Unanswered(
                f"{self} holds the Lease, but does not exist; try again once a standby has taken "
                f"over, and if none does see {self._kubectl} get pods"
            )
        if "address not allowed" in error.message:
            return _Unanswered(
                f"{self} has no address that the API server will proxy to ({error.message}); "
                f"see {self._kubectl} get pod {self._pod} -o wide"
            )
        return _Unanswered(
            f"the API server gets no answer from {self}: {error.message}; check that its extender "
            f"runs, and that no NetworkPolicy or firewall keeps the API server from port "
            f"{STATUS_PORT}"
        )

    def _without_a_leader(self, lease: Lease) -> str:
        """If no scheduler leads, that is the cause of whatever went wrong."""
        if not lease.holder:
            why = f"nobody holds {self._lease_name}"
        elif has_expired(lease):
            why = (
                f"{self._lease_name} has expired: {self} last renewed it "
                f"{f'at {lease.renewed}' if lease.renewed else 'at no known time'}"
            )
        else:
            return ""
        phases = self._install.phases()
        if phases == {}:
            return f"{why}, and the scheduler has no pods; see {self._kubectl} get deployments"
        pods = ", ".join(f"{name} is {phase}" for name, phase in (phases or {}).items())
        return (
            f"{why}, so no extender is active{pods and f' ({pods})'}; try again shortly, "
            f"and if it lasts see {self._kubectl} describe pods"
        )
