"""A list, page by page. This is the only layer that pages."""

import re
import time
from collections.abc import Callable, Generator, Iterable

import msgspec
from msgspec import Raw

from extender.backoff import Doubling
from extender.kube.client import Client, Query, Stream
from extender.kube.errors import NO_REPLY, ApiError
from extender.kube.nesting import any_depth

SILENCE_SECONDS = 70
"""The API server gives up on a request after 60 s, and its error says more than ours."""
PAGE_RETRIES = 3
PAGE_BACKOFF = Doubling(1, 4)
BATCH_BYTES = 64 * 1024

_ITEMS = re.compile(rb'"items"\s*:\s*\[')
_BETWEEN_ITEMS = re.compile(rb'\}\s*,(?=\s*\{\s*"(?:metadata|apiVersion|kind)")')


class _ListMeta(msgspec.Struct):
    version: str = msgspec.field(default="", name="resourceVersion")
    token: str | None = msgspec.field(default=None, name="continue")


class _Page(msgspec.Struct):
    metadata: _ListMeta
    items: list[Raw] | None


class _Batch(msgspec.Struct):
    items: list[Raw]


_decode_page = any_depth(_Page)
_decode_batch = any_depth(_Batch)


class PagedList:
    """The JSON of each object as it arrives. After the last, `version` is the list's."""

    def __init__(
        self,
        client: Client,
        path: str,
        page_size: int,
        selector: str = "",
        sleep: Callable[[float], object] = time.sleep,
    ) -> None:
        self.version = ""
        self._client = client
        self._path = path
        self._sleep = sleep
        # No resourceVersion: at 0 the API server ignores `limit` and sends everything at once.
        self._query: Query = {"limit": page_size} | (
            {"labelSelector": selector} if selector else {}
        )

    def __iter__(self) -> Generator[Raw, None, None]:
        token = None
        while True:
            with self._open(token) as body:
                metadata = yield from _split(body)
            self.version, token = metadata.version, metadata.token
            if not token:
                return

    def _open(self, token: str | None) -> Stream:
        query = {**self._query, "continue": token} if token else self._query
        for attempt in range(PAGE_RETRIES):
            try:
                return self._client.stream(self._path, query, SILENCE_SECONDS)
            except ApiError as error:
                # Giving up midway wastes the pages read so far, and loads a busy server further.
                if not (error.transient and (token or error.status == 429)):
                    raise
                self._sleep(error.retry_after or PAGE_BACKOFF.delay(attempt))
        return self._client.stream(self._path, query, SILENCE_SECONDS)


def _split(body: Iterable[bytes]) -> Generator[Raw, None, _ListMeta]:
    """Yield a page's items a batch at a time, and return its metadata.

    Parsing megabytes in one step would hold up filter calls. So the text is cut where one item
    seems to end, and closed with `]}`. That parses only if the guess was right; a wrong one costs
    time and nothing else.
    """
    text = bytearray()
    search_from = BATCH_BYTES
    for piece in body:
        text += piece
        while (cut := _BETWEEN_ITEMS.search(text, search_from)) and (start := _ITEMS.search(text)):
            try:
                batch = _decode_batch(text[: cut.start()] + b"}]}")
            except ValueError:
                search_from = cut.end() + BATCH_BYTES
                continue
            del text[start.end() : cut.end()]
            search_from = start.end() + BATCH_BYTES
            yield from batch.items
        search_from = max(search_from, len(text) - 256)
    try:
        page = _decode_page(text)
    except ValueError as error:
        raise ApiError(NO_REPLY, "Garbled", f"the reply is no whole list: {error}") from error
    yield from page.items or ()
    return page.metadata
