"""From a gang's members to a demand, and from a layout back to an assignment for each member."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, repeat, starmap
from operator import itemgetter

import numpy as np

from extender.core.api.records import Amounts, Pod, Shape, Topology, Value
from extender.core.fit.ledger import Column
from extender.core.fit.nodes import BELOW, Nodes
from extender.core.fit.situations import Situations
from extender.core.gangs import ranks
from extender.core.gangs.gang import Gang
from extender.core.gangs.members import Members
from extender.core.gangs.network import Network, Steps
from extender.core.placement.demand import Demand, Layout, Ordered, Part, PodSet
from extender.core.placement.level import Level
from extender.core.reservations.reservation import Assignment
from extender.core.state.state import State


class _Likeness(Value, frozen=True):
    shape: Shape
    role: str
    ruled_out: tuple[str, ...]
    absences: int


@dataclass(frozen=True)
class Roster:
    """A demand with its names: the members of each pod set, in the order they are to be taken."""

    demand: Demand
    members: Sequence[Sequence[Pod]]
    path: str = ""
    """The levels along which neighbouring ranks are put side by side."""
    parts: Sequence[str] = ()
    """Of each pod set, if the demand is divided."""
    sorted_by_rank: Container[str] = ()
    """The UIDs of members that already stand in that order."""

    def assignments(self, nodes: Nodes, layout: Layout) -> dict[str, Assignment]:
        turns = layout.turns if isinstance(layout, Ordered) else [rows * 0 for rows in layout]
        assignments = {}
        for pods, rows, of_rows, part in zip(
            self.members, layout, turns, self.parts or repeat(""), strict=False
        ):
            if len(rows) > 1 and (in_order := self._by_rank(pods[: len(rows)])):
                order = nodes.kept(_places, self.path)[rows].argsort(kind="stable")
                pods, rows, of_rows = in_order, rows[order], of_rows[order]
            for pod, node, turn in zip(pods, nodes.names_at(rows), of_rows.tolist(), strict=False):
                assignments[pod.uid] = Assignment(
                    node, pod.shape, pod.namespace, pod.labels, turn, part
                )
        return assignments

    def _by_rank(self, pods: Sequence[Pod]) -> Sequence[Pod] | None:
        return pods if all(pod.uid in self.sorted_by_rank for pod in pods) else _by_rank(pods)


def of_minimum(
    state: State,
    gang: Gang,
    members: Members,
    situations: Situations,
    also_ruled_out: Mapping[str, tuple[str, ...]] = {},
) -> Roster:
    """All that the gang still needs."""
    pods, network = members.waiting, state.members.network(members)
    ruled_out = gang.lessons.by_member() | dict(also_ruled_out)
    has_choice = len(pods) > members.needed
    absences = gang.lessons.absences if has_choice and not (network and network.ranks) else {}
    if absences:  # Where there is a choice, count on those that have come before.
        pods = sorted(pods, key=lambda pod: absences.get(pod.uid, 0))
    resources = () if members.placed or members.present else members.resources
    if network and network.is_divided:
        chosen = _chosen(members, network, pods) if has_choice else pods
        return _divided(members, network, situations, chosen, ruled_out, (), resources)
    alike = _alike(members, situations, pods, ruled_out, absences)
    root = Part(
        members.needed,
        tuple(range(len(alike))),
        Level.of(members.topology, (pod.node for pod in members.run.placed)),
        _roles(members, list(alike)) if members.roles_needed else (),
    )
    return Roster(Demand(_pod_sets(alike), root, resources), list(alike.values()), _path(members))


def of_each(
    state: State,
    members: Members,
    uids: Iterable[str],
    ruled_out: Mapping[str, tuple[str, ...]],
    planned: Sequence[tuple[Pod, str]],
) -> Roster:
    """Every one of these members, beside those that are placed and those that stay as planned."""
    pods, network = [members.waiting_by_uid[uid] for uid in uids], state.members.network(members)
    situations = members.situations(state.room.neighbours)
    if network and network.is_divided:
        return _divided(members, network, situations, pods, ruled_out, planned, ())
    alike = _alike(members, situations, pods, ruled_out, {})
    anchors = (*(pod.node for pod in members.run.placed), *(node for _, node in planned))
    demand = Demand.for_all(_pod_sets(alike), Level.of(members.topology, anchors))
    return Roster(demand, list(alike.values()), _path(members))


def _chosen(members: Members, network: Network, pods: Sequence[Pod]) -> list[Pod]:
    """Each role's minimum first. Of slices, the lowest ranks."""
    roles, first, rest = Counter(dict(members.roles_needed)), list[Pod](), list[Pod]()
    for pod in sorted(pods, key=lambda pod: network.ranks.get(pod.uid, -1)):
        (first if roles[pod.role] > 0 else rest).append(pod)
        roles[pod.role] -= 1
    return (first + rest)[: members.needed]


