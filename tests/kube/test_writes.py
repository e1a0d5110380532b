"""Writes under faults. What the API server makes of them is in e2e/test_paging.py."""

import pytest

from extender.core.api.records import Dialect, GroupStatus, QueueStatus, Ref
from extender.kube.errors import ApiError
from extender.kube.writes import Writes
from extender.objects.queues.status import conditions_after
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


def invalid(field, reason):
    return failure(422, "Invalid", details={"causes": [{"field": field, "reason": reason}]})


WEBHOOK = 'admission webhook "site.example" denied the request: no'
STEP_FAILED = failure(
    422, "Invalid", "the server rejected our request due to an error in our request"
)


@pytest.mark.parametrize(
    ("reply", "overtaken"),
    [
        (failure(404, "NotFound"), True),
        (invalid("metadata.uid", "FieldValueInvalid"), True),
        (invalid("status.nominatedNodeName", "FieldValueForbidden"), True),
        (failure(409, "Conflict", "Precondition failed: UID in precondition: uid-0"), True),
        (invalid("metadata.annotations", "FieldValueTooLong"), False),
        (failure(409, "Conflict", "the object has been modified"), False),
        (failure(404, "", WEBHOOK), False),
        (failure(422, "", WEBHOOK), False),
    ],
)
def test_wake_is_overtaken_only_if_the_pod_is_gone_replaced_or_bound(
    server, client, reply, overtaken
):
    server.says(reply)
    with pytest.raises(ApiError) as caught:
        Writes(client).wake(POD, "node-1")
    assert caught.value.overtaken == overtaken


def test_eviction_that_a_webhook_denies_with_404_has_not_happened(server, client):
    server.says(failure(404, "", WEBHOOK))
    with pytest.raises(ApiError, match="denied"):
        Writes(client).evict(POD)


GROUP = Ref("ml", "train", "uid", Dialect.PLUGINS)


def test_denial_of_a_status_is_not_hidden_by_the_attempt_after_it(server, client):
    server.says(failure(422, "", WEBHOOK), STEP_FAILED, failure(422, "", WEBHOOK))
    with pytest.raises(ApiError, match="denied the request"):
        Writes(client).status(GROUP, GroupStatus("Running"))


def test_status_is_written_if_someone_else_begins_it_meanwhile(server, client):
    server.says(STEP_FAILED, STEP_FAILED, ok())
    Writes(client).status(GROUP, GroupStatus("Running"))
    assert server.requests[2].body == server.requests[0].body


def test_webhook_that_denies_a_deallocation_with_409_is_no_mere_conflict(server, client):
    server.says(failure(409, "Conflict", 'admission webhook "site" denied the request'))
    with pytest.raises(ApiError):
        Writes(client).deallocate(Ref("ml", "gpus", "uid"), 7)


def test_claim_whose_version_is_unknown_is_not_deallocated(server, client):
    Writes(client).deallocate(Ref("ml", "gpus", "uid"), 0)
    assert server.requests == []


def test_queues_conditions_cost_a_request_only_when_they_change(server, client):
    conditions = conditions_after([], QueueStatus(), 0)
    for stored, requests in ({"conditions": conditions}, 1), ({"conditions": 7}, 2), (None, 2):
        server.says(ok({"status": stored}), ok())
        Writes(client).queue_status(Ref("", "red", "uid-red"), QueueStatus(waiting=3))
        assert len(server.requests) == requests


def test_mark_that_is_no_longer_ours_is_left_but_a_denial_is_raised(server, client):
    unmet = "the server rejected our request due to an error in our request"
    server.says(failure(422, "Invalid", unmet), failure(422, "Invalid", "denied by policy"))
    Writes(client).delay_scale_up(POD, False)
    with pytest.raises(ApiError):
        Writes(client).delay_scale_up(POD, False)
