"""JSON output with one list that may be longer than memory."""

import shutil
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO

from msgspec.json import encode


class JsonList:
    """Holds its items back, so that input which proves unusable leaves no half of a document."""

    def __init__(self) -> None:
        self._spool = SpooledTemporaryFile(8 << 20)  # noqa: SIM115

    def add(self, item: object) -> None:
        self._spool.write((b",\n" if self._spool.tell() else b"\n") + encode(item))

    def dump(self, out: BinaryIO, head: dict[str, Any], name: str) -> None:
        """Write `head`, with the list as its last field."""
        out.write(encode(head | {name: []}).removesuffix(b"]}"))
        self._spool.seek(0)
        shutil.copyfileobj(self._spool, out)
        out.write(b"]}\n")

    def close(self) -> None:
        self._spool.close()
