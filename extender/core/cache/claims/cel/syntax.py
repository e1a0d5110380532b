"""The library's own parse of an expression.

It shows the tree only as saved bytes: a `cel.expr.ParsedExpr` in protobuf's wire format. The
numbers are those of the fields in CEL's `syntax.proto`.
"""

CONSTANT, IDENTIFIER, SELECT, CALL, LIST, COMPREHENSION = 3, 4, 5, 6, 7, 9
"""The kinds of `Expr`."""
BOOL, INT, STRING = 2, 3, 6
"""The kinds of `Constant`."""

_VARINT, _SIZED = 0, 2


class Message:
    def __init__(self, data: memoryview) -> None:
        self._fields: dict[int, list[memoryview]] = {}
        end = 0
        while end < len(data):
            tag, start = _varint(data, end)
            size, end = _varint(data, start)
            if tag & 7 == _SIZED:
                start, end = end, end + size
            elif tag & 7 != _VARINT:
                raise ValueError("a floating-point number")
            self._fields.setdefault(tag >> 3, []).append(data[start:end])

    def __contains__(self, number: int) -> bool:
        return number in self._fields

    def __getitem__(self, number: int) -> "Message":
        [field] = self.each(number)
        return field

    def each(self, number: int) -> list["Message"]:
        return [Message(field) for field in self._fields.get(number, ())]

    def text(self, number: int) -> str:
        [field] = self._fields.get(number, [])
        return str(field, "utf-8")

    def overwrite(self, number: int, text: str) -> None:
        """Changes the saved bytes in place, so the text must be as long as the old one."""
        self._fields[number][0][:] = text.encode()


def root_of(saved: bytearray) -> Message:
    """The `Expr` in the `ParsedExpr` in an `Any`."""
    return Message(memoryview(saved))[2][2]


def _varint(data: memoryview, start: int) -> tuple[int, int]:
    """Its value and its end."""
    value = 0
    for index, byte in enumerate(data[start:]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, start + index + 1
    raise ValueError("cut short")
