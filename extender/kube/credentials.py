"""Where the API server is and how to prove who we are, as the `kubernetes` package finds it.

That package takes half a second to import, so it is imported only when credentials are loaded.
"""

import json
import logging
import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import urllib3
import yaml

from extender.kube.errors import NO_REPLY, ApiError, SetupError, one_line


class Credentials:
    """From the file that is named or $KUBECONFIG; else the pod's own; else ~/.kube/config."""

    def __init__(self, kubeconfig: str | None) -> None:
        is_named = kubeconfig or os.environ.get("KUBECONFIG")
        in_cluster = not is_named and bool(os.environ.get("KUBERNETES_SERVICE_HOST"))
        self._paths = "" if in_cluster else _find(kubeconfig)
        self.source = "the pod's ServiceAccount" if in_cluster else f"kubeconfig {self._paths}"
        self._configuration = self._load()
        self.server: str = self._configuration.host

    def authorization(self) -> str:
        """The header's value now, if any. Tokens expire, so it is good for one request."""
        try:
            return _header(self._configuration.get_api_key_with_prefix("BearerToken"))
        except Exception as error:  # Plugins and identity providers raise what they like.
            message = f"cannot renew the token of {self.source}: {error}"
            raise ApiError(NO_REPLY, "NoToken", message) from error

    def reload(self) -> bool:
        """Read the source again, for a credential that was replaced. True if it has changed."""
        before = self.authorization(), self._configuration.cert_file
        try:
            fresh = self._load()
        except SetupError:
            return False
        # A kubeconfig may have been switched to another cluster, whose token is not ours to send.
        if fresh.host == self.server:
            self._configuration = fresh
        return (self.authorization(), self._configuration.cert_file) != before

    def route(self) -> urllib3.HTTPConnectionPool:
        """A pool that knows the way to the server: TLS, the proxy and TCP keepalive."""
        from kubernetes.client.rest import RESTClientObject

        try:
            pools: urllib3.PoolManager = RESTClientObject(self._configuration).pool_manager
        except ImportError as error:
            raise SetupError("a SOCKS proxy needs PySocks: pip install PySocks") from error
        except ValueError as error:
            raise SetupError(f"cannot use the proxy for {self.server}: {error}") from error
        return pools.connection_from_url(self.server)

    def _load(self) -> Any:
        import kubernetes

        loaders: Any = kubernetes.config  # It has no annotations.
        configuration = kubernetes.client.Configuration()
        configuration.keep_alive = True
        try:
            with _raising_logged_errors():
                if self._paths:
                    _load_files(loaders, self._paths, configuration)
                else:
                    loaders.load_incluster_config(configuration)
            _check(configuration)
        except Exception as error:  # The loader does not validate: a bad file can raise anything.
            advice = (
                "mend it, or name another with --kubeconfig"
                if self._paths
                else "set automountServiceAccountToken, or pass --kubeconfig"
            )
            raise SetupError(f"cannot use {self.source}: {_cause(error)}; {advice}") from error
        # Unless the proxy is set, each look at the token searches the environment for one again.
        configuration.proxy = configuration.proxy
        return configuration


def _find(kubeconfig: str | None) -> str:
    paths = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
    # Unlike pathlib, os.path does not raise for an unknown ~user or a folder that is closed to us.
    if any(map(os.path.exists, map(os.path.expanduser, paths.split(os.pathsep)))):
        return paths
    if kubeconfig:
        raise SetupError(f"kubeconfig {paths} does not exist; check the path given as --kubeconfig")
    raise SetupError(f"not in a cluster, and no kubeconfig at {paths}; name one with --kubeconfig")


def _load_files(loaders: Any, paths: str, configuration: Any) -> None:
    try:
        loaders.load_kube_config(paths, client_configuration=configuration)
    except (UnicodeError, yaml.YAMLError):
        if os.pathsep in paths:
            raise
        # kubectl also reads UTF-16, as PowerShell saves it, and JSON indented with tabs.
        path = Path(paths).expanduser()
        try:
            content = json.loads(path.read_bytes())
        except ValueError:
            content = yaml.safe_load(path.read_bytes())
        loader = loaders.kube_config.KubeConfigLoader(content, config_base_path=str(path.parent))
        loader.load_and_set(configuration)


def _check(configuration: Any) -> None:
    """Find now what would otherwise fail every call and pass for an outage."""
    server = urllib3.util.parse_url(configuration.host)
    # A cluster without `server` is left with the package's default.
    if configuration.server_index is not None:
        raise ValueError("its cluster names no server")
    if server.scheme not in ("http", "https") or not server.host:
        raise ValueError(f"the server {configuration.host!r} is no http:// or https:// address")
    _header(configuration.api_key.get("BearerToken"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if configuration.ssl_ca_cert:
            context.load_verify_locations(configuration.ssl_ca_cert)
    except ssl.SSLError as error:
        raise ValueError("its certificate authority is no PEM certificate") from error
    try:
        if configuration.cert_file:
            context.load_cert_chain(configuration.cert_file, configuration.key_file, password="")
    except ssl.SSLError as error:
        raise ValueError("its client certificate and key are no matching PEM pair") from error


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
