"""Waiting for what happens in other processes."""

import contextlib
import time
from collections.abc import Callable
from http.client import HTTPException


def wait_until(check: Callable[[], object], seconds: float, step: float = 0.05) -> bool:
    """Whether the check comes true in time. A call that fails counts as "not yet"."""
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(OSError, HTTPException):
            if check():
                return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(step)
