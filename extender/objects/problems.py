"""The wording of a record's `problem`: clauses that name the field and the value."""

import json
from collections.abc import Sequence
from typing import TypeAlias

from msgspec import Raw

Problems: TypeAlias = list[str]
"""Readers add to this and go on, so that a record keeps all that can be read."""

# A problem ends up in a pod's condition and in the log, so a huge value must not.
_LONGEST_VALUE = 64
_MOST_CLAUSES = 3


def shown(value: str | bytes | Raw) -> str:
    """A value as short JSON on one line. Bytes are JSON already."""
    if isinstance(value, str):
        text = json.dumps(value, ensure_ascii=False)
    else:
        text = " ".join(bytes(value).decode(errors="replace").split())
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def summary(problems: Sequence[str]) -> str:
    clauses = list(dict.fromkeys(problems))
    if len(clauses) > _MOST_CLAUSES:
        clauses[_MOST_CLAUSES:] = [f"and {len(clauses) - _MOST_CLAUSES} more"]
    return "; ".join(clauses)
