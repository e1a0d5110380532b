"""A namespace's JSON to its record."""

from msgspec import Raw, field

from extender.core.api.records import Namespace
from extender.objects.decoding import Decoder, Schema
from extender.objects.metadata import BareMetadata
from extender.objects.problems import Problems, summary
from extender.objects.sharing import shared_labels, shared_text


class _Namespace(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)


_decoder = Decoder(_Namespace)


def decode_namespace(raw: bytes | Raw) -> Namespace:
    problems: Problems = []
    meta = _decoder.decode(raw, problems).metadata
    _, name, _ = meta.identity("Namespace")
    return Namespace(shared_text(name), shared_labels(meta.labels), summary(problems))
