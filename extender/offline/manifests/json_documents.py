"""JSON documents, one after another, as `kubectl get -o json >> FILE` leaves them."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from extender.offline.errors import InputError
from extender.offline.manifests.limits import MAX_DEPTH, TOO_DEEP

_CONTENT = re.compile(r"[^\s\ufeff]")


class NotJson(InputError):
    """The text may still be YAML."""


def json_documents(text: str, source: str) -> Iterator[tuple[int, Any]]:
    """Each document, after the line on which it starts."""
    decoder = json.JSONDecoder(parse_float=decimal_number, parse_constant=str)
    line, start, end = 1, 0, 0
    while content := _CONTENT.search(text, end):
        line += text.count("\n", start, content.start())
        start = content.start()
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
            raise NotJson(f"{source}, line {error.lineno}: not valid JSON: {cause}") from None
        except ValueError:
            raise InputError(f"{source}, line {line}: a number has too many digits") from None
        except RecursionError:
            raise InputError(f"{source}, line {line}: {TOO_DEEP}") from None
        if _is_too_deep(document):
            raise InputError(f"{source}, line {line}: {TOO_DEEP}")
        yield line, document


def decimal_number(text: str) -> int | float | str:
    """As in kubectl, 3.0 is 3. Infinity stays text: as a float it would be written back as null."""
    number = float(text)
    if not math.isfinite(number):
        return text
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _is_too_deep(document: Any) -> bool:
    level: list[Any] = [[document]]
    for _ in range(MAX_DEPTH + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
