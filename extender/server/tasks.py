"""Background greenlets, none of which can die unnoticed."""

import logging
from collections.abc import Callable

import gevent

log = logging.getLogger(__name__)


def pause() -> None:
    """Let waiting calls run. `sleep(0)` would not look at the sockets for another 5 ms."""
    gevent.sleep(1e-9)


class Tasks:
    """After a failure the state is suspect: the worker ends, and the next one rebuilds it."""

    def __init__(self, expected: tuple[type[Exception], ...] = ()) -> None:
        self.failure: Exception | None = None
        self._expected = expected
        """Errors that explain themselves, and need no traceback."""

    def spawn(self, task: Callable[..., object], *arguments: object) -> None:
        gevent.spawn(self._run, task, arguments)

    def fail(self, error: Exception) -> None:
        self.failure = self.failure or error
        if not isinstance(error, self._expected):
            log.error("restarting after an unexpected error", exc_info=error)

    def _run(self, task: Callable[..., object], arguments: tuple[object, ...]) -> None:
        try:
            task(*arguments)
        except Exception as error:
            self.fail(error)
