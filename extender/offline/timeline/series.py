"""An amount over time, in bounded memory: when there are too many points, close ones merge."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

MAX_POINTS = 10_000


class Point(NamedTuple):
    """It holds until the next."""

    at: float
    size: int
    used: int
    reserved: int
    peak: int
    """The most that was used."""
    is_mean: bool = False


class Series:
    def __init__(self) -> None:
        self.points: list[Point] = []

    def add(self, at: float, size: int, used: int, reserved: int = 0) -> None:
        points, point = self.points, Point(at, size, used, reserved, used)
        if points and points[-1].at == at:
            points.pop()
        if not points or points[-1][1:] != point[1:]:
            points.append(point)
        if len(points) > MAX_POINTS:
            self._thin()

    def _thin(self) -> None:
        """To half at most. A point that lasts long stays as it is, and so does the last."""
        points = self.points
        longest = 4 * (points[-1].at - points[0].at) / (MAX_POINTS - 4)
        self.points, first = [], 0
        for index in range(1, len(points) - 1):
            if points[index + 1].at - points[first].at > longest:
                self.points.append(_merged(points[first : index + 1]))
                first = index
        self.points += _merged(points[first:]), points[-1]


def _merged(points: Sequence[Point]) -> Point:
    """All but the last, which marks their end."""
    if len(points) == 2:
        return points[0]
    whole = points[-1].at - points[0].at
    parts = [(each, (after.at - each.at) / whole) for each, after in pairwise(points)]
    return Point(
        points[0].at,
        round(sum(each.size * part for each, part in parts)),
        round(sum(each.used * part for each, part in parts)),
        round(sum(each.reserved * part for each, part in parts)),
        max(each.peak for each, _ in parts),
        is_mean=True,
    )
