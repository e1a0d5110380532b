"""The files of one run: FILE, FILE.000002, FILE.000003 and so on.

No existing file is ever written to, and only a file that this run wrote is ever deleted.
"""

import os
import re
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from io import FileIO
from pathlib import Path


class Part:
    """An open file that holds whole lines only."""

    def __init__(self, path: Path, file: FileIO) -> None:
        self.path = path
        self.size = 0
        self._file = file
        self._closed_as: tuple[int, ...] = ()

    @property
    def unlinked(self) -> bool:
        return os.fstat(self._file.fileno()).st_nlink == 0

    def append(self, pieces: Iterable[bytes]) -> None:
        """Write all the pieces or, if that fails, take back what was written."""
        size = self.size
        try:
            for piece in pieces:
                rest = memoryview(piece)
                while rest:
                    rest = rest[self._file.write(rest) :]
                size += len(piece)
        except Exception:
            with suppress(OSError):
                self._file.seek(self.size)
                self._file.truncate()
            raise
        self.size = size

    def close(self) -> None:
        with suppress(OSError), self._file:
            self._closed_as = _identity(os.fstat(self._file.fileno()))

    def delete(self) -> None:
        """Delete the closed file, unless something else has taken its name."""
        with suppress(OSError):
            if _identity(self.path.lstat()) == self._closed_as:
                self.path.unlink()


class Parts:
    def __init__(self, path: Path, keep: int) -> None:
        self.is_stream = path.is_fifo() or path.is_char_device()
        """A pipe or a device has nothing to overwrite, and takes the whole run as one part."""
        self._path = path
        self._keep = keep
        self._number = 0
        self._finished: deque[Part] = deque()

    def create(self) -> Part:
        if self.is_stream:
            # Opening a pipe for writing alone would wait for a reader.
            return Part(self._path, FileIO(self._path, "r+"))
        self._number = max(self._number, self._highest_number())
        while True:
            self._number += 1
            suffix = f".{self._number:06}" if self._number > 1 else ""
            path = self._path.with_name(self._path.name + suffix)
            with suppress(FileExistsError):
                return Part(path, FileIO(path, "x", opener=_open_privately))

    def retire(self, part: Part) -> None:
        """Close a part whose successor has begun, and delete the oldest beyond the limit."""
        part.close()
        self._finished.append(part)
        while len(self._finished) >= self._keep:
            self._finished.popleft().delete()

    def _highest_number(self) -> int:
        numbered = re.compile(re.escape(self._path.name) + r"\.([0-9]{6})(\.gz)?")
        matches = (numbered.fullmatch(path.name) for path in self._path.parent.iterdir())
        return max((int(match[1]) for match in matches if match), default=0)


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _identity(status: os.stat_result) -> tuple[int, ...]:
    # An inode's number alone is reused as soon as its file is deleted.
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
