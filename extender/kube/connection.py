"""HTTP/1.1 written and read by hand, for the calls that every pod costs.

urllib3 opens the connections, with TLS and any proxy. benchmarks/transport.py measures the gain.
"""

from collections.abc import Generator
from http.client import HTTPException
from typing import Any

from urllib3.exceptions import HTTPError
from urllib3.util import parse_url
from urllib3.util.ssl_match_hostname import CertificateError

from extender.kube.errors import ApiError
from extender.kube.route import CONNECT_SECONDS, CONNECTIONS, Route
from extender.kube.transport import READ_BYTES, Reply, Request

_MAX_HEADERS = 200


class LeanTransport:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._pool = route.pool()
        self._idle: list[_Connection] = []

    def send(self, request: Request) -> Reply:
        text = _encode(request)
        try:
            kept = self._idle.pop()
        except IndexError:
            pass
        else:
            try:
                return kept.ask(text, request.silence)
            except ApiError as error:
                # Whatever befell it while it was idle has most likely befallen the others.
                self.close()
                if error.reason != "Disconnected":
                    raise
        return _Connection(self._route, self._pool, self._idle).ask(text, request.silence)

    def close(self) -> None:
        idle, self._idle[:] = self._idle.copy(), []
        for connection in idle:
            connection.close()


class _Connection:
    """Also its latest reply. Once that is read and released, it goes back to `idle`."""

    def __init__(self, route: Route, pool: Any, idle: "list[_Connection]") -> None:
        self.status = 0
        self.retry_after = ""
        self._headers: dict[bytes, bytes] = {}
        self._reusable = False
        self._route = route
        self._idle = idle
        self._socket = _dial(route, pool)
        self._reader = self._socket.makefile("rb", READ_BYTES)

    def ask(self, request: bytes, silence: float) -> Reply:
        """Send a whole request, and read the reply up to its body."""
        self._reusable = False
        try:
            self._socket.settimeout(silence)
            self._socket.sendall(request)
            self._read_head()
            while self.status < 200:
                self._read_head()
        except (OSError, ValueError) as error:
            self.close()
            raise self._route.lost(error) from error
        self.retry_after = self._headers.get(b"retry-after", b"").decode("latin-1")
        return self

    def body(self) -> Generator[bytes, None, None]:
        try:
            if b"chunked" in self._headers.get(b"transfer-encoding", b""):
                while size := int(self._line().partition(b";")[0], 16):
                    yield from self._read(size)
                    self._line()
                while self._line():
                    pass
            elif b"content-length" in self._headers or self.status == 204:
                yield from self._read(int(self._headers.get(b"content-length", 0)))
            else:
                yield from iter(self._reader.read1, b"")
                return
        except (OSError, ValueError) as error:
            raise self._route.lost(error) from error
        self._reusable = self._headers.get(b"connection") != b"close"

    def release(self) -> None:
        if self._reusable and len(self._idle) < CONNECTIONS:
            self._idle.append(self)
        else:
            self.close()

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def _read_head(self) -> None:
        line = self._line()
        if not line.startswith(b"HTTP/1."):
            raise ValueError("the reply is not HTTP")
        self.status = int(line[9:12])
        self._headers = {}
        for _ in range(_MAX_HEADERS):
            name, _colon, value = self._line().lower().partition(b":")
            if not name:
                return
            self._headers[name] = value.strip()
        raise ValueError("the reply has too many headers")

    def _line(self) -> bytes:
        line: bytes = self._reader.readline(READ_BYTES)
        if not line.endswith(b"\n"):
            raise ConnectionError("it was closed")
        return line.rstrip()

    def _read(self, size: int) -> Generator[bytes, None, None]:
        while size > 0:
            piece = self._reader.read1(min(size, READ_BYTES))
            if not piece:
                raise ConnectionError("it was closed")
            size -= len(piece)
            yield piece


def _encode(request: Request) -> bytes:
    method, target, headers, content, _ = request
    head = f"{method} {target} HTTP/1.1\r\n"
    for name, value in headers:
        head += f"{name}: {value}\r\n"
    if content is None:
        return f"{head}\r\n".encode("latin-1")
    return f"{head}Content-Length: {len(content)}\r\n\r\n".encode("latin-1") + content


def _dial(route: Route, pool: Any) -> Any:
    # A pool lends no connection out, but it has all the settings to make one.
    first = pool.proxy or pool
    connection = pool.ConnectionCls(
        host=first.host, port=first.port, timeout=CONNECT_SECONDS, **pool.conn_kw
    )
    if pool.proxy and (url := parse_url(route.server)).scheme == "https":
        # The pool's host has lost the brackets of an IPv6 address.
        connection.set_tunnel(url.host, pool.port, pool.proxy_headers, pool.proxy.scheme)
    try:
        connection.connect()
    except (HTTPError, HTTPException, OSError, CertificateError) as error:
        connection.close()
        raise route.unreachable(error) from error
    return connection.sock
