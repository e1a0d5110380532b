"""A minimum that the pods state themselves, in dialects that have no PodGroup."""

import re

from extender.core.api.records import Labels
from extender.objects.problems import Problems, shown

_POSITIVE = re.compile(r"\+?0{0,9}[1-9][0-9]{0,17}")
_WHOLE = re.compile(r"[+-]?[0-9]{1,64}")


def whole_number(text: str) -> int | None:
    """Python's own `int` takes more than Go does: spaces, underscores and other scripts' digits."""
    return int(text) if _WHOLE.fullmatch(text) else None


def stated_minimum(marks: Labels, key: str, what: str, problems: Problems) -> int:
    """The number under `key`, or 0 and a problem. `what` is "label" or "annotation"."""
    text = marks.get(key)
    if text is None:
        problems.append(f"{what} {key} is missing; it must be a positive number")
    elif _POSITIVE.fullmatch(text):
        return int(text)
    else:
        problems.append(f"{what} {key} {shown(text)} is not a positive number")
    return 0
