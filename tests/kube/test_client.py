"""Calls, connections and errors."""

import base64
import functools
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import urllib3

from extender.kube import client as client_module
from extender.kube.errors import ApiError
from extender.kube.resources import PODS
from testbed.waiting import wait_until
from tests.kube.scripted import Reply, Scripted, failure, ok, stream


@pytest.fixture(params=[False, True], ids=["urllib3", "lean"])
def connect(connect, request):
    """Each test runs with both transports."""

    def connect_one_way(**config):
        client = connect(**config)
        client.call = functools.partial(client.call, lean=request.param)
        return client

    return connect_one_way


def test_calls_share_a_kept_alive_connection(server, client):
    server.says(ok(), failure(404), ok())
    client.call("GET", "/a")
    with pytest.raises(ApiError):
        client.call("GET", "/b")
    client.call("GET", "/c")
    assert len({request.port for request in server.requests}) == 1


def test_call_survives_a_connection_that_the_server_has_closed(server, client):
    server.says(ok(then="close"), ok({"n": 2}))
    client.call("GET", "/a")
    assert client.call("POST", "/b", {}) == b'{"n": 2}'


def test_call_survives_a_connection_that_closes_as_it_is_used(server, client):
    server.says(ok(), ok(then="drop"), ok({"n": 2}))
    client.call("GET", "/a")
    assert client.call("POST", "/b", {}) == b'{"n": 2}'


def test_call_dropped_on_a_new_connection_is_a_passing_error(server, client):
    server.says(ok(then="drop"), ok())
    with pytest.raises(ApiError, match="lost the connection") as caught:
        client.call("POST", "/a", {})
    assert caught.value.transient


@pytest.mark.parametrize(
    "text",
    [
        b"HTTP/1.1 200 OK\r\ncontent-LENGTH:2\r\n\r\n{}",
        b"HTTP/1.1 200\r\nTransfer-Encoding: Chunked\r\n\r\n"
        b"1;note=x\r\n{\r\n1\r\n}\r\n0\r\nTrailer: yes\r\n\r\n",
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 Created\r\nContent-Length: 2\r\n\r\n{}",
    ],
    ids=["length", "chunks and a trailer", "after an interim reply"],
)
def test_reply_is_read_to_its_end_and_no_further(server, client, text):
    server.says(Reply([text], raw=True), ok({"n": 2}))
    assert [client.call("GET", "/a"), client.call("GET", "/b")] == [b"{}", b'{"n": 2}']
    assert len({request.port for request in server.requests}) == 1


def test_reply_may_end_with_its_connection(server, client):
    server.says(Reply([b"HTTP/1.0 200 OK\r\n\r\n{}"], raw=True, then="close"))
    assert client.call("GET", "/a") == b"{}"


@pytest.mark.parametrize(
    "text",
    [
        b"SSH-2.0-OpenSSH\r\n",
        b"HTTP/1.1 2",
        b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n",
        b"HTTP/1.1 200 OK\r\n" + b"A: b\r\n" * 500 + b"\r\n",
    ],
    ids=lambda text: repr(text[-20:]),
)
def test_broken_reply_is_never_taken_for_a_whole_one(server, client, text):
    server.says(Reply([text], raw=True, then="close"))
    with pytest.raises(ApiError, match="lost the connection"):
        client.call("GET", "/a")


@pytest.mark.parametrize("rest", [b"Content-Le", b"Content-Length: many\r\n\r\n{"])
def test_reply_with_a_broken_head_is_no_answer(server, client, rest):
    server.says(*[Reply([b"HTTP/1.1 200 OK\r\n" + rest], raw=True, then="close")] * 2)
    with pytest.raises(ApiError, match="lost the connection"):
        client.call("POST", "/a", {}, lean=True)
    with pytest.raises(ApiError, match="cannot read /a"):
        client.read("/a", dict)


def test_stream_without_chunks_is_passed_on_as_it_comes(server, client):
    server.says(Reply([b"HTTP/1.0 200 OK\r\n\r\nfirst"], raw=True, then="stall"))
    with client.stream("/watch", {}, 5) as body:
        assert next(iter(body)) == b"first"


def test_connection_left_midway_is_not_used_again(server, client):
    server.says(stream(b"first", b"second"), ok())
    with client.stream("/watch", {}, 5) as body:
        next(iter(body))
    assert client.call("GET", "/a") == b"{}"
    assert len({request.port for request in server.requests}) == 2


def test_one_stalled_connection_retires_all_that_were_idle(server, client, monkeypatch):
    together = threading.Barrier(2, timeout=10)
    server.says(*[ok(first=together.wait)] * 2, Reply([], raw=True, then="stall"), ok())
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(client.call, ["GET"] * 2, ["/a", "/b"])) == [b"{}", b"{}"]
    monkeypatch.setattr(client_module, "CALL_SECONDS", 0.2)
    with pytest.raises(ApiError, match="did not answer in time"):
        client.call("GET", "/c")
    client.call("GET", "/d")
    assert len({request.port for request in server.requests}) == 3


