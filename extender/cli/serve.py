"""`gang-extender serve`."""

import logging
import re
import socket
import sys
from pathlib import Path
from typing import Any

import click

from extender.cli.connection import kubeconfig_option, page_size_option
from extender.cli.settings import decision_options, option
from extender.core.api.settings import Settings
from extender.server import logs
from extender.server.options import Address, Following, Options, Recording, StartError, Tls

log = logging.getLogger(__name__)

_ADDRESS = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:/\s\[\]]*)):(?P<port>[0-9]{1,5})")
_LEASE = re.compile(r"([a-z0-9][-a-z0-9]*)/([a-z0-9][-a-z0-9.]*)")
_PEM = click.Path(exists=True, dir_okay=False, path_type=Path)


def _address(_ctx: click.Context, _param: click.Parameter, text: str | None) -> Address | None:
    if text is None:
        return None
    match = _ADDRESS.fullmatch(text)
    if not match or int(match["port"]) > 65_535:
        raise click.BadParameter(f"{text!r} is not HOST:PORT, such as 127.0.0.1:8888 or [::1]:8888")
    return Address(match["ipv6"] or match["host"] or "0.0.0.0", int(match["port"]))


def _lease(_ctx: click.Context, _param: click.Parameter, text: str | None) -> Any:
    if text is None:
        return None
    if not (match := _LEASE.fullmatch(text)):
        raise click.BadParameter(f"{text!r} is not NAMESPACE/NAME")
    return match.groups()


class _BadUsage(click.ClickException):
    exit_code = 2


class _OneLineErrors(click.Command):
    """A container's log should end with the cause, and needs no usage text before it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            raise _BadUsage(error.format_message()) from None


@click.command("serve", cls=_OneLineErrors)
@kubeconfig_option
@option(
    "--bind",
    metavar="HOST:PORT",
    default="127.0.0.1:8888",
    callback=_address,
    help="Where kube-scheduler calls. Beyond loopback it needs the TLS flags or --insecure.",
)
@option(
    "--status-bind",
    metavar="HOST:PORT",
    callback=_address,
    help="A second, read-only listener in plain HTTP: probes, metrics and gangs, but no verbs.",
)
@option("--tls-cert", type=_PEM, help="The certificate to serve --bind with.")
@option("--tls-key", type=_PEM, help="Its private key.")
@option("--tls-client-ca", type=_PEM, help="Admit only clients with a certificate from this CA.")
@option("--insecure", is_flag=True, help="Let whoever can reach --bind bind pods.")
@option(
    "--follow-lease",
    metavar="NAMESPACE/NAME",
    callback=_lease,
    help="Act only while the kube-scheduler on this host holds this Lease.",
)
@option(
    "--lease-identity",
    metavar="NAME",
    help="That scheduler's host name, or its whole holder identity, if not this host's name.",
)
@option(
    "--scheduler-port",
    type=click.IntRange(1, 65_535),
    metavar="PORT",
    help="The --secure-port of the kube-scheduler on this host. Answer its probes in its place.",
)
@option(
    "--stale-after",
    type=click.IntRange(min=1),
    metavar="SECONDS",
    default=60,
    help="Admit no new gang once a watch has been broken this long.",
)
@page_size_option
@option(
    "--record",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Record every event and answer, for `replay`.",
)
@option(
    "--record-part-mib",
    type=click.IntRange(min=1),
    metavar="MIB",
    default=256,
    help="Start a new part of the recording at this size.",
)
@option(
    "--record-parts",
    type=click.IntRange(min=1),
    metavar="COUNT",
    default=8,
    help="Parts of the recording to keep.",
)
@option("--log-format", type=click.Choice(list(logs.FORMATS)), default="text", help="Of stderr.")
@decision_options
def command(overrides: dict[str, Any], **flags: Any) -> None:
    """Answer kube-scheduler's calls."""
    # Imported here so that `--help` does not wait for gunicorn and gevent.
    from extender.server.master import serve

    options = Options(
        settings=Settings(**overrides),
        kubeconfig=flags["kubeconfig"],
        page_size=flags["page_size"],
        stale_after=flags["stale_after"],
        bind=flags["bind"],
        status_bind=flags["status_bind"],
        tls=_tls(flags["tls_cert"], flags["tls_key"], flags["tls_client_ca"]),
        insecure=flags["insecure"],
        following=_following(flags["follow_lease"], flags["lease_identity"]),
        scheduler_port=flags["scheduler_port"],
        recording=flags["record"]
        and Recording(flags["record"], flags["record_part_mib"] * 2**20, flags["record_parts"]),
    )
    logs.configure(flags["log_format"])
    try:
        serve(options)
    except StartError as error:
        log.error("%s", error)
        sys.exit(1)


def _tls(certificate: Path | None, key: Path | None, authority: Path | None) -> Tls | None:
    if certificate and key and authority:
        return Tls(certificate, key, authority)
    if certificate or key or authority:
        raise _BadUsage("give all of --tls-cert, --tls-key and --tls-client-ca, or none")
    return None


def _following(lease: tuple[str, str] | None, identity: str | None) -> Following | None:
    if lease:
        return Following(*lease, identity or socket.gethostname())
    if identity:
        raise _BadUsage("--lease-identity needs --follow-lease")
    return None
