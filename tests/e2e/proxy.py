"""A loopback proxy before the real API server, which notes calls and harms those it is told to.

A pattern is a regular expression, searched for in "METHOD /path?query".
"""

import contextlib
import json
import math
import re
import socket
import ssl
import threading
import time
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_FRAMING = {"connection", "content-length", "transfer-encoding"}


@dataclass
class Call:
    line: str
    agent: str
    body: bytes
    status: int = 0
    """Of the API server's reply; 0 if the call did not get there."""


@dataclass
class Fault:
    pattern: str = ""
    times: float = math.inf
    delay: float = 0
    lag: float = 0
    """Before each piece of the reply, as each event of a watch. It may be changed meanwhile."""
    status: int = 0
    drops_call: bool = False
    drops_reply: bool = False
    hits: int = 0


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, cluster):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.cluster = cluster
        self.calls = []
        self.under_way = {}
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(cluster.authority, cluster.authority.with_suffix(".key"))
        self._faults = []
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        self.shutdown()
        self.server_close()

    def kubeconfig(self, token):
        """A file that leads a client with this token through the proxy."""
        config = json.loads(self.cluster.kubeconfig.read_text())
        config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{self.server_port}"
        config["users"][0]["user"]["token"] = token
        path = self.cluster.dir / f"kubeconfig-{self.server_port}"
        path.write_text(json.dumps(config))
        return path

    def harm(self, pattern, **how):
        self._faults.append(fault := Fault(pattern, **how))
        return fault

    def cut(self, pattern=""):
        """Drop such calls from now on, and break off those that are under way."""
        self.harm(pattern, drops_call=True)
        for connection, call in self.under_way.copy().items():
            if re.search(pattern, call.line):
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_RDWR)

    def mend(self):
        self._faults = []

    def seen(self, pattern="", agent=""):
        calls = (call for call in self.calls if call.agent.startswith(agent))
        return [call for call in calls if re.search(pattern, call.line)]

    def fault_for(self, call):
        with self._lock:
            for fault in self._faults:
                if fault.hits < fault.times and re.search(fault.pattern, call.line):
                    fault.hits += 1
                    return fault
        return Fault()

    def finish_request(self, request, client_address):
        # Either side may hang up at any time.
        hang_up = contextlib.suppress(OSError, HTTPException)
        with hang_up, self.tls.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.closing(self.server.cluster.connect()) as self.upstream:
            super().handle()

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(f"{self.command} {self.path}", self.headers.get("User-Agent", ""), body)
        self.server.calls.append(call)
        self.server.under_way[self.connection] = call
        try:
            self._serve(call, self.server.fault_for(call))
        finally:
            del self.server.under_way[self.connection]

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

    def _serve(self, call, fault):
        time.sleep(fault.delay)
        if fault.drops_call:
            raise ConnectionAbortedError
        if fault.status:
            reason = HTTPStatus(fault.status).phrase.replace(" ", "")
            status = {"code": fault.status, "reason": reason, "message": "the proxy says no"}
            body = json.dumps({"apiVersion": "v1", "kind": "Status", **status}).encode()
            self._reply(fault.status, [("Content-Type", "application/json")], [body])
            return
        self.upstream.request(self.command, self.path, call.body or None, dict(self.headers))
        reply = self.upstream.getresponse()
        call.status = reply.status
        if fault.drops_reply:
            raise ConnectionAbortedError
        self._reply(reply.status, reply.getheaders(), _lagging(iter(reply.read1, b""), fault))
        reply.close()

    def _reply(self, status, headers, pieces):
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in _FRAMING:
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for piece in pieces:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")


def _lagging(pieces, fault):
    for piece in pieces:
        came = time.monotonic()
        while time.monotonic() < came + fault.lag:
            time.sleep(0.01)
        yield piece
