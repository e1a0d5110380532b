"""A gang workload that declares no gang is checked as if it were one, lest it just pass."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from extender.core.api.naming import NAMING_LABELS, gang_key, gang_keys
from extender.core.api.records import Dialect, Group, Membership, Pod, Record
from extender.offline.manifests.outlook import Outlook
from extender.offline.manifests.submission import Workload

HOW_TO_DECLARE = (
    f"add a PodGroup, and its label {NAMING_LABELS[Dialect.PLUGINS]} to each pod template"
)


def with_supposed_gangs(
    records: list[Record], workloads: Iterable[Workload], outlook: Outlook
) -> list[Record]:
    asked = [each for each in workloads if each.is_for_gangs and outlook.asks_about(each.manifest)]
    if not asked:
        return records
    pods = {(each.namespace, each.name): each for each in records if isinstance(each, Pod)}
    taken = {key for pod in pods.values() for key in gang_keys(pod)}
    taken |= {gang_key(each.namespace, each.name) for each in records if isinstance(each, Group)}
    for workload in asked:
        manifest = workload.manifest
        namespace, name = manifest.namespace, manifest.name
        own = [pod for each in workload.pods if (pod := pods.get((namespace, each)))]
        live = [pod for pod in own if not (pod.ended or pod.terminating)]
        if not live or any(map(outlook.is_member, own)):
            continue
        if manifest.is_stored and gang_key(namespace, name) in taken:
            continue  # It was that gang that was named.
        while gang_key(namespace, name) in taken:
            name += f"-{manifest.kind.lower()}"
        taken.add(gang_key(namespace, name))
        gang = (Membership(Dialect.LABELS, name, len(live)),)
        for pod in live:
            pods[namespace, pod.name] = replace(pod, memberships=gang, native_gang=False)
        workload.notes.append(
            f"{manifest.title} was checked as if it were one gang; {_as_written(live)}"
        )
    return [pods[each.namespace, each.name] if isinstance(each, Pod) else each for each in records]


def _as_written(pods: Sequence[Pod]) -> str:
    if all(pod.native_gang for pod in pods):
        return "as written, its pods are left to Kubernetes' own gang scheduling"
    return (
        f"as written, its pods are scheduled one by one; to start them together, {HOW_TO_DECLARE}"
    )
