"""A PriorityClass's JSON to its record."""

from msgspec import Raw, field

from extender.core.api.records import PriorityClass
from extender.objects.decoding import Decoder, Int32, Schema
from extender.objects.metadata import BareMetadata
from extender.objects.problems import Problems, summary


class _PriorityClass(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)
    value: Int32 = 0


_decoder = Decoder(_PriorityClass)


def decode_priority_class(raw: bytes | Raw) -> PriorityClass:
    problems: Problems = []
    written = _decoder.decode(raw, problems)
    _, name, _ = written.metadata.identity("PriorityClass")
    return PriorityClass(name, written.value, summary(problems))
