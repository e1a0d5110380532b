"""The gunicorn master: it holds the listening sockets and keeps exactly one worker running.

Its memory counts as well as the worker's, and the worker has to patch the standard library
before anything uses it. So flask, kubernetes and numpy are imported only after the fork.
"""

import logging
import mmap
import os
import sys
import tempfile
import time
from collections import deque
from typing import Any

from gunicorn.app.base import BaseApplication
from gunicorn.arbiter import Arbiter
from gunicorn.glogging import Logger
from msgspec.structs import replace

from extender.server import sockets
from extender.server.options import Options, StartError
from extender.server.worker import GRACE, Worker

log = logging.getLogger(__name__)

_KEEP_ALIVE = 120
"""Above the 90 s after which Go closes an idle connection, so that a call never meets our close."""
_CRASHES, _CRASH_WINDOW = 5, 60.0
"""Each new worker lists the whole cluster; this many so soon, and we leave the pace to kubelet."""


def serve(options: Options) -> None:
    """Run until a signal says to stop. Raises StartError."""
    connections, max_parked = sockets.make_room(options.settings.max_parked)
    open_to_all = options.insecure or options.tls is not None
    backlog = min(connections, 65_535)
    listeners = [sockets.listen(options.bind, backlog, loopback_only=not open_to_all)]
    if options.status_bind:
        listeners.append(sockets.listen(options.status_bind, 128, loopback_only=False))
    application = _Application(
        replace(options, settings=replace(options.settings, max_parked=max_parked)),
        bind=[f"fd://{listener.detach()}" for listener in listeners],
        backlog=backlog,
        worker_connections=connections,
        worker_tmp_dir=_writable_folder(),
    )
    _Arbiter(application).run()


def _writable_folder() -> str:
    """gunicorn insists on a heartbeat file. A read-only container still has /dev/shm."""
    if os.access("/dev/shm", os.W_OK):
        return "/dev/shm"
    try:
        return tempfile.gettempdir()
    except FileNotFoundError:
        raise StartError("neither /dev/shm nor a temporary folder is writable") from None


class _Application(BaseApplication):  # type: ignore[misc]
    def __init__(self, options: Options, **config: Any) -> None:
        self.options = options
        self.hopeless = mmap.mmap(-1, 1)
        """Shared with the worker, which sets it when another would fail in the same way."""
        self._config = config
        self._exits: deque[float] = deque(maxlen=_CRASHES)
        super().__init__()

    def load_config(self) -> None:
        config = {
            **self._config,
            "workers": 1,
            "worker_class": Worker,
            "logger_class": _Logger,
            "keepalive": _KEEP_ALIVE,
            "timeout": 0,  # a hung worker is the liveness probe's to find
            "graceful_timeout": GRACE + 5,
            "forwarded_allow_ips": "",
            "child_exit": self._worker_exited,
        }
        if "control_socket_disable" in self.cfg.settings:
            config["control_socket_disable"] = True
        for name, value in config.items():
            self.cfg.set(name, value)

    def _worker_exited(self, _arbiter: Arbiter, _worker: Worker) -> None:
        if self.hopeless[0]:
            sys.exit(1)
        self._exits.append(time.monotonic())
        if len(self._exits) == _CRASHES and self._exits[-1] - self._exits[0] < _CRASH_WINDOW:
            log.error("giving up: the worker ended %d times within %g s", _CRASHES, _CRASH_WINDOW)
            sys.exit(1)


class _Arbiter(Arbiter):  # type: ignore[misc]
    def _ignore(self) -> None:
        """gunicorn would change the number of workers, and two would promise the same room."""

    handle_hup = handle_ttin = handle_ttou = handle_usr2 = _ignore
    handle_int = Arbiter.handle_term


class _Logger(Logger):  # type: ignore[misc]
    """Passes gunicorn's warnings to our handler, and keeps no access log."""

    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True

    def access(self, *_: object) -> None:
        pass
