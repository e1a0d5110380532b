"""The client, the reflector and the writes against the real API server."""

import json
import math
import re
import select
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from extender.core.api.records import Dialect, GroupStatus, Ref
from extender.kube.client import Client
from extender.kube.errors import ApiError, SetupError
from extender.kube.lease import Lease, read_lease
from extender.kube.resources import GROUPS, PODS
from extender.kube.writes import Writes
from testbed import crds, objects
from testbed.cluster import STOCK_CONFIG
from testbed.objects import annotated, labelled, node, pod
from testbed.waiting import wait_until
from tests.kube.mirror import Mirror
from tests.kube.scripted import Scripted, kubeconfig, ok

DIALECTS = {
    Dialect.PLUGINS: objects.pod_group,
    Dialect.LEGACY: objects.legacy_group,
    Dialect.VOLCANO: objects.volcano_group,
}


@pytest.fixture
def client(idle):
    return Client.connect(str(idle.extender_kubeconfig))


@pytest.fixture
def writes(client):
    return Writes(client)


def created(rig, item, dialect=None):
    rig.create(item)
    return Ref("default", item["metadata"]["name"], rig.get(item)["metadata"]["uid"], dialect)


def earlier(ref):
    """An object that had this name before."""
    return Ref(ref.namespace, ref.name, "an-earlier-uid", ref.dialect)


def refusal(write, *arguments):
    with pytest.raises(ApiError) as caught:
        write(*arguments)
    assert not caught.value.transient
    return caught.value


@contextmanager
def running(mirror):
    """The reflector stops once its last watch has ended."""
    stop = threading.Event()

    def run():
        while not stop.wait(mirror.step()):
            pass

    threading.Thread(target=run, daemon=True).start()
    try:
        yield mirror
    finally:
        stop.set()


# Lists and watches


@pytest.mark.parametrize("size", [7, 10, 500])
def test_list_takes_one_request_for_each_page(idle, client, size):
    idle.create_many(annotated(pod(f"p-{index}"), {"ballast": "x" * 7000}) for index in range(30))
    mirror = Mirror(client, page_size=size)
    mirror.reflector._streaming = False  # A server with a newer etcd would stream the list.
    mirror.step()

    def pages():
        lists = (request for request in idle.extender_requests() if request["verb"] == "list")
        return [parse_qs(urlsplit(request["requestURI"]).query) for request in lists]

    assert len(mirror.names) == 30
    wait_until(lambda: len(pages()) > math.ceil(30 / size), 0.3)
    assert [query["limit"] for query in pages()] == [[str(size)]] * math.ceil(30 / size)


def test_reflector_follows_a_crd_and_a_restart_of_the_server(bare):
    client = Client.connect(str(bare.extender_kubeconfig))
    first, second = objects.pod_group("first", 1), objects.pod_group("second", 1)
    with running(Mirror(client, GROUPS[Dialect.PLUGINS])) as mirror:
        assert wait_until(lambda: mirror.reflector.synced, 5)
        bare.install_crd(crds.PLUGINS)
        bare.create(first)
        assert wait_until(lambda: mirror.names == ["first"], 10)

        bare.kill("apiserver")
        assert wait_until(lambda: "cannot reach" in mirror.reflector.trouble, 5)
        bare.start_apiserver()
        bare.create(second)
        bare.delete(first)
        assert wait_until(lambda: mirror.names == ["second"], 15)

        bare.delete(crds.PLUGINS)
        assert wait_until(lambda: mirror.names == [], 10)


@pytest.mark.parametrize(
    ("fault", "line"),
    [
        ("token", "refused the credential of kubeconfig"),
        ("authority", "certificate of .* is not trusted"),
        ("name", "certificate of .* is not trusted"),
        ("nobody", 'missing permission: .* cannot watch resource "pods"'),
    ],
)
def test_fault_in_the_setup_is_one_clear_line(idle, tmp_path, fault, line):
    cluster = {"server": f"https://127.0.0.1:{idle.port}"}
    if fault != "authority":
        cluster["certificate-authority"] = str(idle.authority)
    if fault == "name":
        cluster["tls-server-name"] = "another.example"
    user = {"token": "wrong"} if fault == "token" else {}
    (tmp_path / "config").write_text(json.dumps(kubeconfig(cluster, user)))
    with pytest.raises(SetupError, match=f"^.*{line}.*$"):
        Mirror(Client.connect(str(tmp_path / "config")), PODS).step()


