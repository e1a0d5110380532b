"""`kubectl gang`: its flags, and the faults that e2e/test_plugin.py cannot have a cluster show."""

import json
import os
import socket
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner
from kubernetes.config import incluster_config

from extender.cli import plugin
from extender.kube import install, pod_proxy
from extender.kube.credentials import Credentials
from tests.cli.test_gangs import assert_fails
from tests.kube.scripted import Reply, Scripted, failure, kubeconfig, ok
from tests.manifests.shipped import container, read

PODS = "/api/v1/namespaces/gang-extender/pods"
STANDBY = ok({"Error": "this extender is on standby; ask the active one."}, status=503)
SYNCING = ok({"Error": "the cache is not synced yet; pods are being listed"}, status=503)
REFUSED = failure(503, "ServiceUnavailable", "error trying to reach service: connection refused")

# These two have the fields of the first release, and no others.
TRAIN = {
    "name": "ml/train",
    "state": "waiting",
    "minimum": 1,
    "placed": 0,
    "pending": 1,
    "waited": 5.05,
    "place": 1,
    "priority": 0,
    "reason": "gang ml/train: 0 of 1 members fit; short of nvidia.com/gpu",
}
EXPLAINED = TRAIN | {
    "members": [{"name": "train-0", "uid": "u", "standing": "pending", "node": "", "planned": ""}],
    "fit": 0,
    "short": {"nvidia.com/gpu": 8},
    "ruled_out": {},
    "unjudged": [],
    "ahead": [],
    "holders": [{"name": "gang ml/old", "how": "running", "amounts": {"nvidia.com/gpu": 8}}],
    "suggestions": ["1 more node like node-0"],
}
LISTED = ok([TRAIN | {"name": f"{namespace}/train"} for namespace in ("default", "ml", "vision")])


def lease(holder="one_uuid"):
    now = datetime.now(UTC).isoformat()
    return ok({"spec": {"holderIdentity": holder, "renewTime": now, "leaseDurationSeconds": 600}})


def config(url, current="ml", **namespaces):
    """With a context for each keyword."""
    contexts = [
        {"name": name, "context": {"cluster": "test", "user": "test", "namespace": namespace}}
        for name, namespace in namespaces.items()
    ]
    fields = {"current-context": current, "contexts": contexts}
    return json.dumps(kubeconfig({"server": url}, {"token": "secret"}) | fields)


@pytest.fixture
def api(tmp_path, monkeypatch):
    with Scripted() as server:
        (tmp_path / "config").write_text(config(server.url, ml="ml", seeing="vision", bare=None))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
        monkeypatch.setenv("GANG_EXTENDER_INSTALL_NAMESPACE", "gang-extender")
        monkeypatch.setattr(pod_proxy, "HANDOVER_SECONDS", 0)
        yield server


def gang(line):
    return CliRunner().invoke(plugin.main, line.split())


def names(result):
    assert result.exit_code == 0, result.output
    return [row.split()[1] for row in result.stdout.splitlines()[1:]]


def proxied(api):
    return [each.path.removeprefix(f"{PODS}/") for each in api.requests if "/proxy/" in each.path]


@pytest.mark.parametrize(
    ("line", "namespaces"),
    [
        ("gangs", "ml"),
        ("gangs -n vision", "vision"),
        ("-n vision gangs", "vision"),
        ("-n default gangs --namespace=vision", "vision"),
        ("gangs --context seeing", "vision"),
        ("--context seeing gangs -n ml", "ml"),
        ("gangs --context bare", "default"),
        ("gangs -A", "default ml vision"),
        ("-A gangs -n ml", "default ml vision"),
        ("gangs -A --state running", ""),
    ],
)
def test_namespace_is_chosen_as_kubectl_chooses_it(api, line, namespaces):
    api.says(lease(), LISTED)
    assert names(gang(line)) == [f"{each}/train" for each in namespaces.split()]


@pytest.mark.parametrize(
    ("words", "route"),
    [
        ("train", "ml/train"),
        ("train -n vision", "vision/train"),
        ("vision/train", "vision/train"),
        ("vision/train -n vision", "vision/train"),
        ("a?b#%41", "ml/a%3Fb%23%2541"),
    ],
)
def test_gang_is_named_with_or_without_its_namespace(api, words, route):
    api.says(lease(), ok(EXPLAINED))
    assert gang(f"explain {words}").exit_code == 0
    assert proxied(api) == [f"one:8889/proxy/gangs/{route}"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("explain train -A", "name one with -n"),
        ("explain ml/train -n vision", "gang ml/train is not in --namespace vision"),
        ("explain ml/", "is not NAMESPACE/NAME"),
        ("explain \x07", "is not a gang's name"),
        ("gangs -n ML", "'ML' is not the name of a namespace"),
        ("gangs --install-namespace a/b", "'a/b' is not the name of a namespace"),
        ("gangs --context absent", "no context 'absent'; see kubectl config get-contexts"),
        ("gangs --kubeconfig absent", "kubeconfig absent does not exist"),
    ],
)
def test_bad_input_is_named_before_any_call(api, line, cause):
    result = gang(line)
    assert (result.exit_code, api.requests) == (2, [])
    assert cause in result.stderr


def test_install_namespace_flag_beats_its_variable_on_either_side_of_the_command(api):
    for line in "--install-namespace ops gangs", "gangs --install-namespace ops":
        api.says(lease(), LISTED)
        assert names(gang(line)) == ["ml/train"]
        assert ["/namespaces/ops/" in each.path for each in api.requests] == [True, True]


