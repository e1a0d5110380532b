"""What the question changes in the recorded cluster: its queues, and how many nodes it has."""

import dataclasses
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import count as numbers
from itertools import islice

from msgspec.structs import replace

from extender.core.api.records import HOSTNAME, CsiNode, DeviceSlice, GangQueue, Node, Pod, Record
from extender.offline.errors import InputError
from extender.offline.simulate.recorded.past import Past, Stay, Work
from extender.offline.simulate.recorded.watch import Change, identity
from extender.words import count, natural, some


def with_queues(past: Past, queues: Sequence[GangQueue], notes: Sequence[str]) -> Past:
    """In place of all that were recorded, since half of each tree would be neither."""
    kept = [each for each in past.changes if not isinstance(each.record, GangQueue)]
    recorded = {each.record.key for each in past.changes if isinstance(each.record, GangQueue)}
    if recorded:
        notes = [*notes, f"the queues of -f replace the recorded ones: {some(sorted(recorded))}"]
    added = [Change(past.start, replace(each, status=None)) for each in queues]
    return dataclasses.replace(past, changes=[*added, *kept], notes=[*past.notes, *notes])


def with_nodes(past: Past, wanted: Mapping[str, int]) -> Past:
    """They are there from start to end, each with the devices and node agents of its original."""
    records = [each.record for each in past.changes if not each.is_gone]
    taken = {each.name for each in records if isinstance(each, Node)}
    added: list[Record] = []
    agents: list[Work] = []
    notes = []
    for like, number in wanted.items():
        node = _at_its_best(like, records)
        parts = {identity(each): each for each in records if _is_part_of(each, like)}
        pods = _agents_on(like, past)
        names = (name for n in numbers(1) if (name := f"{like}-added-{n}") not in taken)
        for name in islice(names, number):
            added += [_copy(each, name) for each in (node, *parts.values())]
            agents += (_agent(pod, name, past) for pod in pods)
        notes.append(f"added {count(number, 'node')} like {like}")
    return dataclasses.replace(
        past,
        changes=[*(Change(past.start, each) for each in added), *past.changes],
        work=[*agents, *past.work],
        notes=[*past.notes, *notes],
    )


def _at_its_best(name: str, records: Sequence[Record]) -> Node:
    """A node is tainted while it starts, and cordoned before it goes."""
    nodes = [each for each in records if isinstance(each, Node)]
    if versions := [each for each in reversed(nodes) if each.name == name]:
        return min(
            versions, key=lambda each: (each.cordoned, len(each.taints), -len(each.allocatable))
        )
    names = sorted({each.name for each in nodes}, key=natural)
    like = get_close_matches(name, names, 1)
    hint = f"; did you mean {like[0]}?" if like else f", which has {some(names)}"
    raise InputError(f"--add-nodes: node {name!r} is not in the recording{hint}")


def _is_part_of(record: Record, node: str) -> bool:
    if isinstance(record, DeviceSlice):
        return record.node == node
    return isinstance(record, CsiNode) and record.name == node


def _copy(record: Record, node: str) -> Record:
    if isinstance(record, Node):
        named = {
            k: node for k, value in record.labels.items() if k == HOSTNAME or value == record.name
        }
        return replace(record, name=node, labels={**record.labels, **named}, cordoned=False)
    if isinstance(record, DeviceSlice):
        return replace(
            record, name=f"{node}-{record.name}", pool=f"{node}-{record.pool}", node=node
        )
    return replace(record, name=node)


def _agents_on(node: str, past: Past) -> list[Pod]:
    """The latest of each DaemonSet, and each static pod."""
    pods = (stay.running for work in past.work for stay in work.stays)
    latest = {
        (pod.namespace, pod.owner.name if pod.owner.kind == "DaemonSet" else pod.name): pod
        for pod in pods
        if pod and pod.owner and pod.node == node and pod.is_node_agent
    }
    return list(latest.values())


def _agent(original: Pod, node: str, past: Past) -> Work:
    name, uid = f"{original.name}-{node}", f"{original.uid}-{node}"
    pod = replace(original, name=name, uid=uid, node=node, uses=())
    stay = Stay(pod, past.start, bound=past.start, running=pod, ran=past.end - past.start)
    return Work(name, "", [stay])
