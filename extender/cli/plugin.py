"""`kubectl gang`: the commands that ask a running extender, through the API server."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from click.core import ParameterSource

from extender import __version__
from extender.cli import CONTEXT_SETTINGS, explain, gangs, queues
from extender.cli.remote import Unusable, json_option, parse_gang, parse_namespace
from extender.cli.settings import option
from extender.kube.client import Client
from extender.kube.credentials import Credentials
from extender.kube.errors import SetupError
from extender.kube.install import NAMESPACE, Install, find_install
from extender.kube.pod_proxy import PodProxy

_KUBECTL_OPTIONS = (
    click.option("--kubeconfig", metavar="FILE", help="By default the one that kubectl uses."),
    click.option("--context", metavar="NAME", help="By default the current one."),
    click.option(
        "-n",
        "--namespace",
        metavar="NAME",
        callback=parse_namespace,
        help="The gangs' namespace. By default the context's.",
    ),
    click.option("-A", "--all-namespaces", is_flag=True, help="List the gangs of every namespace."),
    option(
        "--install-namespace",
        metavar="NAME",
        callback=parse_namespace,
        help=f"The scheduler's namespace. By default {NAMESPACE}, else wherever its Lease is.",
    ),
)


def _kubectl_options(command: Callable[..., None]) -> Callable[..., None]:
    return functools.reduce(lambda inner, add: add(inner), reversed(_KUBECTL_OPTIONS), command)


class _Active:
    """The active extender of the cluster that the flags name."""

    advice = "check --install-namespace"

    def __init__(self, flags: dict[str, Any]) -> None:
        self._install_namespace = flags["install_namespace"]
        with _as_unusable():
            self._credentials = Credentials.as_kubectl(flags["kubeconfig"], flags["context"])
        self.own_namespace = self._credentials.namespace

    def __str__(self) -> str:
        return str(self._proxy)

    def get(self, route: str) -> tuple[int, bytes]:
        with _as_unusable():
            return self._proxy.get(route)

    @functools.cached_property
    def _proxy(self) -> PodProxy:
        client, named = Client(self._credentials), self._install_namespace
        return PodProxy(Install(client, named) if named else find_install(client))


@contextmanager
def _as_unusable() -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise Unusable(str(error)) from error


def _with_outer(flags: dict[str, Any]) -> dict[str, Any]:
    """As with kubectl, a flag may stand before the command or after it, and the last one counts."""
    ctx = click.get_current_context()
    source = ctx.get_parameter_source
    typed = {name: flags[name] for name in flags if source(name) is ParameterSource.COMMANDLINE}
    return ctx.find_root().params | typed


def _gang(ctx: click.Context, param: click.Parameter, text: str) -> tuple[str | None, str]:
    """`gangs` prints NAMESPACE/NAME, so that is taken too."""
    if "/" in text:
        return parse_gang(ctx, param, text)
    if not (text and text.isprintable()):
        raise click.BadParameter(f"{text!r} is not a gang's name, such as train or default/train")
    return None, text


@click.group(context_settings=CONTEXT_SETTINGS | {"help_option_names": ["-h", "--help"]})
@_kubectl_options
@click.version_option(__version__, prog_name="kubectl-gang")
def main(**_flags: Any) -> None:
    """Ask the cluster's gang scheduler what waits, and why.

    It finds the active extender, and reaches it through the API server. For that you need the Role
    gang-scheduler-viewer in the scheduler's namespace.

    Exits with 1 if a gang is unknown, and with 2 if no active extender answers.
    """


@main.command("gangs")
@gangs.state_option
@json_option
@_kubectl_options
def list_gangs(states: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """List a namespace's gangs, those in the queue first."""
    flags = _with_outer(flags)
    extender = _Active(flags)
    namespace = None if flags["all_namespaces"] else flags["namespace"] or extender.own_namespace
    gangs.show(extender, namespace, states, as_json)


@main.command("explain")
@click.argument("gang", metavar="[NAMESPACE/]NAME", callback=_gang)
@json_option
@_kubectl_options
def explain_gang(gang: tuple[str | None, str], as_json: bool, **flags: Any) -> None:
    """Say why a gang waits, and what would start it."""
    flags = _with_outer(flags)
    (written, name), flagged = gang, flags["namespace"]
    if flags["all_namespaces"] and not written:
        raise click.UsageError("a gang is not found by name in all namespaces; name one with -n")
    if written and flagged and written != flagged:
        raise click.UsageError(f"gang {written}/{name} is not in --namespace {flagged}")
    extender = _Active(flags)
    explain.show(extender, (written or flagged or extender.own_namespace, name), as_json)


@main.command("queues")
@json_option
@_kubectl_options
def list_queues(as_json: bool, **flags: Any) -> None:
    """Show the teams' queues as a tree. They belong to no namespace."""
    queues.show(_Active(_with_outer(flags)), as_json)


def run() -> None:
    main(prog_name="kubectl gang")
