"""The one table printer. A cell can be any text, and must steer neither a terminal nor a pipe."""

from collections.abc import Callable, Iterator, Sequence

from extender.words import printable


def table(
    rows: Sequence[Sequence[str]],
    *,
    gap: int = 3,
    figures: bool = False,
    paint: Callable[[str], str] = str,
) -> Iterator[str]:
    """One line a row, never wrapped.

    With `figures`, every column but the first is aligned right. What `paint` adds to a cell, such
    as a colour, takes no width.
    """
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def padded(column: int, cell: str) -> str:
        padding = " " * (widths[column] - len(cell))
        return padding + paint(cell) if figures and column else paint(cell) + padding

    return ((" " * gap).join(padded(*each) for each in enumerate(row)).rstrip() for row in cells)
