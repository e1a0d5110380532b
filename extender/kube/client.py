"""HTTP calls to the API server. Bodies stay bytes, and every failure is an `ApiError`."""

import math
import threading
import time
from collections.abc import Generator, Mapping
from typing import Self, TypeAlias, TypeVar
from urllib.parse import urlencode

import msgspec

from extender import __version__
from extender.kube.connection import LeanTransport
from extender.kube.credentials import Credentials
from extender.kube.errors import NO_REPLY, ApiError, SetupError
from extender.kube.route import CONNECTIONS
from extender.kube.transport import Reply, Request, Transport, Urllib3Transport

Query: TypeAlias = Mapping[str, str | int]
T = TypeVar("T")

CALL_SECONDS = 15
RELOAD_SECONDS = 10


class Client:
    def __init__(self, credentials: Credentials) -> None:
        self.server = credentials.server
        self.received = 0
        """Bytes of all bodies so far."""
        self.credentials = credentials
        self._reloaded = -math.inf
        self._reloading = threading.Lock()
        self._turns = threading.BoundedSemaphore(CONNECTIONS)
        self._way = _Way(credentials)

    @classmethod
    def connect(cls, kubeconfig: str | None) -> Self:
        """Load credentials or raise `SetupError`. The server is not called yet."""
        return cls(Credentials(kubeconfig))

    def call(self, method: str, path: str, body: object = None, *, lean: bool = False) -> bytes:
        """One short request; a PATCH takes a merge patch, or a list as a JSON patch.

        It is sent again if a kept-alive connection proves dead, so it must be safe to repeat.
        `lean` is for the calls that every pod costs: they bypass urllib3.
        """
        with self._turns, self._request(method, path, body, CALL_SECONDS, lean) as reply:
            return b"".join(reply)

    def stream(self, path: str, query: Query, silence: float) -> "Stream":
        """A GET whose body is read as it comes. It fails after `silence` seconds without a byte."""
        target = f"{path}?{urlencode(query)}" if query else path
        return self._request("GET", target, None, silence, lean=False)

    def read(self, path: str, schema: type[T], silence: float = CALL_SECONDS) -> T:
        """GET one object. It does not queue behind calls, such as a large gang's bindings."""
        with self.stream(path, {}, silence) as body:
            text = b"".join(body)
        try:
            return msgspec.json.decode(text, type=schema)
        except ValueError as error:
            raise ApiError(NO_REPLY, "Garbled", f"cannot read {path}: {error}") from error

    def fetch(self, path: str, silence: float) -> tuple[int, bytes]:
        """A GET's status and body, whatever they are: a pod may be what answers."""
        reply = self._reply("GET", path, None, silence, lean=False)
        with Stream(self, reply) as body:
            return reply.status, b"".join(body)

    def setup_error(self, error: ApiError) -> SetupError | None:
        """What the operator must do, if this failure is one that no retry will mend."""
        source = self.credentials.source
        if error.status == 401:
            return SetupError(f"{self.server} refused the credential of {source}; renew it")
        if error.status == 403:
            return SetupError(f"missing permission: {error.message}; grant it with an RBAC role")
        if error.reason == "Untrusted":
            return SetupError(f"{error}; check the server and certificate authority of {source}")
        return None

    def _request(
        self, method: str, target: str, body: object, silence: float, lean: bool
    ) -> "Stream":
        reply = self._reply(method, target, body, silence, lean)
        stream = Stream(self, reply)
        if reply.status < 300:
            return stream
        with stream:
            seconds = float(reply.retry_after) if reply.retry_after.isdecimal() else 0
            raise ApiError.from_status(b"".join(stream), reply.status, seconds)

    def _reply(self, method: str, target: str, body: object, silence: float, lean: bool) -> Reply:
        way = self._way
        reply = self._send(method, target, body, silence, lean)
        if reply.status == 401:
            self._reload()
            # Calls in flight are refused together, and only the first of them reloads.
            if self._way is not way:
                reply.release()
                reply = self._send(method, target, body, silence, lean)
        return reply

    def _send(self, method: str, target: str, body: object, silence: float, lean: bool) -> Reply:
        way = self._way
        headers = way.headers.copy()
        if authorization := self.credentials.authorization():
            headers.append(("Authorization", authorization))
        content = None
        if body is not None:
            content = msgspec.json.encode(body)
            headers.append(("Content-Type", _content_type(method, body)))
        transport = way.lean if lean else way.plain
        try:
            return transport.send(Request(method, way.root + target, headers, content, silence))
        except ApiError:
            # An outdated authority or certificate fails the handshake, so no 401 will come.
            if self.credentials.files_changed():
                self._reload()
            raise

    def _reload(self) -> None:
        """If the credential has been replaced, so are the connections."""
        with self._reloading:
            if time.monotonic() - self._reloaded < RELOAD_SECONDS:
                return
            self._reloaded = time.monotonic()
            if self.credentials.reload():
                # A client certificate is shown only when a connection opens.
                stale, self._way = self._way, _Way(self.credentials)
                stale.plain.close()
                stale.lean.close()


class _Way:
    """All that is replaced along with a credential."""

    def __init__(self, credentials: Credentials) -> None:
        route = credentials.route()
        self.root = route.root
        # No gzip: inflating a list would cost more CPU than decoding it.
        self.headers = [
            *route.headers.items(),
            ("Accept", "application/json"),
            ("User-Agent", f"gang-extender/{__version__}"),
            *credentials.impersonation,
        ]
        self.plain: Transport = Urllib3Transport(route)
        self.lean: Transport = LeanTransport(route)


class Stream:
    """The body of a reply. Use it in a `with` block."""

    def __init__(self, client: Client, reply: Reply) -> None:
        self._client = client
        self._reply = reply

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reply.release()

    def __iter__(self) -> Generator[bytes, None, None]:
        for piece in self._reply.body():
            self._client.received += len(piece)
            yield piece


def _content_type(method: str, body: object) -> str:
    if method != "PATCH":
        return "application/json"
    return f"application/{'json' if isinstance(body, list) else 'merge'}-patch+json"