def _divided(
    members: Members,
    network: Network,
    situations: Situations,
    pods: Sequence[Pod],
    ruled_out: Mapping[str, tuple[str, ...]],
    planned: Sequence[tuple[Pod, str]],
    resources: Amounts,
) -> Roster:
    levels, by_steps = network.levels((*network.placed, *planned)), dict[Steps, list[Pod]]()
    in_order = sorted(pods, key=lambda pod: network.ranks.get(pod.uid, -1))
    for steps, alongside in groupby(in_order, network.steps):  # Steps are dear to hash.
        by_steps.setdefault(steps, []).extend(alongside)
    pod_sets, named, parts = list[PodSet](), list[list[Pod]](), list[str]()

    def part_at(steps: Steps, below: Sequence[Steps]) -> Part:
        first, children = len(pod_sets), dict[Steps, list[Steps]]()
        if own := by_steps.get(steps):
            alike = _alike(members, situations, own, ruled_out, {})
            pod_sets.extend(_pod_sets(alike))
            named.extend(alike.values())
            parts.extend([network.part_of(own[0])] * len(alike))
        for each in below:
            if len(each) > len(steps):
                children.setdefault(each[: len(steps) + 1], []).append(each)
        found = tuple(starmap(part_at, children.items()))
        level = levels.get(steps) or Level.of(steps[-1].topology if steps else Topology())
        size = sum(each.count for each in pod_sets[first:])
        return Part(size, tuple(range(first, len(pod_sets))), level, found)

    root = part_at((), list(by_steps))
    while not root.level and len(root.children) == 1 and root.children[0].minimum == root.minimum:
        root = root.children[0]
    demand = Demand(tuple(pod_sets), root, resources)
    return Roster(demand, named, _path(members), parts, network.labelled)


def _path(members: Members) -> str:
    own = members.topology.required, members.topology.preferred
    keys = (key for each in (own[0], members.levels.whole_path, own[1]) for key in each.split())
    return BELOW.join(dict.fromkeys(keys))


def _places(path: str, nodes: Nodes) -> Column:
    """For each node, its place when they are sorted along the path, and then by name."""
    places, keys = np.arange(len(nodes)), path.split()
    groupings = [nodes.by_label(key) for key in reversed(keys)]
    if groupings:
        places[np.lexsort([each.in_order()[each.of_row] for each in groupings])] = places.copy()
    return places


def _by_rank(pods: Sequence[Pod]) -> list[Pod] | None:
    """Role after role, since each counts its ranks anew. None if there are no ranks."""
    if all(ranks.index_of(pod, pod.topology.rank_label) is None for pod in (pods[0], pods[-1])):
        return None
    by_role: dict[str, list[Pod]] = {}
    for pod in pods:
        by_role.setdefault(ranks.role_of(pod), []).append(pod)
    in_order: list[Pod] = []
    for like in by_role.values():
        found = ranks.ranks(like, like[0].topology) or range(len(like))
        in_order += (pod for _, pod in sorted(zip(found, like, strict=True), key=itemgetter(0)))
    return in_order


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
