"""A request out and its reply back, through plain urllib3. Every failure is an `ApiError`."""

import ssl
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from urllib3 import BaseHTTPResponse, HTTPHeaderDict, Timeout, exceptions

from extender.kube.errors import ApiError
from extender.kube.route import CONNECT_SECONDS, Route

READ_BYTES = 64 * 1024

# Whoever wrote insecure-skip-tls-verify knows, and kubectl does not warn either.
warnings.simplefilter("ignore", exceptions.InsecureRequestWarning)


class Request(NamedTuple):
    method: str
    target: str
    headers: Sequence[tuple[str, str]]
    content: bytes | None
    silence: float
    """It fails after this many seconds without a byte."""


class Reply(Protocol):
    status: int
    retry_after: str

    def body(self) -> Iterator[bytes]:
        """Whatever has arrived, without waiting for more."""

    def release(self) -> None:
        """The connection is kept only if the body was read to its end."""


class Transport(Protocol):
    def send(self, request: Request) -> Reply:
        """Sends it again if a kept-alive connection proves dead."""

    def close(self) -> None:
        """Close the connections that are idle."""


class Urllib3Transport:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._pool = route.pool()
        self._is_used = False

    def send(self, request: Request) -> Reply:
        was_used = self._is_used
        try:
            return self._ask(request)
        except ApiError as error:
            if not was_used:
                raise
            # Whatever befell it while it was idle has most likely befallen the others.
            self.close()
            if error.reason != "Disconnected":
                raise
        return self._ask(request)

    def close(self) -> None:
        stale, self._pool, self._is_used = self._pool, self._route.pool(), False
        stale.close()

    def _ask(self, request: Request) -> Reply:
        try:
            response = self._pool.urlopen(
                request.method,
                request.target,
                request.content,
                HTTPHeaderDict(request.headers),
                retries=False,
                redirect=False,
                assert_same_host=False,
                timeout=Timeout(connect=CONNECT_SECONDS, read=request.silence),
                preload_content=False,
            )
        except (exceptions.ProtocolError, exceptions.ReadTimeoutError) as error:
            raise self._route.lost(error) from error
        except exceptions.SSLError as error:
            cause = error.args[0]
            if isinstance(cause, ssl.SSLEOFError):
                raise self._route.lost(cause) from error
            raise self._route.unreachable(cause) from error
        except exceptions.HTTPError as error:
            raise self._route.unreachable(error) from error
        self._is_used = True
        return _Response(self._route, response)


class _Response:
    def __init__(self, route: Route, response: BaseHTTPResponse) -> None:
        self.status = response.status
        self.retry_after = response.headers.get("Retry-After", "")
        self._route = route
        self._response = response

    def body(self) -> Iterator[bytes]:
        response = self._response
        try:
            if response.chunked:
                yield from response.stream(READ_BYTES)
            else:  # Here `stream` would wait until it has that many bytes.
                yield from iter(lambda: response.read1(READ_BYTES), b"")
        except exceptions.HTTPError as error:
            raise self._route.lost(error) from error

    def release(self) -> None:
        # After a whole body the connection is back in its pool, and these leave it alone.
        self._response.close()
        self._response.release_conn()
