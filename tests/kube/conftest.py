import json

import pytest

from extender.kube.client import Client
from tests.kube.scripted import Scripted, kubeconfig


@pytest.fixture(autouse=True)
def nowhere(monkeypatch, tmp_path):
    """No cluster, kubeconfig or proxy of the machine that runs the tests is ever found."""
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.delenv(name.upper(), raising=False)
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def server():
    with Scripted() as scripted:
        yield scripted


@pytest.fixture
def connect(server, tmp_path):
    def connect(user=None, **cluster):
        path = tmp_path / "kubeconfig"
        config = kubeconfig({"server": server.url, **cluster}, user or {"token": "secret"})
        path.write_text(json.dumps(config))
        return Client.connect(str(path))

    return connect


@pytest.fixture
def client(connect):
    return connect()
