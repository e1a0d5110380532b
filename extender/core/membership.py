"""Finding a gang's pods: through the index, or by a selector scan of the namespace.

The two paths share no logic. The index is built from the claims that a pod's dialects made; the
scan reads its labels and annotations.
"""

from collections.abc import Collection

from extender.core.records import Dialect, Pod
from extender.core.store import PodStore

GANG_INDEX = "namespace/pod-group"

NAMING_LABELS = {
    Dialect.PLUGINS: "scheduling.x-k8s.io/pod-group",
    Dialect.LEGACY: "pod-group.scheduling.sigs.k8s.io",
    Dialect.LABELS: "pod-group.scheduling.sigs.k8s.io/name",
    Dialect.KUEUE: "kueue.x-k8s.io/pod-group-name",
}
NAMING_ANNOTATIONS = {
    Dialect.VOLCANO: "scheduling.k8s.io/group-name",
    Dialect.KUEUE: NAMING_LABELS[Dialect.KUEUE],
}


def gang_key(namespace: str, name: str) -> str:
    return f"{namespace}/{name}"


def split_key(key: str) -> tuple[str, str]:
    namespace, _, name = key.partition("/")
    return namespace, name


def gang_keys(pod: Pod) -> tuple[str, ...]:
    """The gangs that the pod names. More than one is the pod's `problem`."""
    if len(pod.claims) < 2:
        return (gang_key(pod.namespace, pod.claims[0].name),) if pod.claims else ()
    return tuple(dict.fromkeys(gang_key(pod.namespace, claim.name) for claim in pod.claims))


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
