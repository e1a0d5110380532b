"""Label selectors, as node affinity, tolerations and disruption budgets use them."""

import re
from collections.abc import Collection, Hashable, Iterable
from typing import Generic, TypeVar

from extender.core.api.records import Labels, Requirement

T = TypeVar("T", bound=Hashable)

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


def needed_label(selector: Iterable[Requirement] | None) -> Requirement | None:
    """A requirement that rules out most pods with one lookup: `In`, or else `Exists`."""
    needs = (each for each in selector or () if each.operator in ("In", "Exists"))
    return min(needs, key=lambda each: each.operator != "In", default=None)


class ByLabel(Generic[T]):
    """Things that have a selector, each filed under a label that its pods must have."""

    def __init__(self) -> None:
        self._filed: dict[str | None, dict[str | None, set[T]]] = {}
        """By key and value. None stands for any."""

    def __bool__(self) -> bool:
        return bool(self._filed)

    def add(self, selector: Iterable[Requirement] | None, item: T) -> None:
        for key, value in _places(selector):
            self._filed.setdefault(key, {}).setdefault(value, set()).add(item)

    def remove(self, selector: Iterable[Requirement] | None, item: T) -> None:
        for key, value in _places(selector):
            by_value = self._filed[key]
            by_value[value].remove(item)
            if not by_value[value]:
                del by_value[value]
            if not by_value:
                del self._filed[key]

    def near(self, labels: Collection[Labels]) -> set[T]:
        """All that select a pod with one of these sets of labels, and perhaps some more."""
        found: set[T] = set()
        for key, by_value in self._filed.items():
            values = {each[key] for each in labels if key in each} if key else ()
            for value in (None, *values) if values or not key else ():
                found.update(by_value.get(value, ()))
        return found


def _places(selector: Iterable[Requirement] | None) -> set[tuple[str | None, str | None]]:
    need = needed_label(selector)
    if need is None or need.operator == "Exists":
        return {(need.key if need else None, None)}
    return {(need.key, value) for value in need.values}
