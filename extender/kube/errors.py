"""What can go wrong between the extender and the API server."""

import re
from typing import Self

import msgspec

NO_REPLY = 0
"""The status of a call that got no reply, or none that could be read."""

_DENIAL = re.compile(r"denied (the )?request")
_OVERTAKEN = {
    ("metadata.uid", "FieldValueInvalid"),
    # Newer servers take no nomination for a bound pod.
    ("status.nominatedNodeName", "FieldValueForbidden"),
}


class SetupError(Exception):
    """A fault that only the operator can mend. The text is one line that says what to do."""


class Cause(msgspec.Struct):
    reason: str = ""
    message: str = ""
    field: str = ""


class _Details(msgspec.Struct, rename="camel"):
    causes: list[Cause] | None = None
    retry_after_seconds: float = 0


class _Status(msgspec.Struct):
    code: int = 0
    reason: str = ""
    message: str = ""
    details: _Details | None = None


class ApiError(Exception):
    """A call that failed. `retry_after` is the wait that the server asked for, or 0."""

    def __init__(self, status: int, reason: str, message: str, retry_after: float = 0) -> None:
        super().__init__(status, reason, message, retry_after)
        self.status = status
        self.reason = reason
        self.message = one_line(message)
        self.retry_after = retry_after
        self.causes: list[Cause] = []

    def __str__(self) -> str:
        if self.status == NO_REPLY:
            return self.message
        return f"{self.status} {self.reason}".rstrip() + f": {self.message}"

    @property
    def transient(self) -> bool:
        """The same call may well succeed in a moment."""
        if self.reason == "DisruptionBudget":
            return False
        return self.status in (NO_REPLY, 408, 429) or self.status >= 500

    @property
    def overtaken(self) -> bool:
        """The write's object is gone, replaced or bound by now, and the watch will say so.

        The status cannot tell: a policy's denial is a 422 too, and a webhook's any that it likes.
        """
        if _DENIAL.search(self.message):
            return False
        if self.status == 409:
            return self.reason == "Replaced" or "UID in" in self.message
        if self.status == 422:
            return any((cause.field, cause.reason) in _OVERTAKEN for cause in self.causes)
        return self.status == 404

    @property
    def outdated(self) -> bool:
        """The write was meant for a resourceVersion that its object no longer has."""
        return self.status == 409 and not _DENIAL.search(self.message)

    @classmethod
    def from_status(cls, body: bytes, status: int = 0, retry_after: float = 0) -> Self:
        """From a Status object, or from whatever a proxy sent in its place."""
        try:
            told = msgspec.json.decode(body, type=_Status)
        except (ValueError, RecursionError):
            told = _Status()
        reason, message = told.reason, told.message or body[:200].decode(errors="replace")
        details = told.details or _Details()
        for cause in details.causes or ():
            # Only the cause tells a budget's 429 from that of a busy server.
            if cause.reason == "DisruptionBudget":
                reason, message = cause.reason, f"{message} {cause.message}"
        wait = retry_after or details.retry_after_seconds
        error = cls(status or told.code or 500, reason, message or "no reason given", wait)
        error.causes = details.causes or []
        return error


def one_line(text: object) -> str:
    return " ".join(str(text).split())
