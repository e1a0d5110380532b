"""Follows kube-scheduler's leader election, so that only the leader's extender acts.

A rival takes the Lease once it has seen no renewal for the Lease's duration. We count from our
last look before a renewal, on our own clock, and so always stop before a rival can start.

After a stall of our own process that count runs out, although the Lease may have been renewed all
along. Standing down would forget every plan, so the Lease is then in doubt until it has been read
again. We do not act meanwhile.
"""

import logging
import math
import time
from collections.abc import Callable
from datetime import datetime

import gevent

from extender.kube.errors import NO_REPLY, ApiError, SetupError
from extender.kube.lease import Lease
from extender.server.options import Following

log = logging.getLogger(__name__)

_INTERVAL = 0.5
_GAP = 3 * _INTERVAL
"""So long without a look, and we were not watching."""
_RENEWED_WITHIN = 1 / 3
"""Of the Lease's duration. kube-scheduler renews every 2 s of 15."""
_SERVER_STARTS_WITHIN = 10.0
"""An API server that has been down forbids everything until it has read its roles."""


class Leader:
    def __init__(self, following: Following, clock: Callable[[], float] = time.monotonic) -> None:
        self._identity = following.identity
        self._name = f"Lease {following.namespace}/{following.name}"
        self._clock = clock
        self._lease: Lease | None = None
        self._looked: float | None = None
        self._tried = -math.inf
        """When the last read began that has ended, well or not."""
        self._expires = -math.inf
        self._next_renewal_by = -math.inf

    def objection(self) -> str:
        """Why this extender may not act, or ""."""
        if self._lease is None:
            return f"{self._name} {'is not read yet' if self._looked is None else 'does not exist'}"
        holder = self._lease.holder
        if not self._is_us(holder):
            return f"{self._name} is held by {holder or 'nobody'}, and we are {self._identity}"
        if self._clock() >= self._expires:
            return f"no renewal of {self._name} was seen in {self._lease.duration:g} s"
        return ""

    def is_in_doubt(self) -> bool:
        """Whether the Lease may only look expired, because we were not watching it."""
        now = self._clock()
        if not (self._lease and self._is_us(self._lease.holder)) or now < self._expires:
            return False
        return self._tried < self._expires - _GAP or now < self._next_renewal_by

    def look(self, read: Callable[[], Lease | None]) -> None:
        began = self._clock()
        try:
            lease = read()
        finally:
            self._tried = began
        if lease and lease != self._lease:
            renewed = began if self._looked is None else self._looked
            if not _renews(lease, self._lease):
                renewed = min(renewed, began - _age(lease))
                self._next_renewal_by = -math.inf
            elif self._clock() - renewed > _GAP:
                # It may be as old as the gap. Only the next renewal can be dated.
                self._next_renewal_by = self._clock() + lease.duration * _RENEWED_WITHIN
            self._expires = renewed + lease.duration
        self._lease, self._looked = lease, began

    def follow(self, read: Callable[[], Lease | None]) -> None:
        trouble, excused_until = "", -math.inf
        while True:
            try:
                self.look(read)
                trouble = ""
            except ApiError as error:
                if error.status == NO_REPLY:
                    excused_until = self._clock() + _SERVER_STARTS_WITHIN
                is_refused = error.status in (401, 403) and self._clock() >= excused_until
                if is_refused and self._looked is None:
                    raise SetupError(f"cannot read {self._name}: {error}") from None
                if not trouble:
                    log.warning("cannot read %s: %s", self._name, error)
                trouble = str(error)
            gevent.sleep(_INTERVAL)

    def _is_us(self, holder: str) -> bool:
        # kube-scheduler calls itself HOSTNAME_UUID.
        return self._identity in (holder, holder.rpartition("_")[0])


def _renews(lease: Lease, earlier: Lease | None) -> bool:
    # The API server writes all times in one form, so they compare as text.
    return bool(earlier and earlier.holder == lease.holder and earlier.renewed < lease.renewed)


def _age(lease: Lease) -> float:
    """Until it is renewed there is only its timestamp, from this host's clock if it is ours."""
    try:
        age = time.time() - datetime.fromisoformat(lease.renewed).timestamp()
    except ValueError:
        return math.inf
    return abs(age)
