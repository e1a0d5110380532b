"""The list/watch contract, one failure at a time."""

import logging
import socket
import threading
from dataclasses import replace

import pytest

from extender.core.api.records import Dialect
from extender.kube import reflector, watching
from extender.kube.errors import SetupError
from extender.kube.resources import BUDGETS, GROUPS, NODES, PODS
from testbed.waiting import wait_until
from tests.kube.mirror import Mirror
from tests.kube.scripted import bookmark, event, failure, item, ok, page, status, stream

NO_STREAMING = stream(event("ERROR", status(500, "InternalError")))
NOT_FOUND = failure(404, "NotFound")
FORBIDDEN = failure(403, "Forbidden", 'User "sam" cannot list resource "things"')
PLUGINS, VOLCANO = GROUPS[Dialect.PLUGINS], GROUPS[Dialect.VOLCANO]


def synced(server, client, *names, resource=PODS):
    """A mirror that has paged these objects, at version 1."""
    mirror = Mirror(client, resource)
    server.says(NO_STREAMING, page(*names))
    mirror.step()
    assert mirror.names == sorted(names)
    return mirror


@pytest.fixture
def mirror(server, client):
    return synced(server, client, "a", "b")


def play(server, mirror, *replies):
    """Step until the script is used up; the waits that were asked for."""
    server.says(*replies)
    waits = []
    while server.script:
        waits.append(mirror.step())
    assert len(server.requests) == len(replies)
    return waits


# Lists


def test_streaming_list_is_used_where_the_server_has_it(server, client):
    mirror = Mirror(client)
    listed = [event("ADDED", item("a")), bookmark("5"), event("ADDED", item("b"))]
    play(server, mirror, stream(*listed, bookmark("7", ends_list=True), then="stall"), stream())
    first, second = server.requests
    assert mirror.names == ["a", "b"]
    assert mirror.reflector.synced
    assert first.query["sendInitialEvents"] == "true"
    assert first.query["resourceVersionMatch"] == "NotOlderThan"
    assert second.query["resourceVersion"] == "7"
    assert "sendInitialEvents" not in second.query


@pytest.mark.parametrize(
    "refusal",
    [
        NO_STREAMING,
        ok({"type": "ERROR", "object": status(500)}),
        failure(422, "Invalid"),
        failure(400, "BadRequest"),
        stream(event("ADDED", item("stale"))),
    ],
    ids=["error event", "without a newline", "422", "400", "no end mark"],
)
def test_refused_streaming_list_is_not_asked_for_again(server, client, refusal):
    mirror = Mirror(client)
    play(server, mirror, refusal, page("a"), failure(410, "Expired"), page("b"))
    assert mirror.names == ["b"]
    assert server.requests[3].query == {"limit": "500"}


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_broken_streaming_list_is_paged_this_once(server, client, fault, monkeypatch):
    monkeypatch.setattr(watching, "LIST_SILENCE_SECONDS", 0.2)
    mirror = Mirror(client)
    play(server, mirror, stream(event("ADDED", item("half")), then=fault), page("a"))
    assert mirror.names == ["a"]
    play(server, mirror, failure(410), stream(bookmark("9", ends_list=True)))
    assert mirror.names == []


def test_list_is_paged_once_and_never_with_a_version(server, client):
    mirror = Mirror(client, page_size=2)
    play(server, mirror, NO_STREAMING, page("a", "b", token="x+/="), page("c"))
    assert mirror.names == ["a", "b", "c"]
    queries = [request.query for request in server.requests[1:]]
    assert queries == [{"limit": "2"}, {"limit": "2", "continue": "x+/="}]


def test_empty_page_with_a_token_is_not_the_end(server, client):
    mirror = Mirror(client)
    play(server, mirror, NO_STREAMING, page("a", token="1"), page(token="2"), page("b"))
    assert mirror.names == ["a", "b"]


def test_expired_continue_token_starts_the_list_over(server, client):
    mirror = Mirror(client)
    play(server, mirror, NO_STREAMING, page("gone", token="1"), failure(410, "Expired"))
    assert not mirror.reflector.synced
    assert mirror.names == []
    play(server, mirror, page("a"))
    assert "continue" not in server.requests[0].query
    assert mirror.names == ["a"]


