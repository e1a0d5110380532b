"""Label selectors, as node affinity, tolerations and disruption budgets use them."""

import re
from collections.abc import Iterable

from extender.core.api.records import Labels, Requirement

_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


def selects(selector: Iterable[Requirement], labels: Labels) -> bool:
    return all(satisfies(each, labels.get(each.key)) for each in selector)


def satisfies(requirement: Requirement, value: str | None) -> bool:
    """Whether a label's value, None if it is absent, meets the requirement."""
    match requirement.operator:
        case "In":
            return value in requirement.values
        case "NotIn":
            return value not in requirement.values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case comparison:
            return len(requirement.values) == 1 and compare(
                value or "", comparison, requirement.values[0]
            )


def compare(left: str, operator: str, right: str) -> bool:
    """Gt or Lt. Neither holds for what is no integer."""
    if not (_INTEGER.fullmatch(left) and _INTEGER.fullmatch(right)):
        return False
    return int(left) > int(right) if operator == "Gt" else int(left) < int(right)
