"""`kubectl gang` on the real API server, as a user who has only the shipped Role.

The API server proxies to no pod on loopback. So where an answer is needed, `LastHop` stands before
it, and makes the hop to the extender once the real server has authorized the call and found the
pod. Handovers and a blocked network are in cli/test_plugin.py.
"""

import contextlib
import json
import os
import re
import socket
import subprocess
import sysconfig
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection

import pytest
from click.testing import CliRunner

from extender.cli import plugin
from extender.kube import pod_proxy
from testbed.objects import labelled, members, node, pod, pod_group, resource
from testbed.processes import free_port
from testbed.waiting import wait_until
from tests.cli.test_gangs import assert_fails
from tests.e2e.proxy import Proxy, _Relay
from tests.manifests.shipped import read

HOME = "gang-extender"
RBAC = "rbac.authorization.k8s.io/v1"
USER = "system:serviceaccount:ml:researcher"
[VIEWER] = read("scheduler/viewer-role.yaml")


class LastHop(Proxy):
    def __init__(self, cluster):
        super().__init__(cluster)
        self.RequestHandlerClass = _Hop
        self.ports = {}
        """Of each pod's --status-bind."""


class _Hop(_Relay):
    def _reply(self, status, headers, pieces):
        body = b"".join(pieces)
        call = re.search(r"/pods/([^/]+):8889/proxy(/.*)", self.path)
        if call and call[1] in self.server.ports and b"address not allowed" in body:
            connection = HTTPConnection("127.0.0.1", self.server.ports[call[1]], timeout=10)
            with contextlib.closing(connection):
                connection.request("GET", call[2])
                reply = connection.getresponse()
                status, headers, body = reply.status, reply.getheaders(), reply.read()
        super()._reply(status, headers, [body])


class Researcher:
    def __init__(self, cluster, network):
        self.cluster, self.network = cluster, network
        self.granted = []
        cluster.create(*(resource("v1", "Namespace", name) for name in ("ml", "ops", HOME)))
        cluster.create(resource("v1", "ServiceAccount", "researcher", "ml"))
        account = "/api/v1/namespaces/ml/serviceaccounts/researcher"
        token = cluster.call("POST", f"{account}/token", {"spec": {}})["status"]["token"]
        self.kubeconfig = network.kubeconfig(token)
        config = json.loads(self.kubeconfig.read_text())
        config["contexts"][0]["context"]["namespace"] = "ml"
        self.kubeconfig.write_text(json.dumps(config))

    def grant(self, namespace=HOME, rules=VIEWER["rules"]):
        """Without a namespace, in all of them."""
        kind, name = "Role" if namespace else "ClusterRole", f"viewer-{len(self.granted)}"
        role = resource(RBAC, kind, name, namespace, rules=rules)
        whom = {
            "roleRef": {"kind": kind, "name": name},
            "subjects": [{"kind": "User", "name": USER}],
        }
        self.granted += [role, resource(RBAC, f"{kind}Binding", name, namespace, **whom)]
        self.cluster.create(*self.granted[-2:])
        assert wait_until(lambda: self._may(namespace, rules[0]), 10)

    def _may(self, namespace, rule):
        """The API server learns of a role through a cache of its own."""
        what = {"namespace": namespace, "name": "gang-scheduler", "verb": rule["verbs"][0]}
        what["group"] = rule["apiGroups"][0]
        what["resource"], _, what["subresource"] = rule["resources"][0].partition("/")
        review = {"spec": {"user": USER, "resourceAttributes": what}}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return self.cluster.call("POST", reviews, review)["status"]["allowed"]

    def asks(self, line):
        return CliRunner().invoke(plugin.main, ["--kubeconfig", self.kubeconfig, *line.split()])


@pytest.fixture
def researcher(idle, monkeypatch):
    monkeypatch.setattr(pod_proxy, "HANDOVER_SECONDS", 0)
    monkeypatch.delenv("GANG_EXTENDER_INSTALL_NAMESPACE", raising=False)
    with LastHop(idle) as network:
        user = Researcher(idle, network)
        yield user
        idle.delete(*user.granted)


def lease(holder, namespace=HOME, age=0):
    renewed = (datetime.now(UTC) - timedelta(seconds=age)).isoformat(timespec="microseconds")
    spec = {"holderIdentity": holder, "renewTime": renewed, "leaseDurationSeconds": 120}
    return resource("coordination.k8s.io/v1", "Lease", "gang-scheduler", namespace, spec=spec)


def run_pod(cluster, name, namespace=HOME):
    item = pod(name, namespace=namespace, nodeName="control-plane")
    cluster.create(labelled(item, {"app.kubernetes.io/name": "gang-scheduler"}))
    cluster.patch(item, {"status": {"phase": "Running", "podIP": "127.0.0.1"}})


def start_extender(researcher, name):
    port = researcher.network.ports[name] = free_port()
    following = f"--follow-lease={HOME}/gang-scheduler", f"--lease-identity={name}"
    researcher.cluster.start_extender(f"--status-bind=127.0.0.1:{port}", *following)


