"""`gang-extender scheduler-config`."""

import re
from typing import Any
from urllib.parse import urlsplit

import click
import yaml

from extender.cli.settings import option, split_names

# kube-scheduler's own share of 5,000 nodes, and never fewer than 100. Filtering and sending more is
# most of what a pod costs, and a plan has looked at every node anyway.
SAMPLED_PERCENT = 10

_DEFAULT_SCHEDULER = "default-scheduler"
_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


def _url(_ctx: click.Context, _param: click.Parameter, text: str) -> str:
    try:
        url = urlsplit(text)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or re.search(r"[\s?#]", text):
        raise click.BadParameter(f"{text!r} is not a URL such as http://127.0.0.1:8888")
    return text.rstrip("/")


def _names(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> list[str]:
    names = split_names(ctx, param, texts)
    for name in names:
        if not _NAME.fullmatch(name):
            raise click.BadParameter(f"{name!r} is not a name of a-z, 0-9, '-' and '.'")
    return list(names)


@click.command("scheduler-config")
@option("--url", required=True, metavar="URL", callback=_url, help="Where `serve` listens.")
@option(
    "--scheduler-name",
    "names",
    multiple=True,
    metavar="NAME",
    default=[_DEFAULT_SCHEDULER],
    callback=_names,
    help="Add a profile of this name, as given to `serve`. Repeatable.",
)
# No environment variables for these: those of `serve` name the other side's files.
@click.option("--tls-cert", metavar="FILE", help="The scheduler's client certificate.")
@click.option("--tls-key", metavar="FILE", help="Its private key.")
@click.option("--tls-ca", metavar="FILE", help="The CA of the extender's certificate.")
def command(
    url: str, names: list[str], tls_cert: str | None, tls_key: str | None, tls_ca: str | None
) -> None:
    """Print the KubeSchedulerConfiguration to run with.

    Files are named as kube-scheduler will see them, and are not read here.
    """
    endpoint: dict[str, Any] = {"urlPrefix": url, "nodeCacheCapable": True, "ignorable": False}
    if tls_cert or tls_key or tls_ca:
        if not (tls_cert and tls_key and tls_ca):
            raise click.UsageError("give all of --tls-cert, --tls-key and --tls-ca, or none")
        if urlsplit(url).scheme != "https":
            raise click.UsageError("the TLS flags need a --url with https")
        files = {"certFile": tls_cert, "keyFile": tls_key, "caFile": tls_ca}
        endpoint |= {"enableHTTPS": True, "tlsConfig": files}
    click.echo(yaml.dump(_configuration(endpoint, names), Dumper=_Plain, sort_keys=False), nl=False)


def _configuration(endpoint: dict[str, Any], names: list[str]) -> dict[str, Any]:
    config: dict[str, Any] = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
    }
    if _DEFAULT_SCHEDULER not in names:
        # A second scheduler must not compete for the default one's Lease.
        config["leaderElection"] = {"resourceName": names[0]}
    deciding = {"filterVerb": "filter", "prioritizeVerb": "prioritize", "preemptVerb": "preempt"}
    return config | {
        # Each refused member costs the scheduler a status write, at 50 a second by default.
        "clientConnection": {"qps": 500, "burst": 1000},
        # A woken member still sits out its back-off, while its siblings hold room.
        "podMaxBackoffSeconds": 2,
        "percentageOfNodesToScore": SAMPLED_PERCENT,
        "profiles": [{"schedulerName": name} for name in names],
        # Listed twice, because only a parked bind may take long.
        "extenders": [
            {**endpoint, **deciding, "weight": 3, "httpTimeout": "5s"},
            {**endpoint, "bindVerb": "bind", "httpTimeout": "1h"},
        ],
    }


class _Plain(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True
