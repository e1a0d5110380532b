"""The way to the API server, as kubectl takes it: TLS, any proxy, and TCP keepalive."""

import ipaddress
import os
import ssl
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.exceptions import ConnectTimeoutError, ProxyError, ReadTimeoutError
from urllib3.util import Url, parse_url
from urllib3.util.ssl_match_hostname import CertificateError

from extender.kube.errors import NO_REPLY, ApiError, SetupError

CONNECTIONS = 32
"""This many calls run at once, and this many connections of a kind are kept open."""
CONNECT_SECONDS = 5


class Route:
    def __init__(self, server: str, tls: ssl.SSLContext, server_name: str, proxy_url: str) -> None:
        """The server's certificate must bear `server_name`, if one is given, else its host."""
        from kubernetes.utils.keepalive import tcp_keepalive_socket_options

        self.server = server
        settings: dict[str, Any] = {
            "ssl_context": tls,
            "cert_reqs": tls.verify_mode,
            "server_hostname": server_name or None,
            "socket_options": tcp_keepalive_socket_options(),
            "maxsize": CONNECTIONS,
        }
        proxy = proxy_for(server, proxy_url)
        self._pools = (
            _proxied(server, proxy, settings) if proxy else urllib3.PoolManager(**settings)
        )
        url = parse_url(server)
        # Plain HTTP is not tunnelled through a proxy, so each request has to name the server.
        forwarded = self._pools.proxy is not None and url.scheme == "http"
        self.root = url.url if forwarded else url.path or ""
        self.headers = {
            "Host": url.netloc or "",
            **(self.pool().proxy_headers if forwarded else {}),
        }

    def pool(self) -> urllib3.HTTPConnectionPool:
        """A new one, with no connection yet."""
        self._pools.clear()
        return self._pools.connection_from_url(self.server)

    def unreachable(self, error: BaseException) -> ApiError:
        """Why no connection could be opened."""
        if isinstance(error, ssl.SSLCertVerificationError | CertificateError):
            why = getattr(error, "verify_message", error)
            message = f"the certificate of {self.server} is not trusted: {why}"
            return ApiError(NO_REPLY, "Untrusted", message.rstrip("."))
        is_wrapped = isinstance(error, ConnectTimeoutError | ProxyError)
        way = " through the proxy" if self._pools.proxy else ""
        message = f"cannot reach {self.server}{way}: {(is_wrapped and error.__cause__) or error}"
        return ApiError(NO_REPLY, "Unreachable", message)

    def lost(self, error: BaseException) -> ApiError:
        """Why an open connection gave no whole reply."""
        if isinstance(error, TimeoutError | ReadTimeoutError):
            return ApiError(NO_REPLY, "Stalled", f"{self.server} did not answer in time")
        return ApiError(NO_REPLY, "Disconnected", f"lost the connection to {self.server}: {error}")


def proxy_for(server: str, proxy_url: str) -> str:
    """A kubeconfig's `proxy-url` always applies; the environment's never does to loopback."""
    from kubernetes.client.rest import should_bypass_proxies

    if proxy_url:
        return proxy_url
    url = parse_url(server)
    if _is_loopback(url) or should_bypass_proxies(server, _variable("no_proxy")):
        return ""
    proxy = _variable(f"{url.scheme}_proxy")
    return proxy if "://" in proxy or not proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _is_loopback(url: Url) -> bool:
    try:
        return ipaddress.ip_address((url.host or "").strip("[]")).is_loopback
    except ValueError:
        return url.host == "localhost"


def _proxied(server: str, proxy: str, settings: dict[str, Any]) -> urllib3.PoolManager:
    try:
        url = parse_url(proxy)
    except ValueError:
        url = Url()  # The error's own text would show the password.
    user, _, password = map(unquote, (url.auth or "").partition(":"))
    if url.host and url.scheme in ("http", "https"):
        basic = f"{user}:{password}" if url.auth else None
        headers = urllib3.make_headers(proxy_basic_auth=basic and basic.encode().decode("latin-1"))
        return urllib3.ProxyManager(
            url._replace(auth=None).url,
            proxy_headers=headers,
            proxy_ssl_context=settings["ssl_context"],
            **settings,
        )
    if url.host and url.scheme in ("socks4", "socks4a", "socks5", "socks5h"):
        try:
            from urllib3.contrib.socks import SOCKSProxyManager
        except ImportError as error:
            raise SetupError("a SOCKS proxy needs PySocks: pip install PySocks") from error
        # Go has the proxy look the server's name up, which urllib3 calls socks5h.
        scheme = "socks5h" if url.scheme == "socks5" else url.scheme
        return SOCKSProxyManager(
            f"{scheme}://{url.netloc}", user or None, password or None, **settings
        )
    raise SetupError(f"cannot use the proxy for {server}: it is no http, https or socks5 address")