def test_throttled_page_is_asked_for_again_after_retry_after(server, client):
    mirror = Mirror(client)
    throttled = failure(429, "TooManyRequests", headers={"Retry-After": "7"})
    play(server, mirror, NO_STREAMING, page("a", token="1"), throttled, page("b"))
    assert mirror.sleeps == [7]
    assert server.requests[3].query["continue"] == "1"
    assert mirror.names == ["a", "b"]


@pytest.mark.parametrize(
    "broken",
    [
        stream(b'{"metadata": {"resourceVersion": "2"}, "items": [{"meta', then="cut"),
        stream(b'{"metadata": {"resourceVersion": "2"}, "items": [{"meta'),
        stream(b"<html>Please sign in</html>"),
        ok({"kind": "Status", "metadata": {}}),
    ],
    ids=["cut", "ended early", "no JSON", "no list"],
)
def test_list_that_breaks_midway_replaces_nothing(server, mirror, broken):
    play(server, mirror, failure(410), page("c", token="1"), broken)
    assert mirror.names == ["a", "b"]
    play(server, mirror, page("c"))
    assert mirror.names == ["c"]


def test_long_list_and_burst_of_events_both_pause(server, client):
    names = [f"pod-{index}" for index in range(500)]
    mirror = synced(server, client, *names)
    assert mirror.pauses >= 20
    mirror.pauses = 0
    play(server, mirror, stream(b"".join(event("DELETED", item(name)) for name in names)))
    assert mirror.names == []
    assert mirror.pauses >= 20


# Watches


def test_watch_delivers_changes_and_resumes_from_the_last(server, mirror):
    changes = [
        event("ADDED", item("c", "2")),
        event("MODIFIED", item("a", "3", labels={"new": "yes"})),
        event("DELETED", item("b", "4")),
    ]
    waits = play(server, mirror, stream(*changes), stream(bookmark("5")))
    assert mirror.names == ["a", "c"]
    assert mirror.records["a"].labels == {"new": "yes"}
    assert [request.query["resourceVersion"] for request in server.requests] == ["1", "4"]
    assert waits == [0, 0]


def test_bookmark_only_advances_the_version(server, mirror):
    play(server, mirror, stream(bookmark("40")), stream(bookmark("41")))
    assert server.requests[1].query["resourceVersion"] == "40"
    assert (mirror.names, mirror.replaced) == (["a", "b"], 1)


def test_event_is_delivered_before_the_next_is_sent(server, mirror):
    seen = []
    line = event("ADDED", item("c", "2"))

    def wait():
        seen.append(wait_until(lambda: "c" in mirror.records, 5))

    play(server, mirror, stream(line[:20], line[20:], wait))
    assert seen == [True]


def test_410_in_the_stream_relists_and_finds_deletes(server, mirror):
    expired = stream(event("ERROR", status(410, "Expired")))
    waits = play(server, mirror, expired, page("b", "c", version="9"), stream(bookmark("10")))
    assert mirror.names == ["b", "c"]
    assert server.requests[2].query["resourceVersion"] == "9"
    assert waits == [0, 0, 0]


@pytest.mark.parametrize("end", ["cut", "end"])
def test_watch_cut_within_an_event_resumes_before_it(server, mirror, end):
    broken = stream(event("ADDED", item("c", "2")), event("ADDED", item("d", "3"))[:30], then=end)
    play(server, mirror, broken, stream(event("ADDED", item("d", "3"))))
    assert server.requests[1].query["resourceVersion"] == "2"
    assert mirror.names == ["a", "b", "c", "d"]


def test_line_that_is_no_event_relists_as_a_change_may_be_lost(server, mirror):
    play(server, mirror, stream(b"\xff{garbage\n"), page("a"))
    assert mirror.names == ["a"]


def test_throttled_watch_obeys_retry_after_and_does_not_relist(server, mirror):
    throttled = failure(429, "TooManyRequests", headers={"Retry-After": "7"})
    assert play(server, mirror, throttled, stream(bookmark("2"))) == [7, 0]
    assert server.requests[1].query["resourceVersion"] == "1"


