"""Finding credentials, renewing them, and saying what is wrong with them."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from kubernetes.config import incluster_config

from extender.kube.client import Client
from extender.kube.credentials import Credentials
from extender.kube.errors import ApiError, SetupError
from extender.kube.route import proxy_for
from tests.kube.scripted import failure, kubeconfig, ok


def plugin(code):
    version = "client.authentication.k8s.io/v1"
    return {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", code]}}


def tokens(server):
    return [request.headers["Authorization"] for request in server.requests]


def test_kubernetes_is_not_imported_before_it_is_needed():
    code = "import sys, extender.kube.reflector, extender.kube.writes; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "extender.kube.client" in modules
    assert not {"kubernetes", "gevent"} & set(modules)


def test_named_file_comes_before_the_cluster_and_that_before_the_usual_file(
    tmp_path, monkeypatch, server
):
    def write(path, name):
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(kubeconfig({"server": f"{server.url}/{name}"}, {})))
        return str(path)

    write(tmp_path / ".kube" / "config", "home")
    assert Credentials(None).server.endswith("/home")

    (tmp_path / "token").write_text("of-the-pod")
    (tmp_path / "ca.crt").write_text("not read by this test")
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(tmp_path / "ca.crt"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(server.server_port))
    with pytest.raises(SetupError, match="ServiceAccount: its certificate authority is no PEM"):
        Credentials(None)

    monkeypatch.setenv("KUBECONFIG", f"{tmp_path}/absent:{write(tmp_path / 'listed', 'listed')}")
    assert Credentials(None).server.endswith("/listed")

    assert Credentials(write(tmp_path / "named", "named")).server.endswith("/named")


def test_missing_kubeconfig_is_named(tmp_path):
    with pytest.raises(SetupError, match=f"kubeconfig {tmp_path}/absent does not exist"):
        Client.connect(f"{tmp_path}/absent")
    with pytest.raises(SetupError, match=r"no kubeconfig at ~/\.kube/config; .* --kubeconfig"):
        Client.connect(None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"users:\n- token: 'secret\n", "is not valid YAML"),
        (b"just words", "not laid out as a kubeconfig"),
        (b"[1, 2]", "not laid out as a kubeconfig"),
        (b"clusters: 7", "not laid out as a kubeconfig"),
        (b"kind: Config", "current-context"),
        (b"\x00\xff\xfe", "not text in UTF-8"),
    ],
)
def test_garbled_kubeconfig_gives_one_line_without_its_secrets(tmp_path, content, cause):
    (tmp_path / "config").write_bytes(content)
    with pytest.raises(SetupError, match=f"^cannot use kubeconfig .*{cause}.*$") as caught:
        Client.connect(str(tmp_path / "config"))
    assert "'secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("cluster", "user", "cause"),
    [
        ({"server": "127.0.0.1:6443"}, {}, "no http:// or https:// address"),
        ({"certificate-authority": "absent.crt"}, {}, "does not exist: .*absent.crt"),
        ({"certificate-authority-data": "bm8="}, {}, "certificate authority is no PEM"),
        ({}, {"client-certificate-data": "bm8=", "client-key-data": "bm8="}, "no matching PEM"),
        ({}, {"token": "two\nlines"}, "line break"),
        ({}, plugin("raise SystemExit('please log in')"), "plugin failed: .*please log in"),
        ({"proxy-url": "gopher://127.0.0.1"}, {}, "cannot use the proxy"),
        ({"proxy-url": "http://me:secret@127.0.0.1:port"}, {}, "cannot use the proxy(?!.*secret)"),
        ({}, {"as-groups": ["ml"]}, "need a user in `as`"),
        ({}, {"as": "two\nlines"}, "line break"),
        ({}, {"as": "me", "as-groups": "ml"}, "as-groups"),
    ],
)
def test_unusable_setting_is_found_before_any_call(server, connect, cluster, user, cause, caplog):
    with pytest.raises(SetupError, match=cause):
        connect(user, **{"server": server.url.replace("http", "https"), **cluster})
    assert not caplog.records


def test_cluster_without_a_server_is_not_taken_for_localhost(tmp_path):
    (tmp_path / "config").write_text(json.dumps(kubeconfig({"insecure-skip-tls-verify": 1}, {})))
    with pytest.raises(SetupError, match="names no server"):
        Credentials(str(tmp_path / "config"))


def test_folder_is_no_kubeconfig(tmp_path):
    with pytest.raises(SetupError, match="Is a directory"):
        Credentials(str(tmp_path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("dump", [yaml.safe_dump, lambda config: json.dumps(config, indent="\t")])
def test_kubeconfig_is_read_as_editors_save_it(server, tmp_path, encoding, dump):
    text = dump(kubeconfig({"server": server.url}, {"token": "secret"}))
    (tmp_path / "config").write_text(text, encoding=encoding, newline="\r\n")
    server.says(ok())
    Client.connect(str(tmp_path / "config")).call("GET", "/api")
    assert tokens(server) == ["Bearer secret"]


def test_expired_token_is_renewed_for_each_request(server, connect):
    client = connect(
        plugin(
            "import json, uuid; print(json.dumps({'kind': 'ExecCredential',"
            "'apiVersion': 'client.authentication.k8s.io/v1', 'status':"
            "{'token': uuid.uuid4().hex, 'expirationTimestamp': '2001-01-01T00:00:00Z'}}))"
        )
    )
    server.says(ok(), ok())
    client.call("GET", "/a")
    client.call("GET", "/b")
    assert len(set(tokens(server))) == 2


def test_refused_token_is_read_again_from_its_file(server, connect, tmp_path):
    (tmp_path / "token").write_text("old\n")
    client = connect({"tokenFile": "token"})
    (tmp_path / "token").write_text("new\n")
    server.says(failure(401), ok())
    client.call("GET", "/a")
    assert tokens(server) == ["Bearer old", "Bearer new"]


def test_all_calls_that_bore_a_replaced_token_are_sent_again(server, connect, tmp_path):
    (tmp_path / "token").write_text("old")
    client = connect({"tokenFile": "token"})
    (tmp_path / "token").write_text("new")
    together = threading.Barrier(4, timeout=10)
    server.says(*[ok(status=401, first=together.wait)] * 4, *[ok()] * 4)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: client.call("POST", "/binding", {}), range(4)))
    assert replies == [b"{}"] * 4
    assert tokens(server) == ["Bearer old"] * 4 + ["Bearer new"] * 4


def test_token_of_another_cluster_is_never_sent(server, connect):
    client = connect({"token": "ours"})
    connect({"token": "theirs"}, server=f"{server.url}/other")
    server.says(failure(401), ok())
    with pytest.raises(ApiError, match="401"):
        client.call("GET", "/a")
    assert tokens(server) == ["Bearer ours"]


@pytest.mark.parametrize(
    ("address", "proxy_url", "chosen"),
    [
        ("https://api.example", "", "http://proxy.example:3128"),
        ("http://api.example", "", ""),
        ("https://api.inner.example", "", ""),
        ("https://localhost:6443", "", ""),
        ("https://127.0.0.2:6443", "", ""),
        ("https://[::1]:6443", "", ""),
        ("https://api.inner.example", "http://own.example", "http://own.example"),
        ("https://localhost:6443", "http://own.example", "http://own.example"),
    ],
)
def test_proxy_is_chosen_as_kubectl_chooses_it(monkeypatch, address, proxy_url, chosen):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", ".inner.example")
    assert proxy_for(address, proxy_url) == chosen
