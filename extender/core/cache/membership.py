"""Finding a gang's pods: through the index, or by a selector scan of the namespace.

The two paths share no logic. The index is built from the memberships that a pod's dialects read;
the scan reads its labels and annotations.
"""

from collections.abc import Collection

from extender.core.api.naming import NAMING_ANNOTATIONS, NAMING_LABELS, split_key
from extender.core.api.records import Pod
from extender.core.cache.store import PodStore

GANG_INDEX = "namespace/pod-group"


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
        if not pod.native_gang
    ]