def test_stalled_watch_is_given_up_and_its_silence_counts_as_age(server, mirror, monkeypatch):
    monkeypatch.setattr(reflector, "WATCH_SECONDS", (0, 0))
    monkeypatch.setattr(reflector, "GRACE_SECONDS", 0.5)

    def time_passes():
        wait_until(lambda: "c" in mirror.records, 5)
        mirror.now = 50

    play(server, mirror, stream(event("ADDED", item("c", "2")), time_passes, then="stall"))
    assert mirror.reflector.age() == 50
    assert "did not answer in time" in mirror.reflector.trouble
    play(server, mirror, stream(bookmark("3")))
    assert server.requests[0].query["resourceVersion"] == "2"
    assert (mirror.reflector.age(), mirror.reflector.trouble) == (0, "")


def test_quiet_watch_has_no_age(server, mirror):
    finish = threading.Event()
    server.says(stream(event("ADDED", item("c", "2")), finish.wait))
    watch = threading.Thread(target=mirror.step)
    watch.start()
    wait_until(lambda: "c" in mirror.records, 5)
    mirror.now = 25
    age = mirror.reflector.age()
    finish.set()
    watch.join()
    assert age == 0


@pytest.mark.parametrize(
    "reply", [failure(503), stream(), stream(event("ERROR", status(503))), FORBIDDEN, failure(401)]
)
def test_watch_that_keeps_failing_ages_and_backs_off(server, mirror, reply):
    mirror.now = 12
    waits = play(server, mirror, *[reply] * 10)
    assert mirror.reflector.age() == 12
    assert mirror.reflector.trouble
    assert waits[0] == 0
    assert 0.8 <= waits[1] <= 1.2
    assert waits[:7] == sorted(waits[:7])
    assert waits[-1] == 30
    assert mirror.names == ["a", "b"]


def test_watch_that_works_resets_the_backoff(server, mirror):
    waits = play(server, mirror, *[failure(503)] * 5, stream(bookmark("2")), failure(503))
    assert waits[-1] == 0


def test_lists_back_off_if_no_watch_ever_follows_them(server, mirror):
    waits = play(server, mirror, *[failure(410), page("a")] * 5)
    assert waits[-2] > 5


# Bad objects


def test_unreadable_object_is_logged_and_skipped(server, client, caplog):
    mirror = Mirror(client)
    changes = [event("ADDED", 7), event("ADDED", item("b", "3"))]
    play(server, mirror, NO_STREAMING, page({"metadata": {}}, "a"), stream(*changes))
    assert mirror.names == ["a", "b"]
    assert caplog.text.count("skipped an unreadable object") == 2


def test_object_with_a_problem_is_logged_and_delivered(server, mirror, caplog):
    play(server, mirror, stream(event("ADDED", item("odd", "2") | {"spec": {"priority": "high"}})))
    assert "priority" in mirror.records["odd"].problem
    assert f"ml/odd: {mirror.records['odd'].problem}" in caplog.text


def test_deeply_nested_object_stops_neither_list_nor_watch(server, client):
    def deepen(text):
        return text.replace(b'"DEEP"', b'{"f:]\\"": ' * 9000 + b"{}" + b"}" * 9000)

    [listed] = page(item("a", managedFields="DEEP"), "b").chunks
    added = event("ADDED", item("c", "2", managedFields="DEEP"))
    mirror = Mirror(client)
    play(server, mirror, NO_STREAMING, stream(deepen(listed)), stream(deepen(added)), stream())
    assert mirror.names == ["a", "b", "c"]
    assert server.requests[3].query["resourceVersion"] == "2"


def test_object_that_breaks_its_decoder_does_not_stop_the_others(server, client, caplog):
    def decode(raw):
        if b"poison" in bytes(raw):
            raise ZeroDivisionError("division by zero")
        return PODS.decode(raw)

    mirror = Mirror(client, replace(PODS, decode=decode))
    play(server, mirror, NO_STREAMING, page("a", "poison", "b"))
    assert mirror.names == ["a", "b"]
    assert "division by zero" in caplog.text


# CRDs and permissions


