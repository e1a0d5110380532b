"""Node names that keep the JSON that they came in.

Encoding 5,000 names again would be most of what recording adds to a filter call.
"""

from collections.abc import Sequence

from msgspec.json import decode, encode


class SpeltNames(list[str]):
    """Never changed. `text` is a JSON array on one line."""

    def __init__(self, text: bytes) -> None:
        super().__init__(decode(text, type=list[str]))
        self.text = encode(self) if b"\n" in text or b"\r" in text else text


def spell(names: Sequence[str]) -> bytes:
    return names.text if isinstance(names, SpeltNames) else encode(names)
