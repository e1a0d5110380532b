"""Values as Slurm prints them. A ValueError's text completes "this value, which ..."."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

from extender.offline.simulate.trace import MAX_DURATION, MAX_TIME

_NO_TIME = frozenset(("", "unknown", "none", "n/a"))
_NO_SPAN = _NO_TIME | {"unlimited", "infinite", "partition_limit", "invalid"}
_SPAN = re.compile(r"(?:(?:(\d{1,9})-)?(\d{1,9}):)?(\d{1,9}):([0-5]\d)(?:\.\d+)?", re.ASCII)
_AMOUNT = re.compile(r"(\d{1,20}(?:\.\d{1,9})?)([kmgtp]?)", re.ASCII)
_GPU = "gres/gpu"


class Tres(NamedTuple):
    """Trackable resources, of a whole job."""

    nodes: int
    gpus: int
    cpus: Decimal
    memory: Decimal
    """In bytes."""
    models: tuple[str, ...]


def moment(text: str) -> float | None:
    """A time without a zone is taken as UTC: only the differences matter."""
    if text.casefold() in _NO_TIME:
        return None
    try:
        if text.isdigit():
            seconds = float(text)
        else:
            time = datetime.fromisoformat(text)
            seconds = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    except ValueError:
        advice = "run sacct with SLURM_TIME_FORMAT=standard"
        raise ValueError(f"is not a time such as 2026-12-14T08:30:00; {advice}") from None
    if not 0 <= seconds <= MAX_TIME:
        raise ValueError("is not between the years 1970 and 2286")
    return seconds


def span(text: str) -> int | None:
    """Seconds, from [[D-]HH:]MM:SS."""
    if text.casefold() in _NO_SPAN:
        return None
    if not (found := _SPAN.fullmatch(text)):
        raise ValueError("is not a length of time such as 1-12:00:00 or 30:00")
    days, hours, minutes, seconds = (int(each or 0) for each in found.groups())
    return _within_limit(((days * 24 + hours) * 60 + minutes) * 60 + seconds)


def raw_seconds(text: str) -> int | None:
    return None if text.casefold() in _NO_SPAN else _within_limit(whole(text))


def raw_minutes(text: str) -> int | None:
    return None if text.casefold() in _NO_SPAN else _within_limit(60 * whole(text))


def whole(text: str) -> int:
    """Slurm prints 2048 as 2K."""
    number = _amount(text or "0")
    if number != int(number):
        raise ValueError("is not a whole number")
    return int(number)


def tres(text: str) -> Tres | None:
    """`gres/gpu` counts every GPU, also those that a `gres/gpu:TYPE` beside it counts."""
    if not text:
        return None
    pairs = (each.partition("=") for each in text.casefold().split(","))
    found = {name.strip(): value.strip() for name, _, value in pairs}
    try:
        if not all(found.values()):
            raise ValueError
        typed = {
            name.removeprefix(f"{_GPU}:"): whole(value)
            for name, value in found.items()
            if name.startswith(f"{_GPU}:")
        }
        return Tres(
            whole(found.get("node", "0")),
            whole(found[_GPU]) if _GPU in found else sum(typed.values()),
            _amount(found.get("cpu", "0")),
            _amount(found.get("mem", "0"), default_unit="m"),
            tuple(name for name, number in typed.items() if number),
        )
    except ValueError:
        raise ValueError("is not a list such as cpu=8,gres/gpu=2,mem=64G,node=1") from None


def _amount(text: str, default_unit: str = "") -> Decimal:
    if not (found := _AMOUNT.fullmatch(text.casefold())):
        raise ValueError("is not a number")
    unit = found[2] or default_unit
    return Decimal(found[1]) * (1 << 10 * " kmgtp".index(unit or " "))


def _within_limit(seconds: int) -> int:
    if seconds > MAX_DURATION:
        raise ValueError(f"is longer than the limit of {MAX_DURATION:,} seconds")
    return seconds