def test_crd_is_picked_up_when_it_appears_and_emptied_when_it_goes(server, client, caplog):
    mirror = Mirror(client, PLUGINS)
    waits = play(server, mirror, NOT_FOUND, NOT_FOUND, NOT_FOUND)
    mirror.now = 1
    assert mirror.reflector.synced
    assert (mirror.reflector.age(), mirror.reflector.trouble, mirror.replaced) == (0, "", 1)
    assert all(1 <= wait <= 2 for wait in waits)
    assert len({request.port for request in server.requests}) == 1

    play(server, mirror, NO_STREAMING, page("train"))
    assert mirror.names == ["train"]
    play(server, mirror, NOT_FOUND)
    assert mirror.names == []
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_absent_crd_ages_while_it_cannot_be_asked_for(server, client):
    mirror = Mirror(client, PLUGINS)
    play(server, mirror, NO_STREAMING, NOT_FOUND, failure(503))
    mirror.now = 9
    assert mirror.reflector.age() == 9


def test_404_for_pods_is_not_an_empty_cluster(server, client):
    mirror = Mirror(client)
    play(server, mirror, NOT_FOUND)
    assert not mirror.reflector.synced
    assert "404" in mirror.reflector.trouble


@pytest.mark.parametrize("resource", [PODS, NODES, BUDGETS, PLUGINS], ids=str)
def test_missing_permission_at_the_start_is_fatal(server, client, resource):
    server.says(FORBIDDEN)
    with pytest.raises(SetupError, match=r'missing permission: User "sam" cannot list .*RBAC'):
        Mirror(client, resource).reflector.run()


def test_permission_to_list_but_not_to_watch_is_fatal_too(server, client):
    server.says(failure(403, "Forbidden", "cannot watch"), page("a"))
    with pytest.raises(SetupError, match="cannot watch"):
        Mirror(client).reflector.run()


@pytest.mark.parametrize("resource", [PODS, VOLCANO], ids=str)
def test_server_that_starts_after_us_may_forbid_everything_for_a_moment(server, client, resource):
    mirror = Mirror(client, resource)
    play(server, mirror, *[ok(then="drop")] * 2, FORBIDDEN, FORBIDDEN)
    assert not mirror.reflector.synced
    play(server, mirror, NO_STREAMING, page("a"))
    assert mirror.names == ["a"]


def test_permission_that_stays_missing_after_an_outage_is_fatal(server, client):
    server.says(*[ok(then="drop")] * 2, *[FORBIDDEN] * reflector.FORBIDDEN_TIMES)
    with pytest.raises(SetupError, match="missing permission"):
        Mirror(client).reflector.run()


def test_refused_credential_at_the_start_is_fatal(server, client):
    server.says(failure(401, "Unauthorized"))
    with pytest.raises(SetupError, match=f"{server.url} refused the credential of kubeconfig"):
        Mirror(client, VOLCANO).reflector.run()


@pytest.mark.parametrize("dialect", [Dialect.LEGACY, Dialect.VOLCANO])
def test_other_dialects_can_do_without_permission(server, client, dialect, caplog):
    mirror = Mirror(client, GROUPS[dialect])
    waits = play(server, mirror, FORBIDDEN, FORBIDDEN)
    mirror.now = 40
    assert mirror.reflector.synced
    assert mirror.reflector.age() == 0
    assert min(waits) >= 30
    assert caplog.text.count("ignored until RBAC allows") == 1
    play(server, mirror, NO_STREAMING, page("train"))
    assert mirror.names == ["train"]


def test_brief_403_keeps_the_groups_and_a_lasting_one_drops_them(server, client):
    mirror = synced(server, client, "train", resource=VOLCANO)
    mirror.now = 300
    play(server, mirror, *[FORBIDDEN] * 3, stream(bookmark("2")), *[FORBIDDEN] * 3)
    assert mirror.names == ["train"]
    play(server, mirror, FORBIDDEN, FORBIDDEN)
    assert mirror.names == []


def test_server_that_is_down_is_tried_often_and_logged_once(connect, caplog):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        mirror = Mirror(connect(server=url))
        waits = [mirror.step() for _ in range(10)]
    assert max(waits) <= 1.2
    assert min(waits[1:]) >= 0.8
    assert caplog.text.count(f"cannot reach {url}") == 1
    assert not mirror.reflector.synced
