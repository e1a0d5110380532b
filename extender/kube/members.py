"""A gang's pods, asked of the API server and not of a cache."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from extender.core.api.naming import NAMING_LABELS, gang_key, gang_keys
from extender.core.api.records import Dialect, Membership, Pod
from extender.kube.client import Client
from extender.kube.errors import NO_REPLY, ApiError
from extender.kube.paging import PagedList
from extender.kube.resources import GROUPS, PODS
from extender.objects.errors import Unreadable
from extender.objects.pods import decode_pod

# Selectors have no escapes, so a name that is no label value must never enter one.
_LABEL_VALUE = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")


class Members(NamedTuple):
    pods: list[Pod]
    narrowed: bool
    """By label; otherwise the whole namespace was listed."""


def find_members(
    client: Client, namespace: str, name: str, page_size: int, gang_jobs: bool = False
) -> Members:
    """By label where labels can be trusted to select the gang, else from the whole namespace."""
    if (
        not gang_jobs
        and _LABEL_VALUE.fullmatch(name)
        and not _may_be_volcano(client, namespace, name)
    ):
        selectors = [f"{label}={name}" for label in NAMING_LABELS.values()]
        # Selectors have no OR. The server scans the namespace for each, so ask for all at once.
        with ThreadPoolExecutor(len(selectors)) as pool:
            lists = pool.map(partial(_list, client, namespace, name, page_size), selectors)
            pods = {pod.name: pod for listed in lists for pod in listed}
        # If one is also named by annotation, its siblings may be named by nothing else.
        if pods and not any(name in pod.annotations.values() for pod in pods.values()):
            return Members(list(pods.values()), narrowed=True)
    return scan_namespace(client, namespace, name, page_size, gang_jobs)


def scan_namespace(
    client: Client, namespace: str, name: str, page_size: int, gang_jobs: bool = False
) -> Members:
    return Members(_list(client, namespace, name, page_size, gang_jobs=gang_jobs), narrowed=False)


def _may_be_volcano(client: Client, namespace: str, name: str) -> bool:
    """Volcano's members are named by an annotation, which the server cannot select on."""
    try:
        client.call("GET", GROUPS[Dialect.VOLCANO].path(namespace, name))
    except ApiError as error:
        if error.status == NO_REPLY:
            raise
        return error.status != 404
    return True


def _list(
    client: Client,
    namespace: str,
    name: str,
    page_size: int,
    selector: str = "",
    gang_jobs: bool = False,
) -> list[Pod]:
    key = gang_key(namespace, name)
    listed = PagedList(client, PODS.path(namespace), page_size, selector)
    try:
        pods = map(decode_pod, listed)
        return [
            pod for pod in (map(_in_its_job, pods) if gang_jobs else pods) if key in gang_keys(pod)
        ]
    except Unreadable as error:
        raise ApiError(NO_REPLY, "Garbled", f"a pod in the list is unreadable: {error}") from error


def _in_its_job(pod: Pod) -> Pod:
    """As the cache has it under `--gang-jobs`."""
    if pod.memberships or pod.native_gang or not (pod.owner and pod.owner.kind == "Job"):
        return pod
    return replace(pod, memberships=(Membership(Dialect.JOB, pod.owner.name),))
