import json
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from extender.cli import main
from extender.server import logs, master
from extender.server.options import Address, Following
from testbed.rig import run
from tests.server.scripted import serving


@pytest.fixture
def parsed(monkeypatch):
    """The options that these flags and variables would be served with."""

    def parsed(*flags, **variables):
        served = []
        monkeypatch.setattr(master, "serve", served.append)
        monkeypatch.setattr(logs, "configure", lambda _format: None)
        result = CliRunner().invoke(main, ["serve", *flags], env=variables)
        assert result.exit_code == 0, result.output
        return served[0]

    return parsed


def test_by_default_it_listens_on_loopback_alone(parsed):
    options = parsed()
    assert (options.bind, options.status_bind) == (Address("127.0.0.1", 8888), None)


def test_every_flag_is_also_an_environment_variable(parsed):
    assert all(flag.envvar for flag in main.get_command(None, "serve").params)
    options = parsed(GANG_EXTENDER_BIND="[::1]:99", GANG_EXTENDER_SCHEDULER_NAME="a b")
    assert (options.bind, options.settings.scheduler_names) == (Address("::1", 99), ("a", "b"))


def test_lease_is_followed_under_this_hosts_name(parsed):
    following = parsed("--follow-lease", "kube-system/gangs").following
    assert following == Following("kube-system", "gangs", socket.gethostname())


def one_line(*flags):
    done = run("serve", "--kubeconfig", "/no/kubeconfig", "--bind", "127.0.0.1:0", *flags)
    assert done.returncode != 0
    (line,) = done.stderr.splitlines()
    return line


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "/no/kubeconfig"),
        (["--bind", "8888"], "not HOST:PORT"),
        (["--bind", "127.0.0.1:70000"], "not HOST:PORT"),
        (["--bind", "0.0.0.0:0"], "--tls-client-ca, or --insecure"),
        (["--bind", ":0"], "--tls-client-ca, or --insecure"),
        (["--page-size", "0"], "--page-size"),
        (["--follow-lease", "gangs"], "not NAMESPACE/NAME"),
        (["--lease-identity", "me"], "needs --follow-lease"),
        (["--tls-cert", __file__], "give all of"),
        (["--tls-cert", __file__, "--tls-key", __file__, "--tls-client-ca", __file__], "not a PEM"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_work_is_told_in_one_line(flags, cause):
    assert cause in one_line(*flags)


def test_port_in_use_is_told_in_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"cannot listen on {address}: Address already in use" in one_line("--bind", address)


def test_failure_to_start_is_json_where_the_log_is():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        line = one_line("--bind", f"127.0.0.1:{taken.getsockname()[1]}", "--log-format", "json")
    assert "cannot listen" in json.loads(line)["message"]


def test_recording_that_cannot_be_created_is_told_in_one_line(tmp_path):
    with serving() as extender:
        flags = ("--kubeconfig", extender.kubeconfig, "--record", tmp_path / "absent" / "run.jsonl")
        assert "cannot record to" in one_line(*flags)


def test_master_imports_nothing_that_only_the_worker_needs():
    code = "import sys, extender.cli.serve, extender.server.master; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"flask", "kubernetes", "numpy", "urllib3"}.isdisjoint(modules)
