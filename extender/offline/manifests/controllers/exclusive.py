"""Exclusive placement: some pods stay within one domain, and keep others like them out of it."""

from hashlib import sha1

from extender.offline.manifests.manifest import Json, Manifest

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def key_of(*names: str) -> str:
    """The value of the label that tells those pods from others."""
    return sha1("/".join(names).encode(errors="replace"), usedforsecurity=False).hexdigest()


def exclusive(template: Manifest, level: str, label: str, key: str, **scope: Json) -> Manifest:
    own = [{"key": label, "operator": "In", "values": [key]}]
    others = [
        {"key": label, "operator": "Exists"},
        {"key": label, "operator": "NotIn", "values": [key]},
    ]
    stated, affinity = template.part("spec").part("affinity"), {}
    for kind, expressions in ("podAffinity", own), ("podAntiAffinity", others):
        term = {"labelSelector": {"matchExpressions": expressions}, "topologyKey": level, **scope}
        affinity[kind] = {_REQUIRED: [*stated.part(kind).get(_REQUIRED, []), term]}
    return template.merged(spec={"affinity": affinity})
