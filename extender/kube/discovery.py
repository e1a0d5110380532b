"""Finding an object of any kind from the words that kubectl takes for it."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from msgspec import Struct

from extender.kube.client import Client
from extender.kube.errors import NO_REPLY, ApiError
from extender.kube.resources import path


class NoSuchObject(Exception):
    """The kind and name point to no object, or to more than one."""


class _Version(Struct, rename="camel"):
    group_version: str


class _Group(Struct):
    name: str
    versions: list[_Version]


class _Groups(Struct):
    groups: list[_Group]


class _Served(Struct, rename="camel"):
    name: str
    kind: str
    namespaced: bool = True
    singular_name: str = ""
    short_names: tuple[str, ...] = ()


class _Resources(Struct):
    resources: list[_Served] | None = None


class _Metadata(Struct):
    uid: str


class _Object(Struct):
    metadata: _Metadata


class _Kind(NamedTuple):
    api_version: str
    served: _Served

    def __str__(self) -> str:
        return f"{self.served.kind}.{self.api_version.rpartition('/')[0]}".rstrip(".")


def find_uid(client: Client, kind: str, namespace: str, name: str) -> str:
    """`kind` is a kind, a plural or a short name, in any case, with `.GROUP` if need be."""
    candidates = _kinds(client, kind)
    if not candidates:
        raise NoSuchObject(f"the API server knows no kind {kind!r}; see kubectl api-resources")
    found: dict[str, _Kind] = {}
    failures = []
    for candidate in candidates:
        api_version, served = candidate
        target = path(api_version, served.name, namespace if served.namespaced else "", name)
        try:
            found[client.read(target, _Object).metadata.uid] = candidate
        except ApiError as error:
            if error.status != 404:
                failures.append(error)
    if len(found) > 1:
        choices = " or ".join(f"{candidate}/{name}" for candidate in found.values())
        raise NoSuchObject(f"{kind}/{name} is ambiguous; write {choices}")
    if found:
        return next(iter(found))
    if failures:
        raise failures[0]
    raise NoSuchObject(f"there is no {candidates[0].served.kind} {name!r} in namespace {namespace}")


def _kinds(client: Client, kind: str) -> list[_Kind]:
    word, _, wanted_group = kind.lower().partition(".")
    api_versions = [] if wanted_group else ["v1"]
    for group in client.read("/apis", _Groups).groups:
        if wanted_group in ("", group.name):
            api_versions += [version.group_version for version in group.versions]
    kinds: dict[str, _Kind] = {}
    with ThreadPoolExecutor(8) as pool:
        for of_version in pool.map(partial(_called, client, word), api_versions):
            for one in of_version:
                kinds.setdefault(str(one), one)
    return list(kinds.values())


def _called(client: Client, word: str, api_version: str) -> list[_Kind]:
    try:
        resources = client.read(path(api_version), _Resources).resources or []
    except ApiError as error:
        if error.status == NO_REPLY:
            raise
        return []  # An add-on API that is down, as metrics often are, is listed all the same.
    return [
        _Kind(api_version, served)
        for served in resources
        if "/" not in served.name
        and word in (served.kind.lower(), served.name, served.singular_name, *served.short_names)
    ]
