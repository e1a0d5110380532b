"""How a pod names its gang, and the key under which a gang is known."""

from extender.core.api.records import Dialect, Labels, Owner, Pod

NAMING_LABELS = {
    Dialect.PLUGINS: "scheduling.x-k8s.io/pod-group",
    Dialect.LEGACY: "pod-group.scheduling.sigs.k8s.io",
    Dialect.LABELS: "pod-group.scheduling.sigs.k8s.io/name",
    Dialect.KUEUE: "kueue.x-k8s.io/pod-group-name",
}
NAMING_ANNOTATIONS = {
    Dialect.VOLCANO: "scheduling.k8s.io/group-name",
    Dialect.KUEUE: NAMING_LABELS[Dialect.KUEUE],
    Dialect.KOORDINATOR: "gang.scheduling.koordinator.sh/name",
}
BY_CONTROLLER = (Dialect.MIN_MEMBERS, Dialect.JOB)
"""In these, no label or annotation holds the gang's name."""


def gang_key(namespace: str, name: str) -> str:
    return f"{namespace}/{name}"


def split_key(key: str) -> tuple[str, str]:
    namespace, _, name = key.partition("/")
    return namespace, name


def controller_name(owner: Owner, labels: Labels) -> str:
    """A Deployment's own, which outlasts each of its ReplicaSets."""
    revision = labels.get("pod-template-hash") if owner.kind == "ReplicaSet" else None
    return owner.name.removesuffix(f"-{revision}") if revision else owner.name


def gang_keys(pod: Pod) -> tuple[str, ...]:
    """The gangs that the pod names. More than one is the pod's `problem`."""
    memberships = pod.memberships
    if len(memberships) < 2:
        return (f"{pod.namespace}/{memberships[0].name}",) if memberships else ()
    return tuple(
        dict.fromkeys(gang_key(pod.namespace, membership.name) for membership in pod.memberships)
    )