def test_connections_have_tcp_keepalive(server, client, monkeypatch):
    opened, dial = [], urllib3.util.connection.create_connection
    monkeypatch.setattr(
        "urllib3.util.connection.create_connection",
        lambda *where, **how: opened.append(dial(*where, **how)) or opened[-1],
    )
    server.says(ok())
    client.call("GET", "/a")
    assert opened[0].getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)


def test_call_that_gets_no_answer_times_out(server, client, monkeypatch):
    monkeypatch.setattr(client_module, "CALL_SECONDS", 0.1)
    server.says(stream(b"{", then="stall"))
    with pytest.raises(ApiError, match="did not answer in time") as caught:
        client.call("GET", "/a")
    assert caught.value.transient


def test_calls_queue_for_a_bounded_pool_and_reads_pass_them(server, client):
    limit, answer = client_module.CONNECTIONS, threading.Event()
    server.says(*[stream(answer.wait, b"{}")] * limit, ok({"read": 1}), *[ok()] * limit)
    with ThreadPoolExecutor(2 * limit) as pool:
        calls = [pool.submit(client.call, "POST", "/call", {}) for _ in range(2 * limit)]
        try:
            assert wait_until(lambda: len(server.script) == limit + 1, 5)
            assert client.read("/read", dict) == {"read": 1}
        finally:
            answer.set()
    assert [call.result() for call in calls] == [b"{}"] * 2 * limit
    # The read's connection may be used again in place of one of theirs.
    assert len({request.port for request in server.requests}) == limit + 1


def test_open_watches_leave_calls_their_connections(server, client):
    watches = client_module.CONNECTIONS + 1
    server.says(*[stream(then="stall")] * watches, ok())
    with ExitStack() as stack:
        for _ in range(watches):
            stack.enter_context(client.stream("/watch", {}, 5))
        assert client.call("GET", "/a") == b"{}"


@pytest.mark.parametrize(
    ("code", "transient"),
    [(400, False), (403, False), (404, False), (409, False), (429, True), (500, True), (503, True)],
)
def test_error_carries_the_status(server, client, code, transient):
    server.says(failure(code, "Why", "two\nlines", headers={"Retry-After": "3"}))
    with pytest.raises(ApiError) as caught:
        client.call("GET", "/a")
    error = caught.value
    assert (error.status, error.transient, error.retry_after) == (code, transient, 3)
    assert str(error) == f"{code} Why: two lines"


def test_error_page_of_a_proxy_is_one_short_line(server, client):
    body = b"<html>\nBad \xff gateway\n" + b"x" * 5000
    server.says(Reply([body], 502, {"Retry-After": "Fri, 25 Dec 2026 12:00:00 GMT"}))
    with pytest.raises(ApiError, match=r"^502: <html> Bad . gateway x{,200}$"):
        client.call("GET", "/a")


def test_redirect_does_not_take_the_token_elsewhere(server, client):
    with Scripted() as elsewhere:
        server.says(ok(status=307, headers={"Location": elsewhere.url}))
        with pytest.raises(ApiError, match="307"):
            client.call("GET", "/a")
        assert elsewhere.requests == []


def test_name_stays_one_segment_of_the_path(server, client):
    server.says(ok())
    client.call("GET", PODS.path("ml", "a/../b?x#y z"))
    assert server.requests[0].target == "/api/v1/namespaces/ml/pods/a%2F..%2Fb%3Fx%23y%20z"


def test_server_may_have_a_path_of_its_own(server, connect):
    server.says(ok())
    connect(server=f"{server.url}/clusters/c-1/").call("GET", "/api")
    assert server.requests[0].target == "/clusters/c-1/api"


def test_proxy_of_the_kubeconfig_is_used(server, connect):
    with Scripted() as proxy:
        proxy.says(ok())
        connect(**{"proxy-url": proxy.url}).call("GET", "/api")
        assert proxy.requests[0].target == f"{server.url}/api"
    assert server.requests == []


def test_credentials_in_the_proxy_url_go_to_the_proxy(connect):
    with Scripted() as proxy:
        proxy.says(ok())
        connect(**{"proxy-url": proxy.url.replace("//", "//me:p%40ss%C3%A9@")}).call("GET", "/api")
    basic = base64.b64encode("me:p@ssé".encode()).decode()
    assert proxy.requests[0].headers["Proxy-Authorization"] == f"Basic {basic}"


def test_loopback_server_is_not_reached_through_the_environments_proxy(
    server, connect, monkeypatch
):
    with Scripted() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.delenv("NO_PROXY", raising=False)
        monkeypatch.delenv("no_proxy", raising=False)
        server.says(ok())
        assert connect().call("GET", "/api") == b"{}"
    assert proxy.requests == []


def test_user_is_impersonated_as_the_kubeconfig_says(server, connect):
    server.says(ok())
    extra = {"acme.com/team": ["a", "b"]}
    user = {"as": "zoë", "as-uid": "7", "as-groups": ["ml", "ops"], "as-user-extra": extra}
    connect(user=user).call("GET", "/api")
    sent = server.requests[0].headers
    assert sent["Impersonate-User"].encode("latin-1").decode() == "zoë"
    assert (sent["Impersonate-Uid"], sent.get_all("Impersonate-Group")) == ("7", ["ml", "ops"])
    assert sent.get_all("Impersonate-Extra-acme.com%2Fteam") == ["a", "b"]