def test_researcher_asks_the_leaders_extender_with_kubectl_and_the_shipped_role(idle, researcher):
    leader = socket.gethostname()
    if not re.fullmatch(r"[a-z0-9][-a-z0-9.]*", leader):
        pytest.skip("kube-scheduler signs the Lease with this host's name, which no pod can have")
    researcher.grant()
    run_pod(idle, leader)
    run_pod(idle, "a-standby")
    idle.create(node("only"))
    for namespace in "ml", "default":
        idle.create(pod_group("train", 2, namespace))
        idle.create(*members("train", 2, gpus=8, namespace=namespace))
    election = "--leader-elect-resource-name=gang-scheduler", "--leader-elect=true"
    idle.start_scheduler(
        idle.scheduler_config(), *election, f"--leader-elect-resource-namespace={HOME}"
    )
    start_extender(researcher, leader)
    assert wait_until(lambda: "1 of 2 members fit" in researcher.asks("gangs").stdout, 30)

    scripts = sysconfig.get_path("scripts")
    done = subprocess.run(
        [idle.programs["kubectl"], "gang", "explain", "train"],
        env=os.environ | {"KUBECONFIG": str(researcher.kubeconfig), "PATH": scripts},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.stdout.startswith("gang ml/train: waiting"), done.stderr

    def listed(flags):
        return {
            each["name"] for each in json.loads(researcher.asks(f"gangs --json {flags}").stdout)
        }

    assert listed("") == {"ml/train"}
    assert listed("-A --state waiting") == {"ml/train", "default/train"}
    assert researcher.asks("queues").stderr == "no queues\n"
    assert_fails(researcher.asks("explain absent"), 1, "gang ml/absent has neither pods")


def test_call_reaches_the_real_proxy_which_refuses_a_pod_on_loopback(idle, researcher):
    researcher.grant()
    run_pod(idle, "one")
    idle.create(lease("one_uuid"))
    assert_fails(researcher.asks("gangs"), 2, "pod gang-extender/one has no address that the API")
    [call] = researcher.network.seen("/proxy/")
    assert call.line == "GET /api/v1/namespaces/gang-extender/pods/one:8889/proxy/gangs"
    assert call.status == 400


def test_missing_right_is_named_with_the_command_that_grants_it(idle, researcher):
    run_pod(idle, "one")
    idle.create(lease("one_uuid"))
    advice = f"create rolebinding NAME --role gang-scheduler-viewer --user {USER}"
    result = researcher.asks("gangs")
    assert_fails(result, 2, 'cannot get resource "leases"')
    assert advice in result.stderr
    assert "--install-namespace" in result.stderr

    researcher.grant(rules=[rule for rule in VIEWER["rules"] if rule["resources"] == ["leases"]])
    result = researcher.asks("gangs")
    assert_fails(result, 2, 'cannot get resource "pods/proxy"')
    assert advice in result.stderr


def test_install_without_a_leader_says_what_is_wrong_at_each_stage(idle, researcher):
    researcher.grant()
    assert_fails(researcher.asks("gangs"), 2, "there is no Lease gang-scheduler; install it")

    idle.create(held := lease("gone_uuid"))
    assert_fails(researcher.asks("explain train"), 2, "gone holds the Lease, but does not exist")

    idle.patch(held, lease("gone_uuid", age=300))
    result = researcher.asks("gangs")
    assert_fails(result, 2, "has expired: pod gang-extender/gone last renewed it at 20")
    assert "the scheduler has no pods" in result.stderr

    run_pod(idle, "one")
    idle.create(pod("unrelated", namespace=HOME))
    idle.patch(held, lease(""))
    why = "nobody holds Lease gang-extender/gang-scheduler, so no extender is active"
    assert_fails(researcher.asks("gangs"), 2, f"{why} (one is Running)")


def test_standby_is_not_taken_for_an_empty_cluster(idle, researcher):
    researcher.grant()
    run_pod(idle, "one")
    idle.create(lease("one_uuid"))
    start_extender(researcher, "two")
    researcher.network.ports["one"] = researcher.network.ports["two"]
    assert_fails(researcher.asks("gangs"), 2, 'its extender says "this extender is on standby')


def test_install_elsewhere_is_named_or_is_found_by_one_who_may_list_leases(idle, researcher):
    researcher.grant("ops")
    run_pod(idle, "one", "ops")
    idle.create(lease("one_uuid", "ops"), lease("left-behind_uuid", age=300))
    reached = "pod ops/one has no address"
    assert_fails(researcher.asks("gangs"), 2, "name that with --install-namespace")
    assert_fails(researcher.asks("gangs --install-namespace ops"), 2, reached)

    leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"]}
    researcher.grant("", [leases | {"resourceNames": ["gang-scheduler"], "verbs": ["list"]}])
    assert_fails(researcher.asks("gangs"), 2, reached)

    researcher.grant("ml")
    idle.create(lease("other_uuid", "ml"))
    assert_fails(researcher.asks("gangs"), 2, "in several namespaces: ml, ops; choose one")
