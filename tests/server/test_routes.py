"""What a running extender answers on each of its listeners."""

import json
import socket
from contextlib import ExitStack
from copy import copy

import pytest

from extender.server.sockets import STATUS_CONNECTIONS
from extender.server.verbs import MAX_BODY
from testbed.objects import members, node, pod, pod_group
from testbed.processes import free_port
from tests.server.scripted import answer, bind_call, serving, stored

VERBS = ["filter", "prioritize", "bind", "preempt"]
OFFER = {"Pod": stored(pod("solo")), "NodeNames": ["node-0"]}


@pytest.fixture(scope="module")
def listeners():
    with serving() as main:
        status = copy(main)
        status.port = free_port()
        main.api.add(pod("solo"), pod_group("short", 3), *members("short", 2))
        main.start("--status-bind", f"127.0.0.1:{status.port}", "--page-size", 7)
        yield main, status
        assert "Traceback" not in main.log()


@pytest.fixture
def main(listeners):
    return listeners[0]


@pytest.fixture
def status(listeners):
    return listeners[1]


def test_each_resource_is_listed_once_by_the_page_size_and_no_call_reads_more(main):
    assert main.call("filter", OFFER) == {"NodeNames": ["node-0"]}
    assert [entry["Host"] for entry in main.call("prioritize", OFFER)] == ["node-0"]
    assert [read.partition("?")[2] for read in main.api.reads] == ["limit=7"] * 5


def test_refusal_names_the_gang_and_is_counted_by_cause_alone(main):
    reply = main.filter(pod("short-0", "short"))
    assert "default/short" in reply["FailedAndUnresolvableNodes"]["node-0"]
    metrics = main.get("/metrics")[1]
    assert "gang_extender_refusals_total{cause=" in metrics
    assert "default/short" not in metrics
    assert main.metric('request_duration_seconds_count{verb="filter"}') >= 1
    assert main.metric('cache_objects{resource="nodes"}') == 2


def test_gangs_are_listed_explained_and_counted(status):
    (listed,) = status.get("/gangs")[1]
    assert (listed["name"], listed["state"]) == ("default/short", "incomplete")
    explained = status.get("/gangs/default/short")[1]
    assert [member["name"] for member in explained["members"]] == ["short-0", "short-1"]
    assert status.metric('gangs{state="incomplete"}') == 1


def test_unknown_gang_gets_404_that_names_it(status):
    code, reply = status.get("/gangs/default/absent")
    assert (code, "default/absent" in reply["Error"]) == (404, True)


@pytest.mark.parametrize("verb", VERBS)
def test_bad_body_gets_400_with_the_cause(main, verb):
    code, reply = answer(main.send(verb, b"[]"))
    assert (code, reply) == (400, {"Error": "the body: Expected `object`, got `array`"})


def test_chunked_body_is_read(main):
    text = json.dumps(OFFER).encode()
    assert main.call("filter", iter([text[:9], text[9:]])) == {"NodeNames": ["node-0"]}


def test_5000_whole_nodes_of_20_kb_are_within_the_limit(main):
    items = [{**node(f"node-{index}"), "ballast": "x" * 20_000} for index in range(5000)]
    scores = main.call("prioritize", {"Pod": OFFER["Pod"], "Nodes": {"items": items}})
    assert {entry["Host"] for entry in scores} <= {"node-0", "node-1"}


@pytest.mark.parametrize("headers", [{}, {"Content-Length": MAX_BODY + 2**23}], ids=str)
def test_body_past_the_limit_gets_413_even_if_its_sender_reads_only_when_done(main, headers):
    pieces = (b" " * 2**20 for _ in range(MAX_BODY // 2**20 + 8))
    code, reply = answer(main.send("filter", pieces, headers))
    assert (code, "128 MiB" in reply["Error"]) == (413, True)


@pytest.mark.parametrize("verb", ["filter", "prioritize"])
def test_offer_of_too_many_nodes_gets_413_with_the_count(main, verb):
    told = answer(main.send(verb, {**OFFER, "NodeNames": ["n"] * 250_001}))
    assert told == (413, {"Error": "the body has more than 250,000 nodes"})


@pytest.mark.parametrize(
    "text",
    [
        b"hello there\r\n\r\n",
        b"POST /filter HTTP/1.1\r\nHost: a\r\nContent-Length: many\r\n\r\n",
        b"POST /filter HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    ],
)
def test_broken_http_gets_400_in_json(main, text):
    with socket.create_connection(("127.0.0.1", main.port), timeout=10) as link:
        link.sendall(text)
        head, _, body = link.makefile("rb").read().partition(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 400")
    assert json.loads(body)["Error"]


def test_wrong_method_and_unknown_route_are_told_in_json(main):
    assert main.get("/filter") == (405, {"Error": "the verbs take POST"})
    assert main.get("/nothing") == (404, {"Error": "no route for GET /nothing"})


def test_head_of_a_verb_is_refused_without_a_body(main):
    link = main.connect()
    link.request("HEAD", "/filter")
    assert link.getresponse().status == 405
    link.close()
    assert "HEAD" not in main.log()


@pytest.mark.parametrize(("form", "code"), [("/{}", 200), ("//{}", 200), ("/{}/", 404)])
def test_slashes_mean_the_same_for_verbs_as_for_other_routes(main, form, code):
    verb = answer(main.send(form.format("filter")[1:], OFFER))
    assert (verb[0], main.get(form.format("healthz"))[0]) == (code, code)


def test_web_page_cannot_bind_a_pod(main):
    link = main.send("bind", bind_call(pod("solo"), "node-0"), {"Origin": "null"})
    assert (answer(link)[0], main.api.bindings()) == (403, [])


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics", "/gangs", "/queues"])
def test_both_listeners_serve_the_read_only_routes(main, status, path):
    assert (main.get(path)[0], status.get(path)[0]) == (200, 200)


def test_idle_connections_do_not_lock_probes_out_of_the_status_listener(status):
    with ExitStack() as idle:
        for _ in range(STATUS_CONNECTIONS):
            idle.enter_context(socket.create_connection(("127.0.0.1", status.port)))
        assert status.get("/healthz")[0] == 200


def test_client_that_keeps_asking_cannot_keep_a_connection_of_the_status_listener(status):
    with socket.create_connection(("127.0.0.1", status.port), timeout=10) as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\nHost: here\r\n\r\n")
        with client.makefile("rb") as replies:
            assert b"Connection: close\r\n" in iter(replies.readline, b"\r\n")


@pytest.mark.parametrize("verb", VERBS)
def test_status_listener_has_no_verbs_whatever_the_headers_say(main, status, verb):
    headers = {"Host": f"127.0.0.1:{main.port}", "X-Forwarded-Port": main.port}
    assert answer(status.send(verb, OFFER, headers))[0] == 404
