"""The probes of the kube-scheduler in our pod, which we answer in its place.

A container has one probe of each kind, and kube-scheduler's own do not say enough. Its liveness has
to cover us too: while we are dead or hung it would keep the Lease, and nobody would schedule. And
before Kubernetes 1.31 it has no route that tells whether it has synced.
"""

import contextlib
import ssl
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException, HTTPSConnection

from flask import Blueprint, Response
from werkzeug.exceptions import ServiceUnavailable

from extender.kube.credentials import Credentials
from extender.kube.errors import ApiError

_SILENCE_SECONDS = 4
"""Less than the kubelet waits for us, so that its Event has our words."""
_HAS_JOINED_ELECTION = "\nleader_election_master_status{"
"""kube-scheduler joins once it has synced, and has this series from then on, leader or not."""


def blueprint(port: int, credentials: Credentials, obstruction: Callable[[], str]) -> Blueprint:
    routes = Blueprint("probes", __name__, url_prefix="/scheduler")
    scheduler = _Scheduler(port, credentials)

    @routes.get("/livez")
    def livez() -> Response:
        return _verdict(obstruction() or scheduler.unhealthy())

    @routes.get("/readyz")
    def readyz() -> Response:
        return _verdict(scheduler.unready())

    return routes


def _verdict(fault: str) -> Response:
    if fault:
        raise ServiceUnavailable(fault)
    return Response("ok\n", mimetype="text/plain")


class _Scheduler:
    def __init__(self, port: int, credentials: Credentials) -> None:
        self._port = port
        self._credentials = credentials
        # It signs its own certificate, so there is nothing to check. We call only loopback.
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._tls.check_hostname, self._tls.verify_mode = False, ssl.CERT_NONE

    def unhealthy(self) -> str:
        return _fault("/healthz", *self._get("/healthz"))

    def unready(self) -> str:
        status, text = self._get("/readyz")
        if status != HTTPStatus.NOT_FOUND:
            return _fault("/readyz", status, text)
        status, text = self._get("/metrics", with_token=True)
        if status == HTTPStatus.OK and _HAS_JOINED_ELECTION not in text:
            return "kube-scheduler has not synced; its log names what it cannot list"
        return _fault("/metrics", status, text)

    def _get(self, path: str, *, with_token: bool = False) -> tuple[int, str]:
        where = "127.0.0.1", self._port
        connection = HTTPSConnection(*where, timeout=_SILENCE_SECONDS, context=self._tls)
        try:
            with contextlib.closing(connection):
                headers = {"Authorization": self._credentials.authorization()} if with_token else {}
                connection.request("GET", path, headers=headers)
                reply = connection.getresponse()
                return reply.status, reply.read().decode(errors="replace")
        except (OSError, HTTPException, ApiError) as error:
            cause = f"cannot ask kube-scheduler on port {self._port} for {path}: {error}"
            raise ServiceUnavailable(cause) from None


def _fault(path: str, status: int, text: str) -> str:
    if status == HTTPStatus.OK:
        return ""
    return f"kube-scheduler's {path} answers {status}: {' '.join(text.split())[:300]}"
