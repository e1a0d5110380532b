"""Telling a spreadsheet's row of totals by its arithmetic."""

import math
from collections import defaultdict
from collections.abc import Mapping, Set
from decimal import Decimal

NAMES = frozenset(("total", "totals", "subtotal", "grand_total", "sum", "summe", "gesamt"))
_ROUNDING = 1e-3


def find(rows: Mapping[int, Mapping[str, Decimal]], doubtful: Set[int]) -> set[int]:
    """The doubtful lines that add up all others, those above, or those since the last total."""
    whole, above, section = _Sums(), _Sums(), _Sums()
    for line in rows.keys() - doubtful:
        whole.add(rows[line])
    found = set()
    for line, numbers in rows.items():
        if line in doubtful and any(sums.match(numbers) for sums in (whole, above, section)):
            found.add(line)
            section = _Sums()
        else:
            above.add(numbers)
            section.add(numbers)
    return found


class _Sums:
    def __init__(self) -> None:
        self._rows = 0
        self._sums: dict[str, Decimal] = defaultdict(Decimal)

    def add(self, numbers: Mapping[str, Decimal]) -> None:
        self._rows += 1
        for name, number in numbers.items():
            self._sums[name] += number

    def match(self, numbers: Mapping[str, Decimal]) -> bool:
        """A row that equals one other is only its twin. A column may be left without a sum."""
        pairs = [(number, self._sums[name]) for name, number in numbers.items() if number]
        equal = (math.isclose(*pair, rel_tol=_ROUNDING) for pair in pairs)
        return self._rows > 1 and bool(pairs) and all(equal)
