"""A JSON Lines file, read a line at a time however it was saved: gzip, a BOM, UTF-16, CRLF."""

import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from typing import NamedTuple, Self

import msgspec

from extender.recording.errors import RecordingError

MAX_LINE = 128 << 20
"""Characters."""

UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)
"""What decoding a line can raise."""

_GZIP_MAGIC = b"\x1f\x8b"


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"

    def error(self, problem: str) -> RecordingError:
        return RecordingError(f"{self}: {problem}")


class Source:
    """The lines that are not blank, stripped. The name "-" is standard input."""

    def __init__(self, name: str) -> None:
        self.name = "standard input" if name == "-" else _readable(name)
        self.number = 0
        """Of the latest line, counting blank ones."""
        self.cut_off = False
        """The compressed stream stopped short, in line `number`."""
        self._latest = ""
        self._closing = ExitStack()
        try:
            file = io.FileIO(sys.stdin.fileno() if name == "-" else name, closefd=name != "-")
        except OSError as error:
            raise RecordingError(f"{self.name}: {error.strerror}") from None
        self._file = self._closing.enter_context(io.BufferedReader(file))
        self.size = os.fstat(file.fileno()).st_size if file.seekable() else 0
        """In bytes as stored; 0 for a pipe."""
        self._lines = self._read()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def __iter__(self) -> Iterator[str]:
        return self._lines

    @property
    def position(self) -> int:
        return self._file.tell() if self.size else 0

    @property
    def place(self) -> Place:
        return Place(self.name, self.number)

    def error(self, problem: str) -> RecordingError:
        return self.place.error(problem)

    def damaged(self, cause: object) -> RecordingError:
        if isinstance(cause, RecursionError):
            cause = "nested too deeply"
        elif isinstance(cause, UnicodeError):
            cause = "not valid text"
        return self.error(f"damaged: {str(cause)[:200]}")

    def forgive(self, error: Exception) -> int:
        """The number of the unreadable line, if it is the last and unfinished. Otherwise raises."""
        damage, number = self.damaged(error), self.number
        if isinstance(error, msgspec.ValidationError | RecursionError):
            raise damage from None
        # An editor adds the line break; a cut number or word is "malformed", not "truncated".
        text = self._latest.strip()
        is_open = "truncated" in str(error) or (text.startswith("{") and not text.endswith("}"))
        unfinished = is_open or not self._latest.endswith("\n")
        if not unfinished or next(self._lines, None) is not None:
            raise damage from None
        return number

    def _read(self) -> Iterator[str]:
        try:
            text = self._closing.enter_context(self._text())
            while line := text.readline(MAX_LINE + 1):
                self.number += 1
                if len(line) > MAX_LINE:
                    raise self.error(f"longer than the limit of {MAX_LINE >> 20} MiB")
                self._latest = line
                if line := line.strip():
                    yield line
        except EOFError:
            self.number += 1
            self.cut_off = True
        except (OSError, zlib.error, UnicodeError) as error:
            self.number += 1
            raise self.error(f"cannot be read: {error}") from None

    def _text(self) -> io.TextIOWrapper:
        compressed = self._file.peek(2).startswith(_GZIP_MAGIC)
        data = gzip.GzipFile(fileobj=self._file) if compressed else self._file
        # Bad bytes are let through, so that the JSON decoder meets them in the right line.
        return io.TextIOWrapper(data, json.detect_encoding(data.peek(4)[:4]), "surrogateescape")


def _readable(name: str) -> str:
    """A file's name need not be valid text, but a report has to be."""
    return os.fsencode(name).decode(errors="replace")
