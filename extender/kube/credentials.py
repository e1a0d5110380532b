"""Where the API server is and how to prove who we are, as the `kubernetes` package finds it.

That package takes half a second to import, so it is imported only when credentials are loaded.
"""

import json
import logging
import os
import ssl
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Self

import urllib3
import yaml

from extender.kube.errors import NO_REPLY, ApiError, SetupError, one_line
from extender.kube.impersonation import impersonation
from extender.kube.route import Route

_AT_HOME = "~/.kube/config"


class _Loaded(NamedTuple):
    configuration: Any
    tls: ssl.SSLContext
    impersonation: list[tuple[str, str]]
    proxy_url: str
    pems: dict[str, bytes]
    """The content of each certificate and key, by its file. Those of inline ones are gone."""
    namespace: str


class Credentials:
    """From the file that is named or $KUBECONFIG; else the pod's own; else ~/.kube/config."""

    def __init__(self, kubeconfig: str | None, context: str | None = None) -> None:
        self._context = context
        is_named = kubeconfig or context or os.environ.get("KUBECONFIG")
        in_cluster = not is_named and bool(os.environ.get("KUBERNETES_SERVICE_HOST"))
        self._paths = "" if in_cluster else _find(kubeconfig)
        self.source = "the pod's ServiceAccount" if in_cluster else f"kubeconfig {self._paths}"
        self._loaded = self._load()
        self.server: str = self._loaded.configuration.host
        self.namespace = self._loaded.namespace or "default"
        """The context's, or the pod's own."""

    @classmethod
    def as_kubectl(cls, kubeconfig: str | None, context: str | None) -> Self:
        """kubectl prefers ~/.kube/config to the pod's own credentials, as in a notebook."""
        is_named = kubeconfig or os.environ.get("KUBECONFIG")
        return cls(_AT_HOME if not is_named and _exists(_AT_HOME) else kubeconfig, context)

    @property
    def impersonation(self) -> list[tuple[str, str]]:
        return self._loaded.impersonation

    def authorization(self) -> str:
        """The header's value now, if any. Tokens expire, so it is good for one request."""
        try:
            return _header(self._loaded.configuration.get_api_key_with_prefix("BearerToken"))
        except Exception as error:  # Plugins and identity providers raise what they like.
            message = f"cannot renew the token of {self.source}: {error}"
            raise ApiError(NO_REPLY, "NoToken", message) from error

    def reload(self) -> bool:
        """Read the source again, for a credential that was replaced. True if it has changed."""
        before = self._identity()
        try:
            fresh = self._load()
        except SetupError:
            return False
        # A kubeconfig may have been switched to another cluster, whose token is not ours to send.
        if fresh.configuration.host == self.server:
            self._loaded = fresh
        return self._identity() != before

    def files_changed(self) -> bool:
        """A certificate or key has been renewed since it was loaded."""
        return any(_content(file) not in (None, pem) for file, pem in self._loaded.pems.items())

    def route(self) -> Route:
        loaded = self._loaded
        server_name = loaded.configuration.tls_server_name or ""
        return Route(self.server, loaded.tls, server_name, loaded.proxy_url)

    def _identity(self) -> object:
        return self.authorization(), self.impersonation, list(self._loaded.pems.values())

    def _load(self) -> _Loaded:
        import kubernetes

        loaders: Any = kubernetes.config  # It has no annotations.
        # Unless a proxy is set, each look at the token searches the environment for one again.
        configuration = kubernetes.client.Configuration(proxy="")
        user: dict[str, Any] = {}
        try:
            with _raising_logged_errors(), _scratch_folder() as scratch:
                if self._paths:
                    loader = _loader(loaders.kube_config, self._paths, self._context, scratch)
                    loader.load_and_set(configuration)
                    user = loader._user.value if loader._user else {}
                    namespace = str(loader.current_context["context"].get("namespace") or "")
                else:
                    loaders.load_incluster_config(configuration)
                    namespace = _own_namespace(loaders.incluster_config.SERVICE_TOKEN_FILENAME)
                _check(configuration)
                files = configuration.ssl_ca_cert, configuration.cert_file, configuration.key_file
                pems = {file: Path(file).read_bytes() for file in files if file}
                tls = _tls(configuration)
            proxy_url = configuration.proxy or ""
            return _Loaded(configuration, tls, impersonation(user), proxy_url, pems, namespace)
        except SetupError:
            raise
        except Exception as error:  # The loader does not validate: a bad file can raise anything.
            advice = (
                "mend it, or name another with --kubeconfig"
                if self._paths
                else "set automountServiceAccountToken, or pass --kubeconfig"
            )
            raise SetupError(f"cannot use {self.source}: {_cause(error)}; {advice}") from error


