"""The kinds of object that the extender watches, and where the API server keeps them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from msgspec import Raw

from extender.core.api.records import Dialect, Record
from extender.objects.budgets import decode_budget
from extender.objects.groups import GROUP_APIS, decode_group
from extender.objects.nodes import decode_node
from extender.objects.pods import decode_pod


def path(api_version: str, plural: str = "", namespace: str = "", name: str = "") -> str:
    """The path of an API group, a collection or an object. Parts stay one segment each."""
    parts = ["apis" if "/" in api_version else "api", *api_version.split("/", 1)]
    if namespace:
        parts += ["namespaces", namespace]
    return "".join(f"/{quote(part, safe='')}" for part in (*parts, plural, name) if part)


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str
    decode: Callable[[bytes | Raw], Record]
    optional: bool = False
    """A CRD, which may be installed or removed at any time."""
    may_be_forbidden: bool = False
    """The extender can do without permission to read it."""

    def __str__(self) -> str:
        """As kubectl and RBAC name it."""
        group = self.api_version.rpartition("/")[0]
        return f"{self.plural}.{group}" if group else self.plural

    def path(self, namespace: str = "", name: str = "") -> str:
        return path(self.api_version, self.plural, namespace, name)


PODS = Resource("v1", "pods", decode_pod)
NODES = Resource("v1", "nodes", decode_node)
BUDGETS = Resource("policy/v1", "poddisruptionbudgets", decode_budget)
GROUPS: Mapping[Dialect, Resource] = {
    dialect: Resource(
        api.api_version,
        "podgroups",
        partial(decode_group, dialect),
        optional=True,
        may_be_forbidden=dialect is not Dialect.PLUGINS,
    )
    for dialect, api in GROUP_APIS.items()
}
