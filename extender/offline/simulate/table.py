"""A CSV file as spreadsheets save it. The header shows where the table starts and what parts it."""

import csv
import io
import re
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from extender.offline.errors import InputError
from extender.offline.simulate import totals
from extender.offline.simulate.numerals import readings
from extender.offline.text import read_text, source_name

MAX_BYTES = 32 * 2**20

DELIMITERS = ",;\t|"
HEADER_WITHIN = 50
_NO_VALUE = frozenset(("", "-", "na", "n/a", "#n/a", "nan", "null", "none"))


@dataclass(frozen=True)
class Column:
    """Text, unless it has a largest value."""

    required: bool = False
    least: int = 0
    most: int | None = None
    whole: bool = False
    words: Container[str] = ()
    """In lower case: values that stand for themselves, even such as NA."""


@dataclass(frozen=True)
class Row:
    line: int
    texts: Mapping[str, str]
    numbers: Mapping[str, Decimal]
    """An optional column that is empty or absent has "" or 0."""
    others: Mapping[str, str]
    """The cells that are not empty under `Table.others`."""


class File(NamedTuple):
    """Read once, since standard input cannot be read again."""

    source: str
    text: str

    @classmethod
    def read(cls, path: str | Path) -> Self:
        return cls(source_name(path), read_text(path, MAX_BYTES))

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.source}, line {line}: {cause}")


class _Line(NamedTuple):
    number: int
    cells: Mapping[str, str]
    beyond: list[str]
    """Cells to the right of the header's last."""


class Table:
    def __init__(self, file: File, columns: Mapping[str, Column], max_rows: int) -> None:
        """The first of `columns` names a row."""
        self.source, self.error = file.source, file.error
        self.notes: list[str] = []
        self.others: dict[str, str] = {}
        """Each column that is not among `columns`, with its header as written."""
        self._columns = columns
        lines = io.StringIO(file.text)
        self._cells = list(islice(self._read_cells(lines), max_rows + 1))
        if len(self._cells) > max_rows:
            raise InputError(f"{self.source}: more than the limit of {max_rows:,} rows")
        self._marks = self._decimal_marks()
        self.rows = self._rows()
        if not self.rows:
            raise InputError(f"{self.source}: there is no row under the header")

    def _note(self, line: int, remark: str) -> None:
        self.notes.append(f"{self.source}, line {line}: {remark}")

    def _find_header(self, lines: Iterator[str]) -> tuple[int, str, list[str]]:
        """The first line that names every required column, whichever delimiter that takes."""
        required = [name for name, column in self._columns.items() if column.required]
        nearest_line, missing = 0, required
        for number, line in enumerate(islice(lines, HEADER_WITHIN), 1):
            for delimiter in DELIMITERS:
                # Each line alone, since a title may leave a quote open.
                start = line[: csv.field_size_limit()]
                cells = next(csv.reader([start], delimiter=delimiter, skipinitialspace=True))
                names = list(map(column_name, cells))
                absent = [name for name in required if name not in names]
                if not absent:
                    return number, delimiter, cells
                if len(absent) < len(missing):
                    nearest_line, missing = number, absent
        if nearest_line:
            raise self.error(nearest_line, f"the header has no column {', '.join(missing)}")
        raise InputError(f"{self.source}: not CSV with a header of {', '.join(required)}")

    def _read_cells(self, lines: Iterator[str]) -> Iterator[_Line]:
        above, self._delimiter, written = self._find_header(lines)
        header = list(map(column_name, written))
        if twice := [name for name in self._columns if header.count(name) > 1]:
            raise self.error(above, f"the header has {twice[0]} twice")
        for name, cell in zip(header, written, strict=True):
            if name and name not in self._columns:
                self.others[name] = cell.strip()
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        line, self._width = above + 1, len(header)
        try:
            for cells in ([cell.strip() for cell in each] for each in reader):
                # Joining files repeats the header.
                if any(cells) and not all(map(str.__eq__, map(column_name, cells), header)):
                    yield _Line(line, dict(zip(header, cells, strict=False)), cells[self._width :])
                line = above + reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"not CSV ({error}); check its quotes") from None

    def _rows(self) -> list[Row]:
        """A name such as Total is not enough to leave a row out: a job may be called that."""
        label = next(iter(self._columns))
        rows: list[Row] = []
        doubtful: set[int] = set()
        for line, cells, beyond in self._cells:
            if column_name(cells.get(label, "")) in totals.NAMES:
                doubtful.add(line)
            try:
                rows.append(self._row(line, cells, beyond))
            except InputError:
                if line not in doubtful:
                    raise
        sums = totals.find({row.line: row.numbers for row in rows}, doubtful)
        kept = {row.line: row for row in rows if row.line not in sums}
        for line in sorted(doubtful):
            fate = "kept, though named like" if line in kept else "left out as"
            self._note(line, f"{fate} a row of totals")
        return list(kept.values())

    def _row(self, line: int, cells: Mapping[str, str], beyond: list[str]) -> Row:
        # An unquoted decimal comma shifts the cells, even if what it pushes out is empty.
        if any(beyond) or (beyond and self._delimiter == ","):
            cause = f"{self._width + len(beyond)} cells under {self._width} columns"
            raise self.error(line, f"{cause}; quote a cell that holds {self._delimiter!r}")
        texts, numbers = {}, {}
        for name, column in self._columns.items():
            text = cells.get(name, "")
            if column.required and not text:
                raise self.error(line, f"{name} is empty")
            if not column.required and text.casefold() in _NO_VALUE:
                text = text if text.casefold() in column.words else ""
            if column.most is None:
                texts[name] = text
            else:
                numbers[name] = self._number(line, name, text) if text else Decimal(0)
        others = {n: cells[n] for n in self.others if cells.get(n, "").casefold() not in _NO_VALUE}
        return Row(line, texts, numbers, others)

    def _decimal_marks(self) -> set[str]:
        """Those that the file shows in numbers which can be read in one way only."""
        numeric = [name for name, column in self._columns.items() if column.most is not None]
        texts = {cells.get(name, "") for _, cells, _ in self._cells for name in numeric}
        found = (readings(text) for text in texts if not text.isdigit())
        return {mark for each in found if len(each) == 1 for mark in each}

    def _number(self, line: int, name: str, text: str) -> Decimal:
        column = self._columns[name]
        assert column.most is not None
        if _is_whole(text) and column.least <= int(text) <= column.most:  # As nearly all are.
            return Decimal(text)
        found = readings(text)
        if not found:
            raise self.error(line, f"{name} is {short(text)!r}, which is not a number")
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
            self._note(line, f"took the point in {text} as decimal")
        if len(self._marks) == 1:
            return next(iter(self._marks))
        small, large = sorted(found.values())
        raise self.error(
            line,
            f"{name} is {text}, which may be a decimal or have a thousands separator; "
            f"write {small}0 or {large}",
        )


def _is_whole(text: str) -> bool:
    return len(text) < 20 and text.isascii() and text.isdigit()


def column_name(cell: str) -> str:
    """`GPUs per worker` is gpus_per_worker, and `Duration (s)` is duration_s."""
    return "_".join(re.findall(r"[^\W_]+", cell.casefold()))


def short(text: str, most: int = 80) -> str:
    return text if len(text) <= most else f"{text[:most]}..."
