"""A stand-in API server with the reference cluster, which a real one on two cores cannot hold.

python -m benchmarks.api_server PORT [--claims]. GET /control?relist=1 expires the pod watch,
?rate=N makes it send N events a second, and the answer has the counts so far.
"""

import json
import sys
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from benchmarks import claims, reference

GANGS, SIZE, TOO_LARGE = 100, 8, 10
"""The last gangs ask for more than any node has, and so keep waiting."""
PODS_PATH = "/api/v1/pods"
HAS_CLAIMS = "--claims" in sys.argv


def member_at(index):
    gang = index // SIZE
    gpus = 4 if gang < GANGS - TOO_LARGE else 9 + gang % TOO_LARGE
    return reference.member_json(f"gang-{gang}", index % SIZE, gpus=gpus)


def pod_at(index):
    if index < GANGS * SIZE:
        return member_at(index)
    return claims.pod_json(index) if HAS_CLAIMS else reference.pod_json(index)


def churn_event(number):
    """New pods are bound, start to run, and are deleted."""
    index, stage = divmod(number, 3)
    kind, phase = [("ADDED", "Pending"), ("MODIFIED", "Running"), ("DELETED", "Running")][stage]
    return event(kind, reference.pod_json(reference.PODS + index, phase=phase))


def event(kind, item):
    return b'{"type":"%s","object":%s}\n' % (kind.encode(), item)


def failure(code):
    return json.dumps({"kind": "Status", "status": "Failure", "code": code}).encode()


LISTS = {
    PODS_PATH: (reference.PODS, pod_at),
    "/api/v1/nodes": (reference.NODES, reference.node_json),
    "/apis/policy/v1/poddisruptionbudgets": (0, None),
    "/apis/scheduling.x-k8s.io/v1alpha1/podgroups": (
        GANGS,
        lambda index: reference.group_json(f"gang-{index}", SIZE),
    ),
    **(claims.LISTS if HAS_CLAIMS else {}),
}
counts = Counter()


class Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        path, query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
        if path == "/control":
            dict.update(counts, {name: int(value) for name, value in query.items()})
            self.reply(json.dumps(counts).encode())
        elif path not in LISTS:
            self.reply(failure(404), 404)
        elif query.get("sendInitialEvents"):
            self.reply(event("ERROR", failure(500)))
        elif query.get("watch"):
            self.watch(path, time.monotonic() + int(query.get("timeoutSeconds", 3600)))
        else:
            self.page(path, int(query.get("continue") or 0), int(query["limit"]))

    def do_PATCH(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.reply(b"{}")

    do_POST = do_PATCH

    def page(self, path, start, limit):
        total, make = LISTS[path]
        end = min(total, start + limit)
        meta = {"resourceVersion": "1", **({"continue": str(end)} if end < total else {})}
        items = b",".join(map(make, range(start, end)))
        counts.update(["reads", path])
        self.reply(b'{"metadata":%s,"items":[%s]}' % (json.dumps(meta).encode(), items))

    def watch(self, path, until):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        owed, last = 0.0, time.monotonic()
        while last < until:
            time.sleep(0.005 if path == PODS_PATH else 1)
            elapsed, last = time.monotonic() - last, time.monotonic()
            if path == PODS_PATH and counts.pop("relist", 0):
                self.chunk(event("ERROR", failure(410)))
                break
            owed += counts["rate"] * elapsed if path == PODS_PATH else 0
            for _ in range(int(owed)):
                self.chunk(churn_event(counts["events"]))
                counts["events"] += 1
            owed %= 1
        self.chunk(b"")

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def reply(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class QuietServer(ThreadingHTTPServer):
    def handle_error(self, *_):
        """A client that has gone is the only error there is."""


if __name__ == "__main__":
    QuietServer(("127.0.0.1", int(sys.argv[1])), Api).serve_forever()
