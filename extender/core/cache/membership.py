"""Finding a gang's pods: through the index, or by a selector scan of the namespace.

The index is built from the memberships that a pod's dialects read. The scan looks at its labels and
annotations, and at its memberships only to confirm what it has found.
"""

from collections.abc import Collection

from extender.core.api.naming import (
    BY_CONTROLLER,
    NAMING_ANNOTATIONS,
    NAMING_LABELS,
    gang_key,
    gang_keys,
    split_key,
)
from extender.core.api.records import Pod
from extender.core.cache.store import PodStore

GANG_INDEX = "namespace/pod-group"
KIN_INDEX = "job or native gang"


def kin_keys(pod: Pod) -> tuple[str, ...]:
    if pod.memberships:
        return (pod.owner.uid,) if pod.owner and pod.owner.kind == "Job" else ()
    return (native_key(pod),) if pod.native_gang and pod.rare.native_group else ()


def native_key(pod: Pod) -> str:
    return gang_key(pod.namespace, pod.rare.native_group)


def members(store: PodStore, key: str) -> Collection[Pod]:
    """Every pod that names the gang, in no particular order; valid until the store changes."""
    index = store.indexes.get(GANG_INDEX)
    return _select(store, key) if index is None else index.get(key)


def _select(store: PodStore, key: str) -> list[Pod]:
    namespace, name = split_key(key)
    if not name:
        return []
    labels, annotations = NAMING_LABELS.values(), NAMING_ANNOTATIONS.values()
    return [
        pod
        for pod in store.in_namespace(namespace)
        # One pass over the values rules out nearly every pod, at less than a lookup for each key.
        if (name in pod.labels.values() and name in map(pod.labels.get, labels))
        or (pod.annotations and name in map(pod.annotations.get, annotations))
        or (pod.memberships and pod.memberships[0].dialect in BY_CONTROLLER)
        if key in gang_keys(pod)
    ]
