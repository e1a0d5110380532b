"""A repository of today's files, and a cluster on which to try what is installed from it."""

import json
from pathlib import Path
from signal import SIGTERM

import pytest

from testbed import crds
from testbed.objects import members, nodes, pod_group
from testbed.rig import Rig, run
from testbed.wipe import wipe
from tests.install.shell import sh

CHECKOUT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """Uncommitted changes are in it, and what .gitignore names is not."""
    folder = tmp_path_factory.mktemp("repository")
    git = "git", "-C", folder, "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=0"
    sh(*git, "init")
    sh(*git, f"--work-tree={CHECKOUT}", "add", "--all")
    sh(*git, "commit", "--no-verify", "--message=Today's files")
    sh(*git, "checkout", ".")
    return folder


@pytest.fixture(scope="session")
def cluster(programs):
    with Rig(programs=programs) as rig:
        rig.install_crd(crds.PLUGINS)
        yield rig


@pytest.fixture
def serve_and_replay(cluster, tmp_path, monkeypatch):
    """Schedule a gang with this command, far from the checkout, and replay what it recorded."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def check(*command):
        cluster.command = tuple(map(str, command))
        cluster.start("--record", "run.jsonl")
        cluster.create(*nodes(2), pod_group("train", 2), *members("train", 2, gpus=8))
        cluster.expect("train", 2)
        assert cluster.kill("extender", SIGTERM) == 0
        done = run("replay", "run.jsonl", "--json", "--html", "run.html", command=cluster.command)
        assert done.returncode == 0, done.stdout + done.stderr
        assert json.loads(done.stdout)["calls"] >= 4
        assert "default/train" in Path("run.html").read_text()

    yield check
    cluster.forget()
    wipe(cluster)
