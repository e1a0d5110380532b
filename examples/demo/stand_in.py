"""Just enough of an API server to feed the extender an example cluster and take its bindings."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from testbed.objects import Json

KINDS = {
    "/api/v1/nodes": "Node",
    "/api/v1/pods": "Pod",
    "/apis/policy/v1/poddisruptionbudgets": "PodDisruptionBudget",
    "/apis/scheduling.x-k8s.io/v1alpha1/podgroups": "PodGroup",
}
FIRST_VERSION = 1_000_000
"""Above the resourceVersion of every captured object."""


class StandIn(ThreadingHTTPServer):
    """Only pods change. Writes other than bindings are accepted and forgotten."""

    def __init__(self, objects: list[Json]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.objects = objects
        self.woken = threading.Event()
        self.changes: list[str] = []
        self.changed = threading.Condition()

    def listed(self, kind: str) -> list[Json]:
        return [item for item in self.objects if item["kind"] == kind]

    def change_pod(self, name: str, part: str, **fields: str) -> None:
        with self.changed:
            [item] = (item for item in self.listed("Pod") if item["metadata"]["name"] == name)
            item[part].update(fields)
            item["metadata"]["resourceVersion"] = str(FIRST_VERSION + len(self.changes) + 1)
            self.changes.append(json.dumps({"type": "MODIFIED", "object": item}))
            self.changed.notify_all()

    def handle_error(self, *_: object) -> None:
        """The extender hangs up on its watches when it ends."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: StandIn

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query, kind = dict(parse_qsl(url.query)), KINDS.get(url.path)
        if kind is None:
            self._reply(404, {"kind": "Status", "code": 404, "reason": "NotFound"})
        elif "sendInitialEvents" in query:
            self._reply(400, {"kind": "Status", "code": 400, "reason": "BadRequest"})
        elif "watch" in query:
            seen = int(query["resourceVersion"]) - FIRST_VERSION
            self._stream(self._changes(kind, seen, int(query["timeoutSeconds"])))
        else:
            with self.server.changed:
                version = {"resourceVersion": str(FIRST_VERSION + len(self.server.changes))}
                self._reply(200, {"metadata": version, "items": self.server.listed(kind)})

    def do_POST(self) -> None:
        body = self._body()
        if body.get("kind") == "Binding":
            self.server.change_pod(
                body["metadata"]["name"], "spec", nodeName=body["target"]["name"]
            )
        self._reply(201, body)

    def do_PATCH(self) -> None:
        if "/pods/" in self.path:
            self.server.woken.set()
        self._reply(200, self._body())

    def log_message(self, *_: object) -> None:
        pass

    def _changes(self, kind: str, seen: int, patience: int) -> Iterator[str]:
        def news() -> list[str]:
            return self.server.changes[seen:] if kind == "Pod" else []

        while True:
            with self.server.changed:
                lines = self.server.changed.wait_for(news, patience)
            if not lines:
                return
            seen += len(lines)
            yield from lines

    def _body(self) -> Json:
        body: Json = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        return body

    def _reply(self, status: int, body: Json) -> None:
        self._stream(iter([json.dumps(body)]), status)

    def _stream(self, lines: Iterator[str], status: int = 200) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for line in lines:
            self.wfile.write(b"%x\r\n%s\n\r\n" % (len(line) + 1, line.encode()))
        self.wfile.write(b"0\r\n\r\n")
