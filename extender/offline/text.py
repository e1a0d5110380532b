"""Reading a text file as editors, shells and spreadsheets really save it."""

import json
import sys
from pathlib import Path

from extender.offline.errors import InputError

STDIN = "-"
MAX_BYTES = 256 * 2**20


def source_name(path: str | Path) -> str:
    """What to call the file in a message."""
    return "standard input" if str(path) == STDIN else str(path)


def read_text(path: str | Path, max_bytes: int = MAX_BYTES) -> str:
    """The text of a file, or of standard input for "-", with "\\n" for every line ending."""
    name = source_name(path)
    try:
        content = _read_bytes(path, max_bytes + 1)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None
    if len(content) > max_bytes:
        raise InputError(f"{name}: larger than the limit of {max_bytes / 2**20:g} MiB")
    # What matters in these files is ASCII, so a stray byte in a comment is no reason to stop.
    text = content.decode(json.detect_encoding(content), errors="replace")
    if "\0" in text:
        raise InputError(f"{name}: not a text file; save it uncompressed, as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read_bytes(path: str | Path, most: int) -> bytes:
    if str(path) == STDIN:
        return sys.stdin.buffer.read(most)
    with Path(path).open("rb") as file:
        return file.read(most)
