"""An API server that says what a test tells it to, for faults that the real one will not show."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Reply:
    """Chunks of a body. One that is callable is called when its turn comes, and sends nothing."""

    chunks: list
    status: int = 200
    headers: dict = field(default_factory=dict)
    then: str = "end"
    """Or "cut" or "stall" the body; "close" after it; "drop" the request unanswered."""
    raw: bool = False
    """The chunks are the whole reply, head included."""
    first: object = None
    """Called before anything is sent."""


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: object
    port: int

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))


def ok(body=None, **details):
    return Reply([json.dumps(body or {}).encode()], **details)


def status(code, reason="", message="it failed", **details):
    return {"kind": "Status", "code": code, "reason": reason, "message": message, **details}


def failure(code, reason="", message="it failed", headers=None, **details):
    return ok(status(code, reason, message, **details), status=code, headers=headers or {})


def item(name, version="1", **metadata):
    identity = {"name": name, "namespace": "ml", "uid": f"uid-{name}", "resourceVersion": version}
    return {"metadata": identity | metadata, "spec": {"minMember": 1}}


def page(*items, version="1", token=""):
    """An item may be given as its name."""
    objects = [item(one) if isinstance(one, str) else one for one in items]
    return ok({"metadata": {"resourceVersion": version, "continue": token}, "items": objects})


def event(kind, content):
    return json.dumps({"type": kind, "object": content}).encode() + b"\n"


def bookmark(version, ends_list=False):
    annotations = {"k8s.io/initial-events-end": "true"} if ends_list else {}
    return event("BOOKMARK", {"metadata": {"resourceVersion": version, "annotations": annotations}})


def stream(*chunks, then="end"):
    return Reply(list(chunks), then=then)


def kubeconfig(cluster, user):
    return {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": user}],
    }


class Scripted(ThreadingHTTPServer):
    """Gives its replies in order, whatever is asked."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        self.ended = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.ended.set()
        self.shutdown()
        self.server_close()

    def says(self, *replies):
        """Start a new scene: the requests so far are forgotten."""
        self.requests.clear()
        self.script[:] = replies


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def answer(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        port = self.client_address[1]
        self.server.requests.append(Request(self.command, self.path, self.headers, body, port))
        script = self.server.script
        reply = script.pop(0) if script else failure(418, "Unscripted", self.path)
        if reply.then != "drop":
            self.play(reply)
        if reply.then == "stall":
            self.server.ended.wait()
        if reply.then != "end":
            self.close_connection = True
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)

    def play(self, reply):
        if reply.first:
            reply.first()
        if reply.raw:
            self.wfile.writelines(reply.chunks)
            return
        self.send_response(reply.status)
        for name, value in {"Transfer-Encoding": "chunked", **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in reply.chunks:
            if callable(chunk):
                chunk()
            else:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        if reply.then in ("end", "close"):
            self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PATCH = answer
