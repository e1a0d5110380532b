"""A CSV file as spreadsheets save it. The header shows where the table starts and what parts it."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from extender.offline.errors import InputError
from extender.offline.simulate.numerals import readings
from extender.offline.text import read_text, source_name

MAX_BYTES = 32 * 2**20

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50
_NO_VALUE = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "null", "none"))
_TOTALS = frozenset(("total", "totals", "subtotal", "grand_total", "sum", "summe", "gesamt"))


@dataclass(frozen=True)
class Column:
    """Text, unless it has a largest value."""

    required: bool = False
    least: int = 0
    most: int | None = None
    whole: bool = False


@dataclass(frozen=True)
class Row:
    line: int
    texts: Mapping[str, str]
    numbers: Mapping[str, Decimal]
    """An optional column that is empty or absent has "" or 0."""


class Table:
    def __init__(self, path: str | Path, columns: Mapping[str, Column], max_rows: int) -> None:
        """The first of `columns` names a row."""
        self.source = source_name(path)
        self.notes: list[str] = []
        self._columns = columns
        lines = io.StringIO(read_text(path, MAX_BYTES))
        self._header_line, self._delimiter, self._header = self._find_header(lines)
        self._check_header()
        self._cells = list(itertools.islice(self._read_cells(lines), max_rows + 1))
        if len(self._cells) > max_rows:
            raise InputError(f"{self.source}: more than the limit of {max_rows:,} rows")
        if not self._cells:
            raise InputError(f"{self.source}: there is no row under the header")
        self._marks = self._decimal_marks()

    def __iter__(self) -> Iterator[Row]:
        for line, cells in self._cells:
            texts, numbers = {}, {}
            for name, column in self._columns.items():
                text = cells.get(name, "")
                if column.required and not text:
                    raise self.error(line, f"{name} is empty")
                if not column.required and text.casefold() in _NO_VALUE:
                    text = ""
                if column.most is None:
                    texts[name] = text
                else:
                    numbers[name] = self._number(line, name, text) if text else Decimal(0)
            yield Row(line, texts, numbers)

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.source}, line {line}: {cause}")

    def _find_header(self, lines: Iterator[str]) -> tuple[int, str, list[str]]:
        """The first line that names every required column, whichever delimiter that takes."""
        required = [name for name, column in self._columns.items() if column.required]
        nearest_line, missing = 0, required
        for number, line in enumerate(itertools.islice(lines, _HEADER_WITHIN), 1):
            for delimiter in _DELIMITERS:
                names = [_column_name(cell) for cell in line.split(delimiter)]
                absent = [name for name in required if name not in names]
                if not absent:
                    _, cells = next(self._parse([line], delimiter, number - 1))
                    return number, delimiter, list(map(_column_name, cells))
                if len(absent) < len(missing):
                    nearest_line, missing = number, absent
        if nearest_line:
            raise self.error(nearest_line, f"the header has no column {', '.join(missing)}")
        raise InputError(f"{self.source}: not CSV with a header of {', '.join(required)}")

    def _check_header(self) -> None:
        for name in self._columns:
            if self._header.count(name) > 1:
                raise self.error(self._header_line, f"the header has {name} twice")
        if unknown := [name for name in self._header if name and name not in self._columns]:
            self.notes.append(f"{self.source}: columns not used: {_short(', '.join(unknown))}")

    def _parse(
        self, lines: Iterable[str], delimiter: str, before: int
    ) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        line = before + 1
        try:
            for cells in reader:
                yield line, [cell.strip() for cell in cells]
                line = before + reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"not CSV ({error}); check its quotes") from None

    def _read_cells(self, lines: Iterator[str]) -> Iterator[tuple[int, dict[str, str]]]:
        header, width, label = self._header, len(self._header), next(iter(self._columns))
        for line, cells in self._parse(lines, self._delimiter, self._header_line):
            # Joining files repeats the header.
            if not any(cells) or all(map(str.__eq__, map(_column_name, cells), header)):
                continue
            named = dict(zip(header, cells, strict=False))
            if _column_name(named.get(label, "")) in _TOTALS:
                self.notes.append(f"{self.source}, line {line}: left out as a row of totals")
                continue
            # An unquoted decimal comma shifts the cells, even if what it pushes out is empty.
            if any(cells[width:]) or (len(cells) > width and self._delimiter == ","):
                cause = f"{len(cells)} cells under {width} columns"
                raise self.error(line, f"{cause}; quote a cell that holds {self._delimiter!r}")
            yield line, named

    def _decimal_marks(self) -> set[str]:
        """Those that the file shows in numbers which can be read in one way only."""
        numeric = [name for name, column in self._columns.items() if column.most is not None]
        texts = {cells.get(name, "") for _, cells in self._cells for name in numeric}
        found = (readings(text) for text in texts if not text.isdigit())
        return {mark for each in found if len(each) == 1 for mark in each}

    def _number(self, line: int, name: str, text: str) -> Decimal:
        column, found = self._columns[name], readings(text)
        assert column.most is not None
        if not found:
            raise self.error(line, f"{name} is {_short(text)!r}, which is not a number")
        is_plain = len(set(found.values())) == 1
        value = found.popitem()[1] if is_plain else found[self._mark_for(line, name, text, found)]
        if column.whole and value != value.to_integral_value():
            raise self.error(line, f"{name} is {text}, which is not a whole number")
        if not column.least <= value <= column.most:
            limits = f"{column.least:,} to {column.most:,}"
            raise self.error(line, f"{name} is {text}, outside the limits of {limits}")
        return value

    def _mark_for(self, line: int, name: str, text: str, found: Mapping[str, Decimal]) -> str:
        if not self._marks and self._delimiter == "," and "." in text:
            # This is how programs write CSV, so it is no error; but the user must hear of it.
            self._marks = {"."}
            self.notes.append(f"{self.source}, line {line}: took the point in {text} as decimal")
        if len(self._marks) == 1:
            return next(iter(self._marks))
        small, large = sorted(found.values())
        raise self.error(
            line,
            f"{name} is {text}, which may be a decimal or have a thousands separator; "
            f"write {small}0 or {large}",
        )


def _column_name(cell: str) -> str:
    """`GPUs per worker` is gpus_per_worker, and `Duration (s)` is duration_s."""
    return "_".join(re.findall(r"[^\W_]+", cell.casefold()))


def _short(text: str, most: int = 80) -> str:
    return text if len(text) <= most else f"{text[:most]}..."
