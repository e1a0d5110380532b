"""What manifests/ holds, and what its roles allow."""

from itertools import product
from pathlib import Path

import yaml

MANIFESTS = Path(__file__).resolve().parents[2] / "manifests"


def read(name):
    return list(yaml.safe_load_all((MANIFESTS / name).read_text()))


def container(deployment, name):
    containers = deployment["spec"]["template"]["spec"]["containers"]
    return next(one for one in containers if one["name"] == name)


def granted(role):
    """Each (verb, API group, resource) that the role allows."""
    rules = (product(r["verbs"], r["apiGroups"], r["resources"]) for r in role["rules"])
    return {permission for rule in rules for permission in rule}


def needed(line):
    """The (verb, API group, resource) that RBAC wants for "METHOD /path?query"."""
    method, target = line.split()
    path, _, query = target.partition("?")
    root, *parts = path.strip("/").split("/")
    group, parts = ("", parts[1:]) if root == "api" else (parts[0], parts[2:])
    if parts[0] == "namespaces" and parts[2:]:
        parts = parts[2:]
    reading = "watch" if "watch=true" in query else "get" if parts[1:] else "list"
    verb = {"GET": reading, "POST": "create", "PUT": "update"}.get(method, method.lower())
    return verb, group, "/".join(parts[::2])
