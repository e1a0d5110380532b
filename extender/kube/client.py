"""HTTP calls to the API server. Bodies stay bytes, and every failure is an `ApiError`."""

import math
import ssl
import time
from collections.abc import Generator, Mapping
from typing import Self, TypeAlias, TypeVar
from urllib.parse import urlencode, urlsplit

import msgspec
import urllib3
from urllib3.exceptions import HTTPError, NewConnectionError, ProtocolError, ProxyError, SSLError

from extender import __version__
from extender.kube.credentials import Credentials
from extender.kube.errors import NO_REPLY, ApiError, SetupError

Query: TypeAlias = Mapping[str, str | int]
T = TypeVar("T")

CONNECTIONS = 16
"""For calls; more calls than this wait their turn. Streams have connections of their own."""
CONNECT_SECONDS = 5
CALL_SECONDS = 15
TURN_SECONDS = 120
"""How long a call waits for a connection. The bindings of a whole gang queue at once."""
RELOAD_SECONDS = 10
READ_BYTES = 64 * 1024


class Client:
    def __init__(self, credentials: Credentials) -> None:
        self.server = credentials.server
        self.received = 0
        """Bytes of all streams so far."""
        self._credentials = credentials
        self._reloaded = -math.inf
        pools = credentials.pools()
        self._calls = pools.connection_from_url(
            self.server, {"maxsize": CONNECTIONS, "block": True}
        )
        self._streams = pools.connection_from_url(self.server, {"maxsize": 8, "block": False})
        # Plain HTTP is not tunnelled through a proxy, so the request has to name the server.
        forwarded = pools.proxy is not None and self._calls.scheme == "http"
        self._root = self.server if forwarded else urlsplit(self.server).path

    @classmethod
    def connect(cls, kubeconfig: str | None) -> Self:
        """Load credentials or raise `SetupError`. The server is not called yet."""
        return cls(Credentials(kubeconfig))

    def call(self, method: str, path: str, body: object = None) -> bytes:
        """One short request; a PATCH takes a merge patch, or a list as a JSON patch.

        It is sent again if its connection proves dead, so it must be safe to repeat.
        """
        reply = self._request(self._calls, method, path, body, CALL_SECONDS)
        return reply.data

    def stream(self, path: str, query: Query, silence: float) -> "Stream":
        """A GET whose body is read as it comes. It fails after `silence` seconds without a byte."""
        target = f"{path}?{urlencode(query)}" if query else path
        return Stream(self, self._request(self._streams, "GET", target, None, silence))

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

    def _request(
        self, pool: urllib3.HTTPConnectionPool, method: str, path: str, body: object, wait: float
    ) -> urllib3.BaseHTTPResponse:
        try:
            try:
                reply = self._send(pool, method, path, body, wait)
            except (ProtocolError, SSLError):
                # The server may close a kept-alive connection just as we use it.
                reply = self._send(pool, method, path, body, wait)
            if reply.status == 401 and self._reload():
                reply.drain_conn()
                reply = self._send(pool, method, path, body, wait)
            if reply.status >= 300:
                raise ApiError.from_status(reply.data, reply.status, _retry_after(reply))
        except (HTTPError, OSError) as error:
            raise _no_reply(self.server, error) from error
        return reply

    def _send(
        self, pool: urllib3.HTTPConnectionPool, method: str, path: str, body: object, wait: float
    ) -> urllib3.BaseHTTPResponse:
        # No gzip: inflating a list would cost more CPU than decoding it.
        headers = {"Accept": "application/json", "User-Agent": f"gang-extender/{__version__}"}
        if authorization := self._credentials.authorization():
            headers["Authorization"] = authorization
        if body is not None:
            headers["Content-Type"] = _content_type(method, body)
        return pool.urlopen(
            method,
            self._root + path,
            None if body is None else msgspec.json.encode(body),
            headers,
            retries=False,
            redirect=False,
            assert_same_host=False,
            timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=wait),
            pool_timeout=TURN_SECONDS,
            preload_content=pool is self._calls,
        )

    def _reload(self) -> bool:
        if time.monotonic() - self._reloaded < RELOAD_SECONDS:
            return False
        self._reloaded = time.monotonic()
        return self._credentials.reload()


class Stream:
    """The body of an accepted request. Use it in a `with` block."""

    def __init__(self, client: Client, reply: urllib3.BaseHTTPResponse) -> None:
        self._client = client
        self._reply = reply

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # A body that was read to its end has given its connection back already.
        self._reply.close()
        self._reply.release_conn()

    def __iter__(self) -> Generator[bytes, None, None]:
        """Whatever has arrived, without waiting for more."""
        try:
            while piece := self._reply.read1(READ_BYTES):
                self._client.received += len(piece)
                yield piece
        except (HTTPError, OSError) as error:
            raise _no_reply(self._client.server, error) from error


def _content_type(method: str, body: object) -> str:
    if method != "PATCH":
        return "application/json"
    return f"application/{'json' if isinstance(body, list) else 'merge'}-patch+json"


def _retry_after(reply: urllib3.BaseHTTPResponse) -> float:
    seconds = reply.headers.get("Retry-After", "")
    return float(seconds) if seconds.isdecimal() else 0


def _no_reply(server: str, error: Exception) -> ApiError:
    cause = next((part for part in error.args if isinstance(part, Exception)), error)
    if isinstance(
        cause, ssl.SSLCertVerificationError | urllib3.util.ssl_match_hostname.CertificateError
    ):
        why = getattr(cause, "verify_message", cause)
        return ApiError(NO_REPLY, "Untrusted", f"the certificate of {server} is not trusted: {why}")
    if isinstance(error, NewConnectionError):
        return ApiError(NO_REPLY, "Unreachable", f"cannot reach {server}: {error.__cause__}")
    if isinstance(error, ProxyError):
        why = cause.__cause__ or cause
        return ApiError(NO_REPLY, "Unreachable", f"cannot reach {server} through the proxy: {why}")
    if isinstance(error, urllib3.exceptions.TimeoutError | urllib3.exceptions.EmptyPoolError):
        return ApiError(NO_REPLY, "Stalled", f"{server} did not answer in time")
    return ApiError(NO_REPLY, "Disconnected", f"lost the connection to {server}: {cause}")
