"""Reading a text file as editors, shells and spreadsheets really save it."""

import codecs
import sys
from pathlib import Path

from extender.offline.errors import InputError

STDIN = "-"
MAX_BYTES = 256 * 2**20

# UTF-32 comes first, because its little-endian mark begins like that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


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
    text = _decode(content)
    if text is None or "\0" in text:
        raise InputError(f"{name}: not a text file; save it uncompressed, as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read_bytes(path: str | Path, most: int) -> bytes:
    if str(path) == STDIN:
        return sys.stdin.buffer.read(most)
    with Path(path).open("rb") as file:
        return file.read(most)


def _decode(content: bytes) -> str | None:
    for encoding in _likely_encodings(content):
        try:
            return content.decode(encoding)
        except UnicodeDecodeError:
            continue
    return None


def _likely_encodings(content: bytes) -> tuple[str, ...]:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return (encoding,)
    # Without a mark, UTF-16 shows by the zero byte in a first character that is ASCII.
    if content[1:2] == b"\0":
        return ("utf-16-le",)
    if content[:1] == b"\0":
        return ("utf-16-be",)
    if content.startswith(codecs.BOM_UTF8):
        return ("utf-8-sig",)
    # Programs on Windows still save in its Western code page.
    return ("utf-8", "cp1252")
