"""The namespaces in the files, which pod affinity may select by their labels."""

from collections.abc import Collection

from msgspec.structs import replace

from extender.core.api.records import Namespace, Pod, Readable, Record
from extender.objects.namespaces import decode_namespace
from extender.offline.manifests.contents import Contents
from extender.words import some

_NAME_LABEL = "kubernetes.io/metadata.name"
_BUILT_IN = ("default", "kube-node-lease", "kube-public", "kube-system")


def namespace_records(contents: Contents, pods: Collection[Pod], notes: list[str]) -> list[Record]:
    """They are known to be all only if every pod's namespace is among them."""
    stated = {each.name: each for each in contents.records("Namespace", decode_namespace)}
    known = {name: Namespace(name) for name in _BUILT_IN} | stated if stated else {}
    records: list[Record] = [
        replace(each, labels={**each.labels, _NAME_LABEL: name}) for name, each in known.items()
    ]
    missing = sorted({pod.namespace for pod in pods}.difference(known))
    if missing and any(pod.memberships and pod.pending and _selects_some(pod) for pod in pods):
        notes.append(
            f"namespace selectors were not judged: the files lack Namespace {some(missing)}; "
            "add the output of `kubectl get namespaces -o yaml`"
        )
    return [*records, Readable(Namespace.__name__)] if stated and not missing else records


def _selects_some(pod: Pod) -> bool:
    relations = pod.shape.relations
    terms = relations.affinity + relations.anti_affinity if relations else ()
    return any(term.selector.namespace_labels for term in terms)
