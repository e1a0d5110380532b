"""The events of a watch, and the list that a server can send as one."""

from collections.abc import Generator, Iterable

import msgspec
from msgspec import Raw

from extender.kube.client import Client
from extender.kube.errors import NO_REPLY, ApiError
from extender.kube.nesting import any_depth

LIST_SECONDS = 900
LIST_SILENCE_SECONDS = 15


class Event(msgspec.Struct, gc=False):
    type: str
    object: Raw


class _Metadata(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    annotations: dict[str, str] | None = None


class _Object(msgspec.Struct):
    metadata: _Metadata


_decode_event = any_depth(Event)
_decode_object = any_depth(_Object)


def events(body: Iterable[bytes]) -> Generator[Event, None, None]:
    """Each event as soon as its line is whole. An ERROR event is raised."""
    for line in _lines(body):
        try:
            event = _decode_event(line)
        except ValueError as error:
            raise ApiError(NO_REPLY, "Garbled", f"the watch sent no event: {error}") from error
        if event.type == "ERROR":
            raise ApiError.from_status(bytes(event.object))
        yield event


def version_of(event: Event) -> str:
    """Where a watch resumes after this event, or "" if it does not say."""
    return _metadata(event).resource_version


class StreamedList:
    """The JSON of each object as it arrives. After the last, `version` is the list's.

    The stream could go on as the watch, but it is closed: a big list needs a long
    `timeoutSeconds`, and noticing a stalled watch needs a short one.
    """

    def __init__(self, client: Client, path: str) -> None:
        self.version = ""
        self._client = client
        self._path = path

    def __iter__(self) -> Generator[Raw, None, None]:
        query = {
            "watch": "true",
            "sendInitialEvents": "true",
            "resourceVersionMatch": "NotOlderThan",
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(LIST_SECONDS),
        }
        with self._client.stream(self._path, query, LIST_SILENCE_SECONDS) as body:
            for event in events(body):
                if event.type == "ADDED":
                    yield event.object
                elif event.type != "BOOKMARK":
                    break
                elif "k8s.io/initial-events-end" in (_metadata(event).annotations or ()):
                    self.version = version_of(event)
                    return
        raise ApiError(501, "NotImplemented", "the stream did not mark the end of the list")


def _metadata(event: Event) -> _Metadata:
    try:
        return _decode_object(event.object).metadata
    except ValueError:
        return _Metadata()


def _lines(body: Iterable[bytes]) -> Generator[bytes, None, None]:
    begun: list[bytes] = []
    for piece in body:
        start = 0
        # `find` is memchr; `split` would look at each byte, and cost as much as the decoding.
        while end := piece.find(b"\n", start) + 1:
            line = b"".join((*begun, piece[start:end]))
            begun.clear()
            start = end
            if not line.isspace():
                yield line
        if start < len(piece):
            begun.append(piece[start:])
    # A last line without its newline is an event only if it is whole.
    if rest := b"".join(begun).strip():
        try:
            _decode_event(rest)
        except ValueError as error:
            raise ApiError(NO_REPLY, "Disconnected", "the watch ended within an event") from error
        yield rest
