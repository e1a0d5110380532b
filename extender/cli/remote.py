"""Asking a running extender about its gangs and queues, over HTTP.

The replies are those of `core.views`. Each command declares the fields that it reads, so that it
starts without the engine and numpy, and works with an extender of another version.
"""

import json
import re
from http import HTTPStatus
from http.client import HTTPException
from typing import Any, NamedTuple, Protocol, TypeVar
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import ProxyHandler, build_opener

import click
import msgspec

from extender.cli.settings import option
from extender.words import printable

View = TypeVar("View")

_TIMEOUT = 30
_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


class Unusable(click.ClickException):
    exit_code = 2

    def __init__(self, cause: str) -> None:
        super().__init__(printable(cause))


class UnknownGang(Unusable):
    exit_code = 1


class _Failure(msgspec.Struct):
    cause: str = msgspec.field(name="Error")


class Extender(Protocol):
    """A way to a running extender. As text, it is where that extender is."""

    @property
    def advice(self) -> str:
        """What to do if something else answers."""

    def get(self, route: str) -> tuple[int, bytes]:
        """The status and body of the reply. Raises `Unusable` if none comes."""


class AtUrl(NamedTuple):
    url: str
    advice: str = "check --url"

    def __str__(self) -> str:
        return self.url

    def get(self, route: str) -> tuple[int, bytes]:
        try:
            return _get(f"{self.url}/{route}")
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", None) or error
            raise Unusable(
                f"cannot reach {self}: {getattr(cause, 'strerror', None) or cause}; "
                f"{self.advice}, and the port-forward if there is one"
            ) from error


def parse_namespace(_ctx: click.Context, _param: click.Parameter, text: str | None) -> str | None:
    # As for kubectl, an empty one is none.
    if text and not _NAMESPACE.fullmatch(text):
        raise click.BadParameter(f"{text!r} is not the name of a namespace")
    return text or None


def parse_gang(_ctx: click.Context, _param: click.Parameter, text: str) -> tuple[str, str]:
    namespace, _, name = text.partition("/")
    if not (_NAMESPACE.fullmatch(namespace) and name and name.isprintable()):
        raise click.BadParameter(f"{text!r} is not NAMESPACE/NAME, such as default/train")
    return namespace, name


def parse_url(_ctx: click.Context, _param: click.Parameter, text: str | None) -> str | None:
    if text is not None and not re.fullmatch(r"https?://[^\s?#/][^\s?#]*", text):
        raise click.BadParameter(f"{text!r} is not a URL such as http://127.0.0.1:8888")
    return text and text.rstrip("/")


url_option = option(
    "--url",
    metavar="URL",
    default="http://127.0.0.1:8888",
    callback=parse_url,
    help="The extender's --bind or --status-bind address.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def ask(
    extender: Extender, view: type[View], gang: tuple[str, ...] = (), route: str = "gangs"
) -> tuple[View, Any]:
    """All that a route lists, or one gang: the reply as `view`, and the whole of it as it came."""
    status, body = extender.get("/".join((route, *(quote(part, safe="") for part in gang))))
    try:
        reply = json.loads(body)
        if status == HTTPStatus.OK:
            return msgspec.convert(reply, view), reply
        why = msgspec.convert(reply, _Failure).cause
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise Unusable(
            f"{extender} does not answer as an extender does (HTTP {status}); {extender.advice}"
        ) from error
    # An extender says 404 to a wrong path too.
    if gang and status == HTTPStatus.NOT_FOUND and not why.startswith("no route"):
        raise UnknownGang(why)
    if route == "queues" and status == HTTPStatus.NOT_FOUND:
        why += f"; {extender.advice}, and that the extender is new enough to have queues"
    raise Unusable(f"{extender} answered {status} {why}")


def _get(target: str) -> tuple[int, bytes]:
    # As for kubectl, $http_proxy does not apply to loopback, where a port-forward listens.
    is_local = _LOOPBACK.fullmatch(urlsplit(target).hostname or "")
    opener = build_opener(ProxyHandler({} if is_local else None))
    try:
        reply = opener.open(target, timeout=_TIMEOUT)
    except HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.read()