def test_first_kubeconfig_to_name_a_current_context_decides(api, tmp_path, monkeypatch):
    files = {"none": "", "first": "seeing", "last": "ml"}
    for name, current in files.items():
        (tmp_path / name).write_text(config(api.url, current, ml="ml", seeing="vision"))
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(str(tmp_path / name) for name in files))
    api.says(lease(), LISTED)
    assert names(gang("gangs")) == ["vision/train"]


def test_in_a_pod_its_own_namespace_counts_unless_there_is_a_kubeconfig(api, tmp_path, monkeypatch):
    for file, text in {"token": "of-the-pod", "ca.crt": "unread", "namespace": "lab\n"}.items():
        (tmp_path / file).write_text(text)
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(tmp_path / "ca.crt"))
    monkeypatch.setattr("extender.kube.credentials._tls", lambda _: None)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(api.server_port))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.delenv("POD_NAMESPACE", raising=False)
    assert Credentials.as_kubectl(None, None).namespace == "lab"

    monkeypatch.setenv("POD_NAMESPACE", "told")
    assert Credentials.as_kubectl(None, None).namespace == "told"

    (tmp_path / ".kube").mkdir()
    (tmp_path / "config").rename(tmp_path / ".kube" / "config")
    assert Credentials.as_kubectl(None, None).namespace == "ml"


def test_extender_of_the_first_release_is_understood(api):
    api.says(lease(), ok(EXPLAINED))
    explained = gang("explain train").stdout
    assert "gang ml/old" in explained
    assert "1 more node like node-0" in explained
    api.says(lease(), ok({"Error": "no route for GET /queues"}, status=404))
    assert_fails(gang("queues"), 2, "new enough to have queues")


@pytest.mark.parametrize("fault", [STANDBY, REFUSED, failure(404, "NotFound")])
def test_failover_after_the_lease_was_read_is_followed(api, fault):
    api.says(lease("one_uuid"), fault, lease("two_uuid"), LISTED)
    assert names(gang("gangs")) == ["ml/train"]
    assert proxied(api) == ["one:8889/proxy/gangs", "two:8889/proxy/gangs"]


def test_handover_is_waited_for(api):
    api.says(lease(""), lease("two_uuid"), STANDBY, lease("two_uuid"), LISTED)
    assert names(gang("gangs")) == ["ml/train"]


def test_lease_that_keeps_changing_hands_is_not_chased_for_ever(api):
    api.says(lease("a_1"), STANDBY, lease("b_1"), STANDBY, lease("c_1"), STANDBY, lease("d_1"))
    assert_fails(gang("gangs"), 2, "is changing hands; try again")


def test_extender_that_stays_syncing_is_quoted(api):
    api.says(*[lease(), SYNCING] * pod_proxy.TRIES, lease())
    result = gang("gangs")
    assert_fails(result, 2, 'says "the cache is not synced yet; pods are being listed"')
    assert "kubectl -n gang-extender logs one" in result.stderr


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (REFUSED, "connection refused"),
        (Reply([b"<h1>Gateway\nTimeout\x1b</h1>"], 504), r"Gateway Timeout\x1b"),
        (ok(then="stall"), "did not answer in time"),
    ],
)
def test_pod_that_the_api_server_cannot_reach_points_to_the_network(api, monkeypatch, reply, cause):
    if reply.then == "stall":
        monkeypatch.setattr(pod_proxy, "SILENCE_SECONDS", 0.1)
    api.says(lease(), reply, lease())
    result = gang("gangs")
    assert_fails(result, 2, "the API server gets no answer from pod gang-extender/one")
    assert cause in result.stderr
    assert "NetworkPolicy or firewall" in result.stderr


def test_pod_that_is_no_extender_is_named(api):
    api.says(lease(), ok({"hello": "world"}))
    assert_fails(gang("gangs"), 2, "pod gang-extender/one does not answer as an extender does")


@pytest.mark.parametrize("holder", ["someone", "https:one_uuid", "one/log?_uuid", "\x1b[2J_uuid"])
def test_holder_that_is_no_pods_name_enters_no_path(api, holder):
    api.says(lease(holder))
    assert_fails(gang("gangs"), 2, "which names no pod")
    assert len(api.requests) == 1


def test_api_server_that_is_down_or_refuses_the_token_is_not_blamed_on_the_scheduler(api, tmp_path):
    api.says(failure(401, "Unauthorized"))
    assert_fails(gang("gangs"), 2, "refused the credential of kubeconfig")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        (tmp_path / "config").write_text(config(url, ml="ml"))
        assert_fails(
            gang("gangs --install-namespace="), 2, "check that kubectl reaches the cluster"
        )


def test_names_are_those_of_the_manifests():
    [deployment], [scheduler] = read("scheduler/deployment.yaml"), read("scheduler/config.yaml")
    labels = deployment["spec"]["template"]["metadata"]["labels"]
    assert read("scheduler/namespace.yaml")[0]["metadata"]["name"] == install.NAMESPACE
    assert read("scheduler/viewer-role.yaml")[0]["metadata"]["name"] == install.VIEWER_ROLE
    assert scheduler["leaderElection"]["resourceName"] == install.LEASE
    assert install.POD_LABEL in [f"{key}={value}" for key, value in labels.items()]
    assert f"--status-bind=:{install.STATUS_PORT}" in container(deployment, "extender")["args"]


def test_plugin_starts_without_the_heavy_libraries():
    script = "import sys, extender.cli.plugin; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "extender.kube.pod_proxy" in loaded
    assert not {"flask", "gevent", "kubernetes", "numpy"} & set(loaded)
