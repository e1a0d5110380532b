"""From a gang's members to a demand, and from a layout back to an assignment for each member."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from extender.core.api.records import Pod, Shape
from extender.core.fit.nodes import Nodes
from extender.core.fit.situations import Situations
from extender.core.gangs.lessons import Lessons
from extender.core.gangs.members import Members
from extender.core.placement.demand import Demand, Layout, Ordered, Part, PodSet
from extender.core.placement.level import Level
from extender.core.reservations.reservation import Assignment


class _Likeness(NamedTuple):
    shape: Shape
    role: str
    ruled_out: tuple[str, ...]
    absences: int


@dataclass(frozen=True)
class Roster:
    """A demand with its names: the members of each pod set, in the order they are to be taken."""

    demand: Demand
    members: Sequence[Sequence[Pod]]

    def assignments(self, nodes: Nodes, layout: Layout) -> dict[str, Assignment]:
        turns = layout.turns if isinstance(layout, Ordered) else [rows * 0 for rows in layout]
        return {
            pod.uid: Assignment(node, pod.shape, pod.namespace, pod.labels, turn)
            for pods, rows, of_rows in zip(self.members, layout, turns, strict=True)
            for pod, node, turn in zip(pods, nodes.names_at(rows), of_rows.tolist(), strict=False)
        }


def of_minimum(
    members: Members,
    situations: Situations,
    lessons: Lessons,
    also_ruled_out: Mapping[str, tuple[str, ...]] = {},
) -> Roster:
    """All that the gang still needs."""
    pods = members.waiting
    absences = lessons.absences if len(pods) > members.needed else {}
    if absences:  # Where there is a choice, count on those that have come before.
        pods = sorted(pods, key=lambda pod: absences.get(pod.uid, 0))
    alike = _alike(members, situations, pods, lessons.by_member() | dict(also_ruled_out), absences)
    root = Part(
        members.needed,
        tuple(range(len(alike))),
        Level.of(members.topology, (pod.node for pod in members.run.placed)),
        _roles(members, list(alike)),
    )
    resources = () if members.placed or members.present else members.resources
    return Roster(Demand(_pod_sets(alike), root, resources), list(alike.values()))


def of_each(
    members: Members,
    situations: Situations,
    uids: Iterable[str],
    ruled_out: Mapping[str, tuple[str, ...]],
    anchors: Iterable[str],
) -> Roster:
    """Every one of these members, beside those that are placed or at the anchors."""
    alike = _alike(
        members, situations, map(members.waiting_by_uid.__getitem__, uids), ruled_out, {}
    )
    level = Level.of(members.topology, (*(pod.node for pod in members.run.placed), *anchors))
    return Roster(Demand.for_all(_pod_sets(alike), level), list(alike.values()))


def _alike(
    members: Members,
    situations: Situations,
    pods: Iterable[Pod],
    ruled_out: Mapping[str, tuple[str, ...]],
    absences: Mapping[str, int],
) -> dict[_Likeness, list[Pod]]:
    alike: dict[tuple[Shape, str, tuple[str, ...], int], list[Pod]] = {}
    has_roles, is_situated = bool(members.roles), bool(situations)
    if not (has_roles or is_situated or ruled_out or absences):  # As with most gangs.
        by_shape: defaultdict[Shape, list[Pod]] = defaultdict(list)
        for pod in pods:
            by_shape[pod.shape].append(pod)
        return {_Likeness(shape, "", (), 0): each for shape, each in by_shape.items()}
    for pod in pods:
        role = pod.role if has_roles else ""
        shape = situations.shape_of(pod) if is_situated else pod.shape
        key = (shape, role, ruled_out.get(pod.uid, ()), absences.get(pod.uid, 0))
        alike.setdefault(key, []).append(pod)
    return {_Likeness(*key): each for key, each in alike.items()}


def _pod_sets(alike: Mapping[_Likeness, Sequence[Pod]]) -> tuple[PodSet, ...]:
    return tuple(PodSet(like.shape, len(pods), like.ruled_out) for like, pods in alike.items())


def _roles(members: Members, alike: Sequence[_Likeness]) -> tuple[Part, ...]:
    positions: dict[str, list[int]] = {}
    for position, like in enumerate(alike):
        positions.setdefault(like.role, []).append(position)
    return tuple(
        Part(minimum, tuple(positions.get(role, ())), name=role)
        for role, minimum in members.roles_needed
    )