def _find(kubeconfig: str | None) -> str:
    paths = kubeconfig or os.environ.get("KUBECONFIG") or _AT_HOME
    if any(map(_exists, paths.split(os.pathsep))):
        return paths
    if kubeconfig:
        raise SetupError(f"kubeconfig {paths} does not exist; check the path given as --kubeconfig")
    raise SetupError(f"not in a cluster, and no kubeconfig at {paths}; name one with --kubeconfig")


def _exists(path: str) -> bool:
    # Unlike pathlib, os.path does not raise for an unknown ~user or a folder that is closed to us.
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111


def _own_namespace(token_file: str) -> str:
    mounted = _content(str(Path(token_file).with_name("namespace"))) or b""
    return os.environ.get("POD_NAMESPACE") or mounted.decode().strip()


@contextmanager
def _scratch_folder() -> Iterator[str | None]:
    """For inline keys, since `ssl` reads only files. None outlasts the loading."""
    try:
        folder = tempfile.TemporaryDirectory()
    except OSError:  # A read-only container can still use credentials that are files already.
        folder = None
    with folder or nullcontext() as path:
        yield path


def _loader(module: Any, paths: str, context: str | None, scratch: str | None) -> Any:
    try:
        merged = module.KubeConfigMerger(paths)
    except (UnicodeError, yaml.YAMLError):
        if os.pathsep in paths:
            raise
        # kubectl also reads UTF-16, as PowerShell saves it, and JSON indented with tabs.
        path = Path(paths).expanduser()
        try:
            content = json.loads(path.read_bytes())
        except ValueError:
            content = yaml.safe_load(path.read_bytes())
        context = _context(paths, [content], context)
        return module.KubeConfigLoader(
            content, context, config_base_path=str(path.parent), temp_file_path=scratch
        )
    return module.KubeConfigLoader(
        merged.config,
        _context(paths, merged.config_files.values(), context),
        config_base_path=None,
        config_persister=merged.save_changes,
        temp_file_path=scratch,
    )


def _context(paths: str, files: Collection[Any], wanted: str | None) -> str | None:
    """For kubectl the first file to name a current context decides; for the package, the last."""
    if not wanted:
        return next(filter(None, (file.get("current-context") for file in files)), None)
    if all(each["name"] != wanted for file in files for each in file.get("contexts") or ()):
        raise SetupError(
            f"kubeconfig {paths} has no context {wanted!r}; see kubectl config get-contexts"
        )
    return wanted


def _content(file: str) -> bytes | None:
    try:
        return Path(file).read_bytes()
    except OSError:
        return None


def _check(configuration: Any) -> None:
    """Find now what would otherwise fail every call and pass for an outage."""
    server = urllib3.util.parse_url(configuration.host)
    # A cluster without `server` is left with the package's default.
    if configuration.server_index is not None:
        raise ValueError("its cluster names no server")
    if server.scheme not in ("http", "https") or not server.host:
        raise ValueError(f"the server {configuration.host!r} is no http:// or https:// address")
    _header(configuration.api_key.get("BearerToken"))


def _tls(configuration: Any) -> ssl.SSLContext:
    """Not urllib3's, which from Python 3.13 rejects the authorities of older EKS and GKE."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As in Go: only subjectAltName names a server, and an authority need not be a root.
    context.hostname_checks_common_name = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not configuration.verify_ssl:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        if configuration.ssl_ca_cert:
            context.load_verify_locations(configuration.ssl_ca_cert)
        else:
            context.load_default_certs()
    except ssl.SSLError as error:
        raise ValueError("its certificate authority is no PEM certificate") from error
    try:
        if configuration.cert_file:
            context.load_cert_chain(configuration.cert_file, configuration.key_file, password="")
    except ssl.SSLError as error:
        raise ValueError("its client certificate and key are no matching PEM pair") from error
    return context


def _header(token: str | None) -> str:
    value = (token or "").strip()  # A token file often ends in a newline.
    if not (value.isascii() and value.isprintable()):
        raise ValueError("its token holds a line break or a character that is not ASCII")
    return value


@contextmanager
def _raising_logged_errors() -> Iterator[None]:
    """The loader only logs a credential plugin's failure, and goes on with no credential."""
    failures: list[str] = []

    def keep_back(record: logging.LogRecord) -> bool:
        if record.module == "kube_config":
            failures.append(record.getMessage())
        return record.module != "kube_config"

    logging.root.addFilter(keep_back)
    try:
        yield
    finally:
        logging.root.removeFilter(keep_back)
    if failures:
        raise ValueError(f"its credential plugin failed: {failures[0]}")


def _cause(error: Exception) -> str:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        # The error's own text quotes the line, which may hold a secret.
        return f"line {error.problem_mark.line + 1} is not valid YAML"
    if isinstance(error, yaml.YAMLError | UnicodeError):
        return "it is not text in UTF-8"
    if isinstance(error, AttributeError | LookupError | TypeError):
        return "it is not laid out as a kubeconfig"
    return one_line(error).rstrip(".")
