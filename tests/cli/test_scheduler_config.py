import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

from extender.cli import main

URL = "http://127.0.0.1:8888"
TLS = ("--tls-cert", "/tls/a.crt", "--tls-key", "/tls/a.key", "--tls-ca", "/tls/ca.crt")


def invoke(*flags):
    return CliRunner().invoke(main, ["scheduler-config", *flags])


def config(*flags, url=URL):
    return yaml.safe_load(invoke("--url", url, *flags).stdout)


def test_only_bind_may_take_long():
    deciding, binding = config(url=f"{URL}/")["extenders"]
    verbs = [deciding.get(f"{verb}Verb") for verb in ("filter", "prioritize", "preempt", "bind")]
    assert (verbs, deciding["httpTimeout"]) == (["filter", "prioritize", "preempt", None], "5s")
    assert (binding["bindVerb"], binding["httpTimeout"]) == ("bind", "1h")
    assert deciding["urlPrefix"] == binding["urlPrefix"] == URL


def test_no_pod_gets_past_the_extender():
    for entry in config()["extenders"]:
        assert entry["ignorable"] is False
        assert "managedResources" not in entry


def test_default_scheduler_keeps_its_lease():
    printed = config()
    assert printed["profiles"] == [{"schedulerName": "default-scheduler"}]
    assert "leaderElection" not in printed


def test_second_scheduler_has_a_profile_for_each_name_and_a_lease_of_its_own():
    printed = config(*(f"--scheduler-name={name}" for name in ("gangs", "007", "gangs")))
    assert printed["profiles"] == [{"schedulerName": "gangs"}, {"schedulerName": "007"}]
    assert printed["leaderElection"] == {"resourceName": "gangs"}


def test_tls_files_go_into_both_entries():
    files = {"certFile": "/tls/a.crt", "keyFile": "/tls/a.key", "caFile": "/tls/ca.crt"}
    entries = config(*TLS, url="https://127.0.0.1:8888")["extenders"]
    assert [entry["tlsConfig"] for entry in entries] == [files, files]


@pytest.mark.parametrize(
    "url", ["127.0.0.1:8888", "ftp://a", "http://", "http://a:b", "http://[", "http://a?b", "a b"]
)
def test_unusable_url_is_rejected(url):
    result = invoke("--url", url)
    assert (result.exit_code, "is not a URL" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(TLS, "https"), (TLS[:4], "give all of"), (("--scheduler-name", "a_b"), "not a name")],
)
def test_flags_that_cannot_work_are_rejected(flags, cause):
    result = invoke("--url", URL, *flags)
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_it_imports_nothing_heavy():
    code = "import sys, extender.cli.scheduler_config; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"flask", "gevent", "kubernetes", "numpy"}.isdisjoint(modules)


def test_names_may_be_listed_with_commas():
    listed = invoke("--url", URL, "--scheduler-name", "a,b")
    repeated = invoke("--url", URL, "--scheduler-name", "a", "--scheduler-name", "b")
    assert (listed.exit_code, listed.stdout) == (0, repeated.stdout)
