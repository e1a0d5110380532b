"""API writes that are noted instead of sent, for the parts that only queue and retry."""

import gevent

from extender.core.api.records import Ref
from extender.kube.errors import ApiError

BUSY = ApiError(503, "ServiceUnavailable", "try later")
GONE = ApiError(404, "NotFound", "no such pod")


def ref(name):
    return Ref("ml", name, f"uid-{name}")


class NotedWrites:
    """Each write takes a moment, then raises the next of `errors` unless that is None."""

    def __init__(self, *errors):
        self.errors = list(errors)
        self.sent = []

    def _write(self, about, *details):
        self.sent.append((about.name, *details))
        gevent.sleep(0.002)
        if self.errors and (error := self.errors.pop(0)):
            raise error

    def bind(self, pod, node, backfill=None):
        self._write(pod, node, *filter(None, [backfill]))

    wake = evict = status = deallocate = event = _write
    queue_status = delay_scale_up = _write


def settle(check):
    with gevent.Timeout(10):
        while not check():
            gevent.sleep(0.001)
