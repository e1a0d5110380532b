"""A GangQueue's status, to JSON and back. Nothing is lost on the way, so a restart writes none."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from msgspec import Raw, field

from extender.core.api.records import Amounts, Finding, PastUse, QueueStatus
from extender.objects.decoding import Decoder, Int32, Measure, Schema, timestamp
from extender.objects.errors import Unreadable
from extender.objects.quantities import Quantities, read_quantities
from extender.quantities import divide_up

Json: TypeAlias = dict[str, Any]

VALID, OVERCOMMITTED = "Valid", "Overcommitted"
_LARGEST = 2**63 - 1
_BINARY_UNITS = (("Pi", 50), ("Ti", 40), ("Gi", 30), ("Mi", 20), ("Ki", 10))


class _Condition(Schema):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class _PastUse(Schema):
    average: dict[str, Measure] = {}
    at: Measure = 0.0
    since: Quantities = {}


class _Status(Schema):
    used: Quantities | None = None
    borrowed: Quantities | None = None
    waiting: Int32 = 0
    past_use: _PastUse = field(default_factory=_PastUse)
    conditions: list[_Condition] = []


_decoder = Decoder(_Status)


def read_status(raw: Raw) -> QueueStatus | None:
    """None unless we have written all of it."""
    try:
        status = _decoder.decode(raw, problems=[])
    except Unreadable:
        return None
    conditions, past = {each.type: each for each in status.conditions}, status.past_use
    if not conditions.keys() >= {VALID, OVERCOMMITTED}:
        return None
    return QueueStatus(
        _amounts(status.used or {}),
        _amounts(status.borrowed or {}),
        status.waiting,
        PastUse(tuple(sorted(past.average.items())), past.at, _amounts(past.since)),
        fault=_finding(conditions[VALID], unless="True"),
        overcommitted=_finding(conditions[OVERCOMMITTED], unless="False"),
    )


def status_fields(status: QueueStatus) -> Json:
    """All but the conditions. Null removes a field."""
    past = status.past
    return {
        "used": _quantities(status.used) or None,
        "borrowed": _quantities(status.borrowed) or None,
        "waiting": status.waiting,
        "pastUse": {"average": dict(past.average), "at": past.at, "since": _quantities(past.since)},
    }


def conditions_after(stored: Sequence[Json], status: QueueStatus, now: int) -> list[Json]:
    """Others' conditions stay, and so does the time of one whose status is as it was."""
    by_type = {str(each.get("type")): each for each in stored}
    for kind, holds, finding in (
        (VALID, not status.fault, status.fault or Finding("Accepted", "")),
        (OVERCOMMITTED, status.overcommitted, status.overcommitted or Finding("GuaranteesFit", "")),
    ):
        before, value = by_type.get(kind, {}), "True" if holds else "False"
        since = before.get("lastTransitionTime") if before.get("status") == value else None
        by_type[kind] = {
            "type": kind,
            "status": value,
            "reason": finding.reason,
            "message": finding.message,
            "lastTransitionTime": since or timestamp(now),
        }
    return list(by_type.values())


def _finding(condition: _Condition, unless: str) -> Finding | None:
    return None if condition.status == unless else Finding(condition.reason, condition.message)


def _amounts(quantities: Quantities) -> Amounts:
    """These are sums, which may be above what one object can state."""
    return tuple(
        (name, min(divide_up(nanos, 10**6 if name == "cpu" else 10**9), _LARGEST))
        for name, nanos in sorted(read_quantities(quantities, "", problems=[]).items())
    )


def _quantities(amounts: Amounts) -> dict[str, str]:
    return {name: _quantity(name, amount) for name, amount in amounts}


def _quantity(resource: str, amount: int) -> str:
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-"):
        for unit, power in _BINARY_UNITS:
            if amount and not amount % 2**power:
                return f"{amount >> power}{unit}"
    return str(amount)
