"""Certificates: which are trusted, and how ours are kept."""

import base64
import shutil
import socket
import ssl
import subprocess
import tempfile

import pytest
import urllib3

from extender.kube.errors import ApiError
from tests.kube.scripted import Scripted, ok

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
either_way = pytest.mark.parametrize("lean", [False, True], ids=["urllib3", "lean"])

EXTENSIONS = """
[req]
distinguished_name = name
[name]
[authority]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
subjectKeyIdentifier = none
authorityKeyIdentifier = none
[leaf]
subjectAltName = IP:127.0.0.1
subjectKeyIdentifier = none
authorityKeyIdentifier = none
"""


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    """Without key identifiers, as older EKS and GKE clusters have them."""
    folder = tmp_path_factory.mktemp("pki")
    (folder / "config").write_text(EXTENSIONS)
    signed = "leaf -CA ca.crt -CAkey ca.key"
    for name, kind in {
        "ca": "authority",
        "other": "authority",
        "api": signed,
        "me": signed,
    }.items():
        command = (
            "openssl req -x509 -config config -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
            f" -subj /CN={name} -out {name}.crt -keyout {name}.key -extensions {kind}"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def tls(pki):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pki / "api.crt", pki / "api.key")
    context.load_verify_locations(pki / "ca.crt")
    return context


@pytest.fixture
def server(tls):
    scripted = Scripted()
    scripted.socket = tls.wrap_socket(scripted.socket, server_side=True)
    scripted.url = scripted.url.replace("http", "https")
    scripted.says(ok())
    with scripted:
        yield scripted


def as_on_python_3_13(make):
    def strict(*arguments, **keywords):
        context = make(*arguments, **keywords)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    return strict


@either_way
def test_authority_without_key_identifiers_is_trusted(server, connect, pki, monkeypatch, lean):
    for module, name in (
        (ssl, "create_default_context"),
        (urllib3.connection, "create_urllib3_context"),
    ):
        monkeypatch.setattr(module, name, as_on_python_3_13(getattr(module, name)))
    strict = ssl.create_default_context(cafile=pki / "ca.crt")
    with (
        socket.create_connection(server.server_address) as plain,
        pytest.raises(ssl.SSLCertVerificationError, match="Key Identifier"),
    ):
        strict.wrap_socket(plain, server_hostname="127.0.0.1")
    client = connect(**{"certificate-authority": str(pki / "ca.crt")})
    assert client.call("GET", "/api", lean=lean) == b"{}"


@either_way
@pytest.mark.parametrize(("authority", "name"), [("other", ""), ("ca", "another.example")])
def test_server_is_still_verified(server, connect, pki, authority, name, lean):
    cluster = {"certificate-authority": str(pki / f"{authority}.crt")}
    client = connect(**cluster, **({"tls-server-name": name} if name else {}))
    with pytest.raises(ApiError, match="is not trusted"):
        client.call("GET", "/api", lean=lean)
    assert server.requests == []


@either_way
@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_verification_can_be_turned_off(connect, lean):
    assert connect(**{"insecure-skip-tls-verify": True}).call("GET", "/api", lean=lean) == b"{}"


def test_renewed_authority_is_picked_up(connect, pki, tmp_path):
    shutil.copy(pki / "other.crt", tmp_path / "ca.crt")
    client = connect(**{"certificate-authority": "ca.crt"})
    shutil.copy(pki / "ca.crt", tmp_path / "ca.crt")
    with pytest.raises(ApiError, match="is not trusted"):
        client.call("GET", "/api")
    assert client.call("GET", "/api") == b"{}"


@either_way
def test_inline_key_is_used_and_is_on_no_disk(tls, connect, pki, tmp_path, monkeypatch, lean):
    def inline(name):
        return base64.b64encode((pki / name).read_bytes()).decode()

    tls.verify_mode = ssl.CERT_REQUIRED
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    user = {"client-certificate-data": inline("me.crt"), "client-key-data": inline("me.key")}
    client = connect(user, **{"certificate-authority-data": inline("ca.crt")})
    assert list(scratch.iterdir()) == []
    assert client.call("GET", "/api", lean=lean) == b"{}"
