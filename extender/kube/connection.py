"""One kept-alive HTTP/1.1 connection.

urllib3 opens it, with TLS and any proxy. Requests are written and replies read here, because every
pod costs a binding, which takes over twice the CPU through http.client, and more through urllib3.
"""

import ssl
from collections.abc import Generator
from http.client import HTTPException
from typing import Any

from urllib3.exceptions import ConnectTimeoutError, HTTPError, ProxyError
from urllib3.util import parse_url
from urllib3.util.ssl_match_hostname import CertificateError

from extender.kube.errors import NO_REPLY, ApiError

CONNECT_SECONDS = 5
READ_BYTES = 64 * 1024
_MAX_HEADERS = 200
_TLS_SETTINGS = ("cert_reqs", "ca_certs", "cert_file", "key_file", "assert_hostname")


class Connection:
    """Opens like the connections of this urllib3 pool. Every failure is an `ApiError`."""

    def __init__(self, server: str, pool: Any) -> None:
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        """Of the latest reply, in lower case."""
        self.reusable = False
        """The latest reply has been read to its end, and the server will take another request."""
        self._server = server
        self._socket = _dial(server, pool)
        self._reader = self._socket.makefile("rb", READ_BYTES)

    def ask(self, request: bytes, silence: float) -> None:
        """Send a whole request, and read the reply up to its body."""
        self.reusable = False
        try:
            self._socket.settimeout(silence)
            self._socket.sendall(request)
            self._read_head()
            while self.status < 200:
                self._read_head()
        except (OSError, ValueError) as error:
            raise self._lost(error) from error

    def body(self) -> Generator[bytes, None, None]:
        """Whatever has arrived, without waiting for more."""
        try:
            if b"chunked" in self.headers.get(b"transfer-encoding", b""):
                while size := int(self._line().partition(b";")[0], 16):
                    yield from self._read(size)
                    self._line()
                while self._line():
                    pass
            elif b"content-length" in self.headers or self.status == 204:
                yield from self._read(int(self.headers.get(b"content-length", 0)))
            else:
                yield from iter(self._reader.read1, b"")
                return
        except (OSError, ValueError) as error:
            raise self._lost(error) from error
        self.reusable = self.headers.get(b"connection") != b"close"

    def close(self) -> None:
        self._reader.close()
        self._socket.close()

    def _read_head(self) -> None:
        line = self._line()
        if not line.startswith(b"HTTP/1."):
            raise ValueError("the reply is not HTTP")
        self.status = int(line[9:12])
        self.headers = {}
        for _ in range(_MAX_HEADERS):
            name, _colon, value = self._line().lower().partition(b":")
            if not name:
                return
            self.headers[name] = value.strip()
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

    def _lost(self, error: Exception) -> ApiError:
        if isinstance(error, TimeoutError):
            return ApiError(NO_REPLY, "Stalled", f"{self._server} did not answer in time")
        return ApiError(NO_REPLY, "Disconnected", f"lost the connection to {self._server}: {error}")


def _dial(server: str, pool: Any) -> Any:
    # A pool lends no connection out, but it has all the settings to make one.
    is_tls = pool.scheme == "https"
    tls = {name: getattr(pool, name) for name in _TLS_SETTINGS if is_tls}
    first = pool.proxy or pool
    connection = pool.ConnectionCls(
        first.host, first.port, timeout=CONNECT_SECONDS, **tls, **pool.conn_kw
    )
    if pool.proxy and is_tls:
        host = parse_url(server).host  # The pool's has lost the brackets of an IPv6 address.
        connection.set_tunnel(host, pool.port, pool.proxy_headers, pool.proxy.scheme)
    try:
        connection.connect()
    except (ssl.SSLCertVerificationError, CertificateError) as error:
        connection.close()
        why = getattr(error, "verify_message", error)
        message = f"the certificate of {server} is not trusted: {why}"
        raise ApiError(NO_REPLY, "Untrusted", message.rstrip(".")) from error
    except (HTTPError, HTTPException, OSError) as error:
        connection.close()
        cause = error.__cause__ if isinstance(error, ConnectTimeoutError | ProxyError) else None
        way = " through the proxy" if pool.proxy else ""
        message = f"cannot reach {server}{way}: {cause or error}"
        raise ApiError(NO_REPLY, "Unreachable", message) from error
    return connection.sock
