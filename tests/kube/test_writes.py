"""Writes under faults. What the API server makes of them is in e2e/test_paging.py."""

import pytest

from extender.core.api.records import Dialect, GroupStatus, Ref
from extender.kube.errors import ApiError
from extender.kube.writes import Writes
from tests.kube.scripted import failure, ok

POD = Ref("ml", "train-0", "uid-0")


def test_binding_whose_reply_was_lost_succeeds(server, client):
    conflict = failure(409, "Conflict", 'pod train-0 is already assigned to node "node-1"')
    server.says(ok(then="drop"), conflict)
    with pytest.raises(ApiError) as caught:
        Writes(client).bind(POD, "node-1")
    assert caught.value.transient
    Writes(client).bind(POD, "node-1")
    assert [request.body["metadata"]["uid"] for request in server.requests] == ["uid-0"] * 2


def test_event_whose_reply_was_lost_is_not_made_twice(server, client):
    server.says(ok(), ok(then="drop"), failure(409, "AlreadyExists"))
    client.call("GET", "/version")
    Writes(client).event(POD, "Waiting", "3 of 8 members fit", False)
    _, first, second = server.requests
    assert first.body["metadata"]["name"] == second.body["metadata"]["name"]


def test_each_wake_is_a_change_even_if_the_clock_stands_still(server, client, monkeypatch):
    monkeypatch.setattr("time.time_ns", lambda: 5)
    server.says(ok(), ok())
    writes = Writes(client)
    writes.wake(POD, None)
    writes.wake(POD, None)
    assert server.requests[0].body != server.requests[1].body


@pytest.mark.parametrize(
    ("reply", "transient"),
    [
        (failure(429, "TooManyRequests", "Too many requests, please try again later."), True),
        (failure(409, "Conflict", "the object has been modified"), False),
    ],
)
def test_eviction_that_did_not_happen_is_an_error(server, client, reply, transient):
    server.says(reply)
    with pytest.raises(ApiError) as caught:
        Writes(client).evict(POD)
    assert caught.value.transient == transient


def test_status_is_written_field_by_field_and_whole_only_where_there_is_none(server, client):
    server.says(failure(422, "Invalid"), ok())
    group = Ref("ml", "train", "uid", Dialect.PLUGINS)
    Writes(client).status(group, GroupStatus("Running", running=2))
    by_field, whole = (request.body for request in server.requests)
    assert {"op": "add", "path": "/status/running", "value": 2} in by_field
    assert "/status" not in [step["path"] for step in by_field]
    assert {"op": "test", "path": "/status", "value": None} in whole
    assert by_field[0] == whole[0] == {"op": "test", "path": "/metadata/uid", "value": "uid"}
