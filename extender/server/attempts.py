"""One try at a write. Whatever goes wrong in it fails that write and nothing else."""

import logging
from collections.abc import Callable

from extender.kube.errors import NO_REPLY, ApiError

log = logging.getLogger(__name__)


class _Unexpected(ApiError):
    @property
    def transient(self) -> bool:
        return False


def attempt(write: Callable[..., object], *arguments: object) -> ApiError | None:
    """A write changes none of our state, so an error in it is no reason to restart."""
    try:
        write(*arguments)
    except ApiError as error:
        return error
    except Exception as error:
        log.exception("unexpected error in a write: %s", arguments[0])
        return _Unexpected(NO_REPLY, "Unexpected", f"unexpected {error!r}; see the extender's log")
    return None
