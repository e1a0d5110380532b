import shutil
import ssl
import subprocess
from copy import copy
from http.client import HTTPSConnection

import pytest

from extender.server.options import Tls
from extender.server.tls import Certificates
from testbed.objects import members, pod_group
from testbed.processes import free_port
from tests.server.scripted import answer, serving

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")


def self_signed(folder, name):
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -addext subjectAltName=IP:127.0.0.1"
    files = ["-subj", f"/CN={name}", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return certificate, key


@pytest.fixture(scope="module")
def caller(tmp_path_factory):
    """Gives the extender as a client with that certificate sees it, or else its status listener."""
    folder = tmp_path_factory.mktemp("tls")
    keys = {name: self_signed(folder, name) for name in ("extender", "scheduler", "stranger")}
    with serving() as extender:
        status = copy(extender)
        status.port = free_port()

        def caller(name):
            if name == "probe":
                return status
            context = ssl.create_default_context(cafile=keys["extender"][0])
            if name in keys:
                context.load_cert_chain(*keys[name])
            seen = copy(extender)
            seen.connect = lambda: HTTPSConnection(
                "127.0.0.1", extender.port, context=context, timeout=30
            )
            return seen

        extender.spawn(
            *("--tls-cert", keys["extender"][0], "--tls-key", keys["extender"][1]),
            *("--tls-client-ca", keys["scheduler"][0], "--status-bind", f"127.0.0.1:{status.port}"),
        )
        status.wait_for(lambda: status.get("/readyz")[0] == 200)
        yield caller
        assert "Traceback" not in extender.log()


def gang(scheduler, name, size):
    pods = members(name, size)
    scheduler.api.add(pod_group(name, size), *pods)
    scheduler.wait_for(lambda: scheduler.filter(pods[0])["NodeNames"])
    return pods


@pytest.mark.parametrize("name", ["stranger", "nobody"])
def test_client_without_a_certificate_from_the_authority_is_turned_away(caller, name):
    with pytest.raises(OSError, match=r"alert|EOF|reset|Broken pipe"):
        caller(name).get("/healthz")


def test_gang_is_bound_over_tls(caller):
    scheduler = caller("scheduler")
    links = [scheduler.bind(member) for member in gang(scheduler, "train", 2)]
    assert [answer(link) for link in links] == [(200, {"Error": ""})] * 2


def test_closed_tls_connection_gives_the_plan_up(caller):
    scheduler = caller("scheduler")
    staying, leaving = map(scheduler.bind, gang(scheduler, "left", 3)[:2])
    scheduler.wait_for(lambda: caller("probe").metric("parked_binds") == 2)
    leaving.close()
    assert answer(staying)[1]["Error"]


def test_renewed_files_are_taken_up_and_half_written_ones_are_not(tmp_path):
    certificate, key = self_signed(tmp_path, "extender")
    certificates = Certificates(Tls(certificate, key, certificate))
    first = certificates.context()
    key.write_text("")
    assert certificates.context() is first
    self_signed(tmp_path, "extender")
    assert certificates.context().get_ca_certs() != first.get_ca_certs()
