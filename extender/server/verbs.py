"""POST /filter, /prioritize, /bind and /preempt.

kube-scheduler waits for these pod by pod, and Flask's request handling costs more than most
decisions do. So they are plain WSGI, in front of the Flask application that has all other routes.
A call in its usual form skips WSGI too: see `usual.py`.
"""

import itertools
import time
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import TypeVar
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from gunicorn.http.errors import ParseException

from extender.core.api.effects import Filtered, Reply, Scored, Steered
from extender.core.api.events import FilterCall, PrioritizeCall
from extender.protocol import replies, requests
from extender.protocol.errors import BadRequest, TooLarge
from extender.server.driver import RESTARTING, Driver
from extender.server.metrics import Metrics

MAX_BODY = 128 * 2**20
"""Room for a `Nodes` list of 5,000 nodes at 26 KB each; a large GPU node has 19 KB."""

Expected = TypeVar("Expected", bound=Reply)


class _Rejected(Exception):
    def __init__(self, status: HTTPStatus, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Verbs:
    def __init__(self, driver: Driver, metrics: Metrics, others: WSGIApplication) -> None:
        self._driver = driver
        self._metrics = metrics
        self._others = others
        self._calls = itertools.count(1)
        self._verbs: dict[str, Callable[[bytes, int], bytes]] = {
            "filter": self._filter,
            "prioritize": self._prioritize,
            "bind": self._bind,
            "preempt": self._preempt,
        }

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        verb = environ["PATH_INFO"].lstrip("/")  # as Flask does
        if verb not in self._verbs:
            return self._others(environ, start_response)
        headers = [("Content-Type", "application/json")]
        try:
            status, reply = self.answer(verb, _body(environ), environ["gunicorn.socket"].fileno())
        except _Rejected as error:
            status, reply = error.status, replies.write_error(str(error))
            headers.append(("Allow", "POST"))
        headers.append(("Content-Length", str(len(reply))))
        start_response(f"{status:d} {status.phrase}", headers)
        return () if environ["REQUEST_METHOD"] == "HEAD" else (reply,)

    def answer(self, verb: str, body: bytes, descriptor: int) -> tuple[HTTPStatus, bytes]:
        """`descriptor` is that of the socket on which the call came."""
        began = time.perf_counter()
        try:
            reply = self._verbs[verb](body, descriptor)
        except TooLarge as error:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, replies.write_error(str(error))
        except BadRequest as error:
            return HTTPStatus.BAD_REQUEST, replies.write_error(str(error))
        except _Rejected as error:
            return error.status, replies.write_error(str(error))
        self._metrics.latency[verb].observe(time.perf_counter() - began)
        return HTTPStatus.OK, reply

    def _filter(self, body: bytes, _descriptor: int) -> bytes:
        offer = requests.read_offer(body)
        reply = _checked(self._driver.filter(FilterCall(offer.pod, offer.names)), Filtered)
        if reply.refusal:
            self._metrics.refusals.labels(reply.cause).inc()
        return replies.write_filtered(offer, reply)

    def _prioritize(self, body: bytes, _descriptor: int) -> bytes:
        offer = requests.read_offer(body)
        reply = self._driver.ask(PrioritizeCall(offer.pod, offer.names))
        return replies.write_scored(offer, _checked(reply, Scored))

    def _bind(self, body: bytes, descriptor: int) -> bytes:
        call = requests.read_bind(body, next(self._calls))
        return replies.write_error(self._driver.bind(call, descriptor))

    def _preempt(self, body: bytes, _descriptor: int) -> bytes:
        reply = self._driver.ask(requests.read_preempt(body))
        return replies.write_steered(_checked(reply, Steered))


def _checked(reply: Reply | None, expected: type[Expected]) -> Expected:
    if not isinstance(reply, expected):
        raise _Rejected(HTTPStatus.INTERNAL_SERVER_ERROR, RESTARTING)
    return reply


def _body(environ: WSGIEnvironment) -> bytes:
    if environ["REQUEST_METHOD"] != "POST":
        raise _Rejected(HTTPStatus.METHOD_NOT_ALLOWED, "the verbs take POST")
    if "HTTP_ORIGIN" in environ:
        # Any web page can make a browser post to loopback, but not without this header.
        raise _Rejected(HTTPStatus.FORBIDDEN, "the verbs take no calls with an Origin header")
    if int(environ.get("CONTENT_LENGTH") or 0) <= MAX_BODY:
        try:
            body: bytes = environ["wsgi.input"].read(MAX_BODY + 1)
        except (OSError, ParseException) as error:
            cause = f"the body is cut off or badly chunked: {error}"
            raise _Rejected(HTTPStatus.BAD_REQUEST, cause) from None
        if len(body) <= MAX_BODY:
            return body
    raise _Rejected(
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
        f"the body is over {MAX_BODY >> 20} MiB; set nodeCacheCapable, so that only names are sent",
    )
