"""The one gunicorn worker: it accepts connections for the service, and stops it in good order."""

import contextlib
import functools
import json
import logging
import os
import signal
import socket
from contextvars import ContextVar
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, NoReturn

import gevent
from gevent.pool import Pool
from gevent.server import StreamServer
from gunicorn.http.errors import ParseException
from gunicorn.workers.ggevent import GeventWorker

from extender.server import usual
from extender.server.sockets import STATUS_CONNECTIONS
from extender.server.tasks import pause
from extender.server.tls import Certificates

if TYPE_CHECKING:
    from extender.server.service import Service

log = logging.getLogger(__name__)

GRACE = 20
"""Seconds for released binds to finish in; within kubelet's default of 30."""
_SLOW_CLIENT = 10
"""Seconds for a TLS handshake, or for the rest of a body that was not wanted."""
_idle_limit: ContextVar[float] = ContextVar("idle_limit")
"""For the connection of this greenlet, where it is not gunicorn's `keepalive`."""


class Worker(GeventWorker):  # type: ignore[misc]
    """`sockets` holds the listener for the verbs, then the status listener if there is one."""

    alive: bool

    def init_process(self) -> None:
        # Until gunicorn sets ours, the master's handler would swallow the signal.
        signal.signal(signal.SIGTERM, self.handle_exit)
        gevent.config.track_greenlet_tree = False
        super().init_process()

    def load_wsgi(self) -> None:
        """`run` does this, where a failure can be told in one line."""

    def run(self) -> NoReturn:
        from extender.server.service import SETUP_ERRORS, Service

        self._requests = 0
        options = self.app.options
        try:
            self._tls = options.tls and Certificates(options.tls)
            service = Service(options, self.sockets[0].getsockname())
        except SETUP_ERRORS as error:
            self._give_up(error)
        self.wsgi, self._verbs = service.application, service.verbs
        servers = self._accept()
        service.start()
        while self.alive and os.getppid() == self.ppid and not service.tasks.failure:
            gevent.sleep(0.1)
        self.alive = False
        for server in servers:
            server.close()
        self._stop(service)
        if isinstance(service.tasks.failure, SETUP_ERRORS):
            self._give_up(service.tasks.failure)
        # An orderly exit would free the whole cache, object by object.
        os._exit(1 if service.tasks.failure else 0)

    def _give_up(self, error: BaseException) -> NoReturn:
        log.error("%s", error)
        self.app.hopeless[0] = 1
        os._exit(0)

    def _stop(self, service: "Service") -> None:
        service.stop(GRACE)
        with gevent.Timeout(1, False):
            while self._requests:
                gevent.sleep(0.01)

    def _accept(self) -> list[StreamServer]:
        handlers = (self._handle_tls if self._tls else self._handle_plain, self._handle_status)
        sizes = (self.worker_connections, STATUS_CONNECTIONS)
        servers = []
        for listener, handle, size in zip(self.sockets, handlers, sizes, strict=False):
            listener.setblocking(True)
            servers.append(
                StreamServer(listener, functools.partial(handle, listener), spawn=Pool(size))
            )
            servers[-1].start()
        return servers

    def _handle_plain(self, listener: socket.socket, client: socket.socket, peer: Any) -> None:
        """From its first request that is not usual, a connection is gunicorn's."""
        client.settimeout(self.cfg.keepalive)
        try:
            while (head := usual.peek(client)) and self.alive:
                self._answer(client, head)
        except OSError:
            pass  # The client has gone, or has been idle for too long.
        except Exception as error:
            self.handle_error(None, client, peer, error)
        else:
            self.handle(listener, client, peer)

    def _answer(self, client: socket.socket, head: usual.Head) -> None:
        self._requests += 1
        try:
            body = usual.read_body(client, head)
            usual.reply(client, *self._verbs.answer(head.verb, body, client.fileno()))
        finally:
            self._requests -= 1

    def _handle_tls(self, listener: socket.socket, client: socket.socket, peer: Any) -> None:
        client.settimeout(_SLOW_CLIENT)
        try:
            client = self._tls.context().wrap_socket(client, server_side=True)
        except OSError as error:
            log.warning("no TLS connection with %s: %s", peer[0], error)
        else:
            self.handle(listener, client, peer)

    def _handle_status(self, listener: socket.socket, client: socket.socket, peer: Any) -> None:
        # It has few connections to give, and idle ones must not lock the probes out.
        _idle_limit.set(2)
        self.handle(listener, client, peer)

    def handle(self, listener: socket.socket, client: socket.socket, peer: Any) -> None:
        # Once we are stopping the listener is closed, and gunicorn would log a traceback for that.
        if self.alive:
            super().handle(listener, client, peer)

    def timeout_ctx(self) -> gevent.Timeout:
        return gevent.Timeout(_idle_limit.get(self.cfg.keepalive), False)

    def handle_request(self, listener: Any, request: Any, client: Any, peer: Any) -> None:
        if _idle_limit.get(None):
            # Nor may clients that keep asking, or that stop reading, lock the probes out.
            request.must_close = True
            client.settimeout(_SLOW_CLIENT)
        self._requests += 1
        try:
            super().handle_request(listener, request, client, peer)
        finally:
            self._requests -= 1
            _discard(request.body)

    def handle_error(self, request: Any, client: Any, peer: Any, error: BaseException) -> None:
        """Answer in JSON, where gunicorn would in HTML."""
        if isinstance(error, ParseException | OSError):
            status, cause = HTTPStatus.BAD_REQUEST, f"not an HTTP request: {error}"
        else:
            log.error("a request failed", exc_info=error)
            status, cause = HTTPStatus.INTERNAL_SERVER_ERROR, "internal error; see the log"
        body = json.dumps({"Error": cause})
        with contextlib.suppress(OSError):
            client.sendall(
                f"HTTP/1.1 {status.value} {status.phrase}\r\nConnection: close\r\n"
                f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
                f"{body}".encode()
            )

    def handle_quit(self, *_: object) -> None:
        """Ctrl-C must not split a gang either."""
        self.alive = False


def _discard(body: Any) -> None:
    """Read what the answer did not need, so that a client that is still sending gets to see it.

    gunicorn would do so a kilobyte at a time, without letting any other call run.
    """
    try:
        with gevent.Timeout(_SLOW_CLIENT, TimeoutError):
            while body.read(2**18):
                pause()
    except (OSError, ParseException):
        raise StopIteration from None  # gunicorn's word for closing the connection
