"""The listening sockets, and how many connections this process can afford."""

import contextlib
import ipaddress
import resource
import socket

from extender.server.options import Address, StartError

STATUS_CONNECTIONS = 64
_OWN_FILES = 128
"""For API connections, the recording and the interpreter."""
_OTHER_CALLS = 64
"""Connections that parked binds must leave free, or their siblings could not be filtered."""

_PROBING = {"TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 3}
"""A scheduler whose host has died closes nothing; these find that out in 30 s."""


def listen(address: Address, backlog: int, *, loopback_only: bool) -> socket.socket:
    try:
        found = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
        # `localhost` may be both; a client tries both, but 127.0.0.1 is what people type.
        family, *_, resolved = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        if loopback_only and not ipaddress.ip_address(resolved[0]).is_loopback:
            raise StartError(
                f"whoever can reach {address} could bind pods: listen on loopback, "
                "or give --tls-cert, --tls-key and --tls-client-ca, or --insecure"
            )
        listener = socket.socket(family)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, value in _PROBING.items():
            if hasattr(socket, name):
                listener.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
        listener.bind(resolved)
        listener.listen(backlog)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise StartError(f"cannot listen on {address}: {cause}") from None
    return listener


def make_room(max_parked: int) -> tuple[int, int]:
    """Raise the open-file limit; the connections and the parked binds that it then allows."""
    reserved = _OWN_FILES + STATUS_CONNECTIONS
    # A released gang keeps its connections until it is bound, while the next one parks.
    wanted = reserved + 2 * max_parked + _OTHER_CALLS
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        highest = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (highest, hard))
            soft = highest
    connections = (wanted if soft == resource.RLIM_INFINITY else soft) - reserved
    if connections <= _OTHER_CALLS:
        raise StartError(
            f"the open-file limit is {soft}; raise it above {reserved + _OTHER_CALLS} (ulimit -n)"
        )
    return connections, min(max_parked, connections - _OTHER_CALLS)
