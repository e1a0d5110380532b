"""Lines for a terminal or a pipe. A name can be any text, and must steer neither."""

import json
from collections.abc import Iterator, Mapping, Sequence

import click

from extender.words import printable


def table(rows: Sequence[Sequence[str]], colours: Mapping[str, str] | None = None) -> Iterator[str]:
    """One line a row, never wrapped. `colours` is by a cell's text; click drops them in a pipe."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int) -> str:
        colour = (colours or {}).get(cell)
        return (click.style(cell, fg=colour) if colour else cell) + " " * (width - len(cell))

    return ("   ".join(map(padded, row, widths)).rstrip() for row in cells)


def echo_json(report: object) -> None:
    click.echo(json.dumps(report, indent=2))
