"""HTTP calls to the API server. Bodies stay bytes, and every failure is an `ApiError`."""

import math
import threading
import time
from collections.abc import Generator, Mapping
from typing import Self, TypeAlias, TypeVar
from urllib.parse import urlencode

import msgspec
from urllib3.util import parse_url

from extender import __version__
from extender.kube.connection import Connection
from extender.kube.credentials import Credentials
from extender.kube.errors import NO_REPLY, ApiError, SetupError

Query: TypeAlias = Mapping[str, str | int]
T = TypeVar("T")

CONNECTIONS = 32
"""This many calls run at once, and the rest wait their turn. Streams do not count."""
CALL_SECONDS = 15
RELOAD_SECONDS = 10


class Client:
    def __init__(self, credentials: Credentials) -> None:
        self.server = credentials.server
        self.received = 0
        """Bytes of all bodies so far."""
        self._credentials = credentials
        self._reloaded = -math.inf
        self._reloading = threading.Lock()
        self._route = credentials.route()
        self._turns = threading.BoundedSemaphore(CONNECTIONS)
        self._idle: list[Connection] = []
        url = parse_url(self.server)
        # Plain HTTP is not tunnelled through a proxy, so the request has to name the server.
        forwarded = self._route.proxy is not None and url.scheme == "http"
        self._root = url.url if forwarded else url.path or ""
        # No gzip: inflating a list would cost more CPU than decoding it.
        self._headers = (
            f"Host: {url.netloc}\r\n"
            "Accept: application/json\r\n"
            f"User-Agent: gang-extender/{__version__}\r\n"
        )

    @classmethod
    def connect(cls, kubeconfig: str | None) -> Self:
        """Load credentials or raise `SetupError`. The server is not called yet."""
        return cls(Credentials(kubeconfig))

    def call(self, method: str, path: str, body: object = None) -> bytes:
        """One short request; a PATCH takes a merge patch, or a list as a JSON patch.

        It is sent again if a kept-alive connection proves dead, so it must be safe to repeat.
        """
        with self._turns, self._request(method, path, body, CALL_SECONDS) as reply:
            return b"".join(reply)

    def stream(self, path: str, query: Query, silence: float) -> "Stream":
        """A GET whose body is read as it comes. It fails after `silence` seconds without a byte."""
        return self._request("GET", f"{path}?{urlencode(query)}" if query else path, None, silence)

    def read(self, path: str, schema: type[T], silence: float = CALL_SECONDS) -> T:
        """GET one object. It does not queue behind calls, such as a large gang's bindings."""
        with self.stream(path, {}, silence) as body:
            text = b"".join(body)
        try:
            return msgspec.json.decode(text, type=schema)
        except ValueError as error:
            raise ApiError(NO_REPLY, "Garbled", f"cannot read {path}: {error}") from error

    def setup_error(self, error: ApiError) -> SetupError | None:
        """What the operator must do, if this failure is one that no retry will mend."""
        source = self._credentials.source
        if error.status == 401:
            return SetupError(f"{self.server} refused the credential of {source}; renew it")
        if error.status == 403:
            return SetupError(f"missing permission: {error.message}; grant it with an RBAC role")
        if error.reason == "Untrusted":
            return SetupError(f"{error}; check the server and certificate authority of {source}")
        return None

    def _request(self, method: str, target: str, body: object, silence: float) -> "Stream":
        route = self._route
        connection = self._send(self._encode(method, target, body), silence)
        if connection.status == 401:
            self._reload()
            # Calls in flight are refused together, and only the first of them reloads.
            if self._route is not route:
                connection.close()
                connection = self._send(self._encode(method, target, body), silence)
        reply = Stream(self, connection)
        if connection.status < 300:
            return reply
        with reply:
            wait = connection.headers.get(b"retry-after", b"")
            seconds = float(wait) if wait.isdigit() else 0
            raise ApiError.from_status(b"".join(reply), connection.status, seconds)

    def _encode(self, method: str, target: str, body: object) -> bytes:
        head = f"{method} {self._root}{target} HTTP/1.1\r\n{self._headers}"
        if authorization := self._credentials.authorization():
            head += f"Authorization: {authorization}\r\n"
        if body is None:
            return f"{head}\r\n".encode()
        content = msgspec.json.encode(body)
        head += f"Content-Type: {_content_type(method, body)}\r\nContent-Length: {len(content)}\r\n"
        return f"{head}\r\n".encode() + content

    def _send(self, request: bytes, silence: float) -> Connection:
        try:
            kept = self._idle.pop()
        except IndexError:
            pass
        else:
            try:
                return _ask(kept, request, silence)
            except ApiError as error:
                # Whatever befell it while it was idle has most likely befallen the others.
                self._close_idle()
                if error.reason != "Disconnected":
                    raise
        return _ask(Connection(self.server, self._route), request, silence)

    def _reload(self) -> None:
        """If the credential has been replaced, so is the route."""
        with self._reloading:
            if time.monotonic() - self._reloaded < RELOAD_SECONDS:
                return
            self._reloaded = time.monotonic()
            if self._credentials.reload():
                # A client certificate is shown only when a connection opens.
                self._route = self._credentials.route()
                self._close_idle()

    def _close_idle(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _release(self, connection: Connection) -> None:
        # A connection that was refused may bear a certificate that has since been replaced.
        if connection.reusable and connection.status != 401 and len(self._idle) < CONNECTIONS:
            self._idle.append(connection)
        else:
            connection.close()


class Stream:
    """The body of a reply. Use it in a `with` block."""

    def __init__(self, client: Client, connection: Connection) -> None:
        self._client = client
        self._connection = connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client._release(self._connection)

    def __iter__(self) -> Generator[bytes, None, None]:
        for piece in self._connection.body():
            self._client.received += len(piece)
            yield piece


def _ask(connection: Connection, request: bytes, silence: float) -> Connection:
    try:
        connection.ask(request, silence)
    except BaseException:
        connection.close()
        raise
    return connection


def _content_type(method: str, body: object) -> str:
    if method != "PATCH":
        return "application/json"
    return f"application/{'json' if isinstance(body, list) else 'merge'}-patch+json"
