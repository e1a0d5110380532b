"""Small phrases that every layer's messages share."""

import re
from collections.abc import Mapping, Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def duration(seconds: float) -> str:
    if 0 < seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    for unit, size, below in (("s", 1, 120), ("min", 60, 120), ("h", 3600, 48)):
        if seconds / size < below:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 86400:,.1f} days"


def without_an_end(names: Sequence[str]) -> str:
    """Why a start cannot be estimated."""
    return f"the run time of {some(names, most=3)} is undeclared or outrun"


def amount(resource: str, number: int) -> str:
    """Roughly, for the eye."""
    if resource == "cpu":
        return f"{number / 1000:,.3f}".rstrip("0").rstrip(".")
    if resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-"):
        for power, unit in ((50, "Pi"), (40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")):
            if number >= 2**power:
                return f"{round(number / 2**power, 1):g}{unit}"
    return f"{number:,}"


def amounts(numbers: Mapping[str, int]) -> str:
    return ", ".join(f"{amount(resource, n)} {resource}" for resource, n in numbers.items())


def printable(text: str) -> str:
    """Users' text, with whatever could steer a terminal or break a log's line spelt out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def natural(name: str) -> tuple[str, str]:
    """A sort key that puts train-2 before train-10."""

    def length_first(number: re.Match[str]) -> str:
        digits = number[0].lstrip("0")
        return f"{len(digits):09}{digits}"

    return re.sub(r"[0-9]+", length_first, name), name
