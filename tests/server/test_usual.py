"""Calls that are read without gunicorn, and the requests that are left to it."""

import json
import socket
import time
from contextlib import closing
from http.client import HTTPResponse

import pytest

from extender.server import usual
from testbed.objects import pod
from tests.server.scripted import serving, stored

BODY = json.dumps({"Pod": stored(pod("solo")), "NodeNames": ["node-0"]}).encode()
PASSED = 200, {"NodeNames": ["node-0"]}
HEAD = (
    b"POST /filter HTTP/1.1\r\nHost: 127.0.0.1:8888\r\nUser-Agent: Go-http-client/1.1\r\n"
    b"Content-Length: %d\r\nContent-Type: application/json\r\nAccept-Encoding: gzip\r\n\r\n"
) % len(BODY)


@pytest.fixture(scope="module")
def running():
    with serving() as extender:
        extender.api.add(pod("solo"))
        extender.start()
        yield extender
        assert "Traceback" not in extender.log()


@pytest.fixture
def link(running):
    with socket.create_connection(("127.0.0.1", running.port), timeout=10) as link:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield link


def answer(link):
    with closing(HTTPResponse(link)) as reply:
        reply.begin()
        return reply.status, json.loads(reply.read())


def peeked(text):
    near, far = socket.socketpair()
    with near, far:
        far.sendall(text)
        head = usual.peek(near)
        assert near.recv(len(text)) == text
        return head


def test_call_as_kube_scheduler_sends_it_is_usual():
    assert peeked(HEAD + BODY) == ("filter", len(HEAD), len(BODY))


@pytest.mark.parametrize(
    "header",
    [
        b"Origin: null",
        b"Transfer-Encoding: chunked",
        b"Content-Length: 1",
        b"Connection: close",
        b"Expect: 100-continue",
        b"Host: a\nOrigin: null",
    ],
)
def test_any_other_header_leaves_the_request_to_gunicorn(header):
    assert peeked(HEAD[:-2] + header + b"\r\n\r\n" + BODY) is None


@pytest.mark.parametrize("cut", [10, len(HEAD) - 1, len(HEAD), len(HEAD) + 10])
def test_call_may_come_in_pieces(link, cut):
    link.sendall((HEAD + BODY)[:cut])
    time.sleep(0.05)
    link.sendall((HEAD + BODY)[cut:])
    assert answer(link) == PASSED


def test_one_connection_carries_usual_calls_and_others(link):
    for text in HEAD + BODY, HEAD + BODY, b"GET /gangs HTTP/1.1\r\nHost: a\r\n\r\n", HEAD + BODY:
        link.sendall(text)
        assert answer(link) == (PASSED if text.startswith(HEAD) else (200, []))


def test_body_that_is_cut_off_gets_400(link):
    link.sendall(HEAD + BODY[:-5])
    link.shutdown(socket.SHUT_WR)
    assert answer(link)[0] == 400
