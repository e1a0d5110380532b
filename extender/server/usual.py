"""A call of a verb in its usual form, which is how kube-scheduler sends it, read without gunicorn.

kube-scheduler may ask about every refused member again for each pod that comes or goes, and
gunicorn's handling of such a call costs more than the answer. A request is only looked at until
it is known to be usual, so that gunicorn finds any other one whole.
"""

import re
import socket
from http import HTTPStatus
from typing import NamedTuple

_LONGEST_HEAD = 1024
_HARMLESS = rb"(?:(?:Host|User-Agent|Content-Type|Accept-Encoding): [ -~]*\r\n){0,4}"
_HEAD = re.compile(
    rb"POST /(filter|prioritize|bind|preempt) HTTP/1\.1\r\n%bContent-Length: (\d{1,6})\r\n%b\r\n"
    % (_HARMLESS, _HARMLESS)
)
_REPLY = b"HTTP/1.1 %d %b\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"


class Head(NamedTuple):
    verb: str
    size: int
    body_size: int


def peek(client: socket.socket) -> Head | None:
    """Wait for the next request, and take none of it."""
    found = _HEAD.match(client.recv(_LONGEST_HEAD, socket.MSG_PEEK))
    return Head(found[1].decode(), found.end(), int(found[2])) if found else None


def read_body(client: socket.socket, head: Head) -> bytes:
    """It is short if the client has stopped sending."""
    pieces, left = [], head.size + head.body_size
    while left and (piece := client.recv(left)):
        pieces.append(piece)
        left -= len(piece)
    return b"".join(pieces)[head.size :]


def reply(client: socket.socket, status: HTTPStatus, body: bytes) -> None:
    """In one write, since each wakes the client."""
    client.sendall(_REPLY % (status, status.phrase.encode(), len(body), body))
