"""A page is split as it arrives, and must give what parsing it whole would."""

import json
import threading
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from extender.kube import paging
from extender.kube.errors import ApiError
from extender.kube.paging import PagedList
from tests.kube.scripted import failure, item, page, stream

LOOKALIKES = st.sampled_from(["metadata", "kind", "items", '},{"kind":', '"items":[', "]}", "é"])
OBJECTS = st.recursive(
    st.dictionaries(LOOKALIKES, LOOKALIKES, max_size=2),
    lambda inner: st.dictionaries(LOOKALIKES, inner | st.lists(inner, max_size=3), max_size=3),
    max_leaves=6,
)
STYLES = st.sampled_from([{}, {"separators": (",", ":")}, {"indent": 2}, {"sort_keys": True}])


@given(st.lists(OBJECTS, max_size=12), STYLES, st.integers(1, 200), st.integers(1, 100))
def test_split_page_has_the_items_of_the_whole(items, style, piece, batch):
    whole = {"metadata": {"resourceVersion": "5", "continue": "next"}, "items": items}
    text = json.dumps(whole, **style).encode()
    splitting = paging._split(text[at : at + piece] for at in range(0, len(text), piece))
    found = []
    with patch.object(paging, "BATCH_BYTES", batch), pytest.raises(StopIteration) as end:
        while True:
            found.append(json.loads(bytes(next(splitting))))
    assert found == json.loads(text)["items"]
    assert (end.value.value.version, end.value.value.token) == ("5", "next")


def test_items_come_out_before_their_page_has_all_arrived(server, client):
    [text] = page(*[item(f"pod-{index}", ballast="x" * 7000) for index in range(100)]).chunks
    first_seen, in_time = threading.Event(), []
    half = len(text) // 2
    server.says(stream(text[:half], lambda: in_time.append(first_seen.wait(5)), text[half:]))
    count = 0
    for _ in PagedList(client, "/api/v1/pods", 100):
        first_seen.set()
        count += 1
    assert (count, in_time) == (100, [True])


def test_page_that_keeps_failing_ends_the_list(server, client):
    sleeps = []
    server.says(page("a", token="1"), *[failure(503)] * 4)
    with pytest.raises(ApiError, match="503"):
        list(PagedList(client, "/api/v1/pods", 1, sleep=sleeps.append))
    assert sleeps == [1, 2, 4]
