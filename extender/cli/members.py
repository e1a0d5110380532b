"""`gang-extender members`."""

import re
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import click
import msgspec

from extender.cli.connection import kubeconfig_option, page_size_option
from extender.cli.remote import AtUrl, UnknownGang, Unusable, ask, parse_gang, parse_url
from extender.cli.settings import option, split_names
from extender.cli.terminal import echo_json
from extender.core.api.records import Pod
from extender.core.gangs.members import Standing, standings
from extender.kube.client import Client
from extender.kube.discovery import NoSuchObject, find_uid
from extender.kube.errors import ApiError, SetupError
from extender.kube.members import Members, find_members, scan_namespace
from extender.tables import table
from extender.words import natural, printable

_LAG_SECONDS = 1


class Identity(msgspec.Struct, frozen=True, order=True):
    name: str
    uid: str


class _Gang(msgspec.Struct):
    members: list[Identity]


class Difference(NamedTuple):
    missing: list[Identity]
    """On the API server, but not in the extender's index."""
    extra: list[Identity]


def _owner(_ctx: click.Context, _param: click.Parameter, text: str | None) -> str | None:
    if text is not None and not (re.fullmatch(r"\w[^/]*/\w[^/]*", text) and text.isprintable()):
        raise click.BadParameter(f"{text!r} is not KIND/NAME, such as job/train")
    return text


@click.command("members")
@click.argument("gang", metavar="NAMESPACE/NAME", callback=parse_gang)
@click.option(
    "--owner",
    metavar="KIND/NAME",
    callback=_owner,
    help="Keep only the pods that this object controls, told by its UID.",
)
@option(
    "--url", metavar="URL", callback=parse_url, help="Compare with this running extender's index."
)
@option(
    "--scheduler-name",
    "scheduler_names",
    multiple=True,
    metavar="NAME",
    callback=split_names,
    help="Count a pending pod only under this schedulerName. Repeatable; by default, under any.",
)
@option(
    "--gang-jobs/--no-gang-jobs",
    help="Take a Job's pods that name no gang for a gang, as serve does with this flag.",
)
@kubeconfig_option
@page_size_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(
    gang: tuple[str, str],
    owner: str | None,
    url: str | None,
    scheduler_names: tuple[str, ...],
    gang_jobs: bool,
    kubeconfig: str | None,
    page_size: int,
    as_json: bool,
) -> None:
    """Ask the API server for a gang's pods, and show which of them count.

    Exits with 1 if the extender at --url knows other members, and with 2 on unusable input.
    """
    namespace, name = gang
    try:
        client = Client.connect(kubeconfig)
    except SetupError as error:
        raise Unusable(str(error)) from error
    try:
        kind, _, owner_name = (owner or "").partition("/")
        owner_uid = find_uid(client, kind, namespace, owner_name) if owner else None
        found = find_members(client, namespace, name, page_size, gang_jobs)
        difference = _compare(found, url, gang) if url else None
        if url and difference and any(difference):
            # The index may lag by a moment, or know a pod that no label selects.
            time.sleep(_LAG_SECONDS)
            found = scan_namespace(client, namespace, name, page_size, gang_jobs)
            difference = _compare(found, url, gang)
    except NoSuchObject as error:
        raise Unusable(f"--owner: {error}") from error
    except ApiError as error:
        raise Unusable(str(client.setup_error(error) or error)) from error

    standing = standings(found.pods, scheduler_names or {pod.scheduler for pod in found.pods})
    kept = [pod for pod in found.pods if not owner or (pod.owner and pod.owner.uid == owner_uid)]
    kept.sort(key=lambda pod: natural(pod.name))
    report = {
        "gang": f"{namespace}/{name}",
        "found_by": "label" if found.narrowed else "namespace",
        "members": [_member(pod, standing[pod.uid]) for pod in kept],
        "owner": owner and {"uid": owner_uid, "left_out": len(found.pods) - len(kept)},
        "index": difference and msgspec.to_builtins(difference._asdict()),
    }
    if as_json:
        echo_json(report)
    else:
        click.echo("\n".join(map(printable, _lines(report, owner))))
    if difference and any(difference):
        raise SystemExit(1)


def _compare(found: Members, url: str, gang: tuple[str, str]) -> Difference:
    listed = {Identity(pod.name, pod.uid) for pod in found.pods}
    indexed = set(_indexed(url, gang))
    return Difference(sorted(listed - indexed), sorted(indexed - listed))


def _indexed(url: str, gang: tuple[str, str]) -> list[Identity]:
    try:
        return ask(AtUrl(url), _Gang, gang)[0].members
    except UnknownGang:
        return []


def _member(pod: Pod, standing: Standing) -> dict[str, Any]:
    return {
        "name": pod.name,
        "uid": pod.uid,
        "node": pod.node,
        "phase": pod.phase,
        "controller": msgspec.to_builtins(pod.owner),
        "counts": standing.counts,
        "standing": standing,
        "problem": pod.problem,
    }


def _lines(report: dict[str, Any], owner: str | None) -> Iterable[str]:
    members = report["members"]
    if members:
        yield from table([("NAME", "NODE", "PHASE", "CONTROLLER", "COUNTS"), *map(_row, members)])
        yield ""
    yield from (f"{each['name']}: {each['problem']}" for each in members if each["problem"])
    how = "by label" if report["found_by"] == "label" else "by listing the namespace"
    counting = sum(member["counts"] for member in members)
    tally = f"{counting} of {len(members)} members count" if members else "no members"
    yield f"gang {report['gang']}: {tally} (looked up {how})"
    if owner and report["owner"]["left_out"]:
        yield f"left out as not controlled by {owner}: {report['owner']['left_out']}"
    if index := report["index"]:
        yield from (f"not in the extender's index: {_named(pod)}" for pod in index["missing"])
        yield from (f"only in the extender's index: {_named(pod)}" for pod in index["extra"])
        if not any(index.values()):
            yield "the extender's index agrees"


def _row(member: dict[str, Any]) -> tuple[str, ...]:
    owner = member["controller"]
    # Two runs of a Job differ in nothing but the UID.
    controller = f"{owner['kind']}/{owner['name']} ({owner['uid'][:8]})" if owner else "-"
    counts = "yes" if member["counts"] else f"no ({member['standing']})"
    return member["name"], member["node"] or "-", member["phase"], controller, counts


def _named(pod: dict[str, str]) -> str:
    return f"{pod['name']} ({pod['uid']})"
