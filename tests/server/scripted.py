"""The real `serve` process beside an API server that can be made to stall and fail."""

import json
import queue
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from testbed.objects import nodes
from testbed.processes import Processes, free_port
from testbed.rig import COMMAND
from testbed.waiting import wait_until

COLLECTIONS = {
    "GangQueue": "/apis/gang-extender.io/v1alpha1/gangqueues",
    "Queue": "/apis/scheduling.volcano.sh/v1beta1/queues",
    "Pod": "/api/v1/pods",
    "Node": "/api/v1/nodes",
    "PodGroup": "/apis/scheduling.x-k8s.io/v1alpha1/podgroups",
    "PodDisruptionBudget": "/apis/policy/v1/poddisruptionbudgets",
}


def stored(item):
    """The object as an API server would return it."""
    metadata = item["metadata"]
    metadata.setdefault("uid", f"uid-{metadata['name']}")
    metadata.update(resourceVersion="1", creationTimestamp="2026-01-01T00:00:00Z")
    return item


class Api(ThreadingHTTPServer):
    """Lists and watches what it was given. Writes are noted and change nothing."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.objects = {path: [] for path in COLLECTIONS.values()}
        self.changes = {path: queue.Queue() for path in COLLECTIONS.values()}
        self.reads, self.writes = [], []
        self.lease = None
        self.read_status = 200
        self.failing = set()
        self.binding_statuses = []
        self.listing, self.binding = threading.Event(), threading.Event()
        self.leasing = threading.Event()
        self.listing.set()
        self.binding.set()
        self.leasing.set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def add(self, *items):
        for item in items:
            self.objects[COLLECTIONS[item["kind"]]].append(stored(item))
            self.changes[COLLECTIONS[item["kind"]]].put({"type": "ADDED", "object": item})

    def bindings(self):
        return [body["metadata"]["name"] for path, body in self.writes if path.endswith("/binding")]

    def close(self):
        self.read_status = 503
        self.listing.set()
        self.binding.set()
        self.leasing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Tests kill the client at any moment."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        api, url = self.server, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if api.read_status != 200:
            return self.fail(api.read_status)
        if url.path in api.failing:
            return self.fail(500)
        if "/leases/" in url.path and api.lease:
            api.leasing.wait()
            return self.reply(200, {"spec": api.lease})
        if url.path not in api.objects:
            return self.fail(404)
        if "sendInitialEvents" in query:
            return self.fail(422)
        if "watch" in query:
            return self.watch(api.changes[url.path])
        api.reads.append(self.path)
        api.listing.wait()
        page = {"metadata": {"resourceVersion": "1"}, "items": api.objects[url.path]}
        return self.reply(200, page)

    def do_POST(self):
        api = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api.writes.append((self.path, body))
        if self.path.endswith("/binding"):
            api.binding.wait()
            if api.binding_statuses:
                return self.fail(api.binding_statuses.pop(0))
        return self.reply(201, {})

    do_PATCH = do_POST

    def watch(self, changes):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.close_connection = True
        while self.server.read_status == 200:
            try:
                line = json.dumps(changes.get(timeout=0.05)).encode() + b"\n"
            except queue.Empty:
                continue
            self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))

    def fail(self, status):
        self.reply(status, {"kind": "Status", "code": status, "message": "scripted failure"})

    def reply(self, status, body):
        text = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


class Extender:
    def __init__(self, processes, api):
        self.api = api
        self.port = free_port()
        self.kubeconfig = processes.dir / "kubeconfig"
        self._processes = processes
        server = {"server": f"http://127.0.0.1:{api.server_port}"}
        config = {
            "current-context": "c",
            "clusters": [{"name": "c", "cluster": server}],
            "users": [{"name": "u", "user": {"token": "t"}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        }
        self.kubeconfig.write_text(json.dumps(config))

    def spawn(self, *flags, command=COMMAND):
        where = ("--kubeconfig", self.kubeconfig, "--bind", f"127.0.0.1:{self.port}")
        self.process = self._processes.spawn("extender", *command, "serve", *where, *flags)

    def start(self, *flags, command=COMMAND):
        self.spawn(*flags, command=command)
        self.wait_for(lambda: self.get("/readyz")[0] == 200)

    def wait_for(self, check, seconds=30):
        assert wait_until(check, seconds), self.log()

    def log(self):
        return self._processes.log("extender")

    def connect(self):
        return HTTPConnection("127.0.0.1", self.port, timeout=30)

    def get(self, path):
        link = self.connect()
        link.request("GET", path)
        return answer(link)

    def send(self, verb, body, headers=None):
        """Start a call; its connection, from which `answer` reads."""
        link = self.connect()
        text = json.dumps(body) if isinstance(body, dict) else body
        link.request("POST", f"/{verb}", text, headers or {})
        return link

    def call(self, verb, body):
        status, reply = answer(self.send(verb, body))
        assert status == 200, reply
        return reply

    def filter(self, pod, nodes=("node-0", "node-1")):
        return self.call("filter", {"Pod": stored(pod), "Nodes": None, "NodeNames": nodes})

    def bind(self, pod):
        """Filter the pod and start its bind, as kube-scheduler would; the connection."""
        return self.send("bind", bind_call(pod, self.filter(pod)["NodeNames"][0]))

    def metric(self, series):
        lines = self.get("/metrics")[1].splitlines()
        values = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return float(values[f"gang_extender_{series}"])


@contextmanager
def serving():
    with closing(Api()) as api, Processes() as processes:
        api.add(*nodes(2))
        yield Extender(processes, api)


def bind_call(pod, node):
    name, uid = pod["metadata"]["name"], stored(pod)["metadata"]["uid"]
    return {"PodName": name, "PodNamespace": "default", "PodUID": uid, "Node": node}


def answer(link):
    """The status and the body, decoded if it is JSON."""
    try:
        reply = link.getresponse()
        text = reply.read().decode()
    finally:
        link.close()
    is_json = reply.getheader("Content-Type") == "application/json"
    return reply.status, json.loads(text) if is_json else text