@pytest.mark.parametrize("lean", [False, True])
def test_tls_is_tunnelled_through_a_proxy(idle, tmp_path, lean):
    asked = []

    class Tunnel(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            asked.append((self.path, self.headers["Proxy-Authorization"]))
            with socket.create_connection(("127.0.0.1", idle.port)) as server:
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                peer = {server: self.connection, self.connection: server}
                while data := (source := select.select(peer, [], [])[0][0]).recv(65536):
                    peer[source].sendall(data)

    config = json.loads(idle.kubeconfig.read_text())
    with ThreadingHTTPServer(("127.0.0.1", 0), Tunnel) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        config["clusters"][0]["cluster"]["proxy-url"] = f"http://a:b@127.0.0.1:{proxy.server_port}"
        (tmp_path / "config").write_text(json.dumps(config))
        assert Client.connect(str(tmp_path / "config")).call("GET", "/readyz", lean=lean) == b"ok"
    assert asked == [(f"127.0.0.1:{idle.port}", "Basic YTpi")]


def test_server_takes_us_for_whom_it_takes_kubectl(idle, tmp_path):
    config = json.loads(idle.kubeconfig.read_text())
    extra = {"acme.com/team": ["a", "b"]}
    user = {"as": "zoë", "as-uid": "7", "as-groups": ["ml", "ops"], "as-user-extra": extra}
    config["users"][0]["user"] |= user
    (tmp_path / "config").write_text(json.dumps(config))
    flags = f"--kubeconfig={tmp_path}/config", f"--cache-dir={tmp_path}/cache"
    command = idle.programs["kubectl"], *flags, "auth", "whoami", "--output=json"
    theirs = json.loads(subprocess.check_output(command))["status"]
    client = Client.connect(str(tmp_path / "config"))
    ours = client.call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    assert json.loads(ours)["status"] == theirs
    assert theirs["userInfo"]["username"] == "zoë"


def test_lease_is_read(idle, client):
    assert read_lease(client, "default", "leader") is None
    renewed = "2026-01-01T00:00:00.000001Z"
    spec = {"holderIdentity": "pod_1", "renewTime": renewed, "leaseDurationSeconds": 15}
    idle.create(objects.resource("coordination.k8s.io/v1", "Lease", "leader", spec=spec))
    assert read_lease(client, "default", "leader") == Lease("pod_1", renewed, 15)


# Writes


def test_binding_can_be_repeated_but_not_moved_or_mistaken(idle, writes):
    ref = created(idle, pod("one"))
    refusal(writes.bind, earlier(ref), "node-1")
    assert idle.placed() == {}
    writes.bind(ref, "node-1")
    writes.bind(ref, "node-1")
    assert idle.placed() == {"one": "node-1"}
    refusal(writes.bind, ref, "node")
    refusal(writes.bind, earlier(ref), "node-1")


def test_wake_changes_only_the_pod_that_is_meant(idle, writes):
    item = annotated(pod("one"), {"theirs": "kept"})
    ref = created(idle, item)
    seen = []
    for nominate in None, "node-1", None, "":
        writes.wake(ref, nominate)
        assert refusal(writes.wake, earlier(ref), nominate).overtaken
        now = idle.get(item)
        seen.append((now["metadata"]["annotations"], now["status"].get("nominatedNodeName")))
    assert [nominated for _, nominated in seen] == [None, "node-1", "node-1", None]
    assert len({annotations["gang-extender.io/woken"] for annotations, _ in seen}) == 4
    assert seen[-1][0]["theirs"] == "kept"


def test_wake_makes_the_scheduler_try_again_on_the_nominated_node(idle, writes):
    with Scripted() as extender:
        entry = {"urlPrefix": extender.url, "filterVerb": "filter", "nodeCacheCapable": True}
        extender.says(*[ok({"FailedAndUnresolvableNodes": {"node-0": "not yet"}})] * 20)
        idle.create(node("node-0"), node("node-1"), node("node-2"))
        ref = created(idle, pod("one"))
        idle.start_scheduler(json.dumps(yaml.safe_load(STOCK_CONFIG) | {"extenders": [entry]}))
        idle.refused(pod("one"), "not yet", within=30)

        def retried(within):
            return wait_until(lambda: extender.requests, within)

        for nominate in None, "node-2":
            while retried(within=1):
                extender.requests.clear()
            writes.wake(ref, nominate)
            assert retried(within=12)
        assert extender.requests[0].body["NodeNames"] == ["node-2"]


def test_eviction_takes_only_the_pod_that_is_meant(idle, writes):
    ref = created(idle, pod("one", nodeName="node-0"))
    idle.patch(pod("one"), {"status": {"phase": "Running"}})
    writes.evict(earlier(ref))
    writes.evict(ref, dry_run=True)
    assert idle.placed() == {"one": "node-0"}
    writes.evict(ref)
    assert idle.pods() == []
    writes.evict(ref)


def test_eviction_that_a_budget_forbids_is_not_worth_repeating(idle, writes):
    item = labelled(pod("one", nodeName="node-0"), {"app": "db"})
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}}
    budget = objects.resource("policy/v1", "PodDisruptionBudget", "db", spec=spec)
    ref = created(idle, item)
    idle.create(budget)
    ready = [{"type": "Ready", "status": "True"}]
    idle.patch(item, {"status": {"phase": "Running", "conditions": ready}})
    counts = {"currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1, "disruptionsAllowed": 0}
    idle.patch(budget, {"status": {"observedGeneration": 1, **counts}})
    error = refusal(writes.evict, ref)
    assert error.status == 429
    assert "budget db" in error.message

    idle.create(objects.resource("policy/v1", "PodDisruptionBudget", "second", spec=spec))
    assert "more than one" in refusal(writes.evict, ref).message


@pytest.mark.parametrize("dialect", DIALECTS)
def test_status_lands_only_on_the_group_that_is_meant(idle, writes, dialect):
    item = DIALECTS[dialect]("train", 2)
    ref = created(idle, item, dialect)
    writes.status(ref, GroupStatus("Running", running=2))
    assert refusal(writes.status, earlier(ref), GroupStatus("Pending")).overtaken
    stored = GROUPS[dialect].decode(json.dumps(idle.get(item)).encode())
    assert stored.status == GroupStatus("Running", running=2)


@pytest.mark.parametrize(
    ("kind", "item", "dialect"),
    [
        ("pod", pod("x" * 199 + "-" + "x" * 53), None),
        ("podgroups.scheduling.x-k8s.io", objects.pod_group("train", 2), Dialect.PLUGINS),
    ],
    ids=["pod", "group"],
)
def test_event_is_shown_by_kubectl_describe(idle, writes, tmp_path, kind, item, dialect):
    ref = created(idle, item, dialect)
    writes.event(ref, "Waiting", "3 of 8 members fit " + "é" * 2000, True)
    [event] = idle.events()
    assert len(event["message"].encode()) <= 1024
    flags = f"--kubeconfig={idle.kubeconfig}", f"--cache-dir={tmp_path}"
    command = idle.programs["kubectl"], *flags, "describe", kind, ref.name
    shown = subprocess.check_output(command, text=True)
    assert re.search(r"Warning +Waiting .* gang-extender +3 of 8 members fit é+\.\.\.", shown)


def test_deallocation_frees_only_a_claim_that_is_unchanged(idle, writes):
    request = {"name": "gpu", "exactly": {"deviceClassName": "gpu"}}
    spec = {"devices": {"requests": [request]}}
    claim = objects.resource("resource.k8s.io/v1", "ResourceClaim", "gpus", "default", spec=spec)
    ref = created(idle, claim)
    device = {"driver": "gpu.example.com", "pool": "node-0", "device": "gpu-0"}
    allocation = {"devices": {"results": [{"request": "gpu", **device}]}}
    user = {"resource": "pods", "name": "one", "uid": "uid-one"}

    def version():
        return int(idle.get(claim)["metadata"]["resourceVersion"])

    status = {"allocation": allocation, "devices": [device], "reservedFor": [user]}
    idle.patch(claim, {"status": status})
    outdated = version()
    idle.patch(claim, {"status": {"reservedFor": [{**user, "uid": "uid-two"}]}})
    writes.deallocate(ref, outdated)
    writes.deallocate(earlier(ref), version())
    assert idle.get(claim)["status"]["allocation"] == allocation
    writes.deallocate(ref, freed := version())
    assert idle.get(claim)["status"] == {}
    writes.deallocate(ref, freed)
    idle.delete(claim)
    writes.deallocate(ref, freed)
