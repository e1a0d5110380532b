"""Which topology holds for each member of a run, from the gang's own down to its slice.

The gang's holds for all members. But one that has not asked for it, and can run in no domain of
that level, is exempt: a CPU launcher would otherwise keep its workers from ever starting.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from extender.core.api.records import Pod, Shape, Slice, Topology
from extender.core.fit.free import Free
from extender.core.fit.ledger import Mask
from extender.core.fit.nodes import domain_of
from extender.core.fit.rules import is_device, takes
from extender.core.fit.rules.taints import OUT_OF_SERVICE
from extender.core.gangs import ranks
from extender.core.gangs.members import Members
from extender.core.gangs.runs import RunMembers
from extender.core.gangs.sub_groups import sub_group_of
from extender.core.placement.level import Level, Levels


class Step(NamedTuple):
    """A part of the gang."""

    name: str
    topology: Topology


Steps: TypeAlias = tuple[Step, ...]
"""The parts that a member is in, the widest first."""

GANG = "gang"
_ANYWHERE = Topology()


class Network:
    def __init__(
        self, members: Members, run: RunMembers, empty: Free, lost_on: Sequence[str]
    ) -> None:
        self._members, self._empty, self._run, self._lost_on = members, empty, run, lost_on
        pods, required = [*run.placed, *run.pending], members.topology.required
        self._steps: dict[str, Steps] = {}
        self.ranks: dict[str, int] = {}
        """Of the members of slices, by UID."""
        self.labelled: set[str] = set()
        """Those of them whose ranks come from their labels."""
        preferred = members.topology.preferred
        exempt = self._exempt(pods, required or preferred)
        aside = self._exempt(pods, preferred) - exempt if required and preferred else set()
        whole = _steps(GANG, members.topology, in_two=bool(aside))
        self.is_divided = members.is_divided or bool(exempt or aside)
        self._usual = whole
        topologies = {pod.topology for pod in pods} if self.is_divided else set()
        self._wishes = Counter(key for key, _ in {(t.required, t.preferred) for t in topologies})
        own = {each: self._pod_set_steps(each) for each in topologies}
        for pod in pods if self.is_divided else ():
            steps = () if pod.uid in exempt else whole[:1] if pod.uid in aside else whole
            if members.policies:
                steps += self._sub_group_steps(pod)
            self._steps[pod.uid] = steps + own[pod.topology]
        if members.is_divided:
            self._slice(pods, exempt)

    def steps(self, pod: Pod) -> Steps:
        return self._steps.get(pod.uid, self._usual)

    def part_of(self, pod: Pod) -> str:
        """Members may swap nodes only within one."""
        return "|".join(each.name for each in self.steps(pod)) if self.is_divided else ""

    @property
    def placed(self) -> list[tuple[Pod, str]]:
        return [(pod, pod.node) for pod in self._run.placed]

    def levels(self, located: Iterable[tuple[Pod, str]]) -> Mapping[Steps, Level]:
        """Of each part that one of these is in, with their nodes as its anchors."""
        nodes: dict[Steps, set[str]] = {}
        for pod, node in located:
            steps = self.steps(pod)
            for depth in range(len(steps)):
                nodes.setdefault(steps[: depth + 1], set()).add(node)
        return {steps: Level.of(steps[-1].topology, each) for steps, each in nodes.items()}

    def levels_of(self, pod: Pod, planned: Sequence[tuple[Pod, str]] = ()) -> list[Level]:
        known = self.levels((*self.placed, *planned)) if planned else self._placed_levels
        steps = self.steps(pod)
        parts = (steps[: depth + 1] for depth in range(len(steps)))
        return [known.get(each) or Level.of(each[-1].topology) for each in parts]

    def pending_beside(self, pod: Pod) -> list[Pod]:
        """The pending members of its narrowest part, by rank."""
        return self._pending_by_part.get(self.steps(pod), [])

    @cached_property
    def _placed_levels(self) -> Mapping[Steps, Level]:
        return self.levels(self.placed)

    @cached_property
    def _pending_by_part(self) -> dict[Steps, list[Pod]]:
        parts: dict[Steps, list[Pod]] = {}
        for pod in sorted(self._run.pending, key=lambda pod: self.ranks.get(pod.uid, -1)):
            parts.setdefault(self.steps(pod), []).append(pod)
        return parts

    def _exempt(self, pods: Sequence[Pod], level: str) -> set[str]:
        group = self._members.group
        silent = [pod for pod in pods if not (pod.topology.required or pod.topology.preferred)]
        if not (level and silent):
            return set()
        if group and (group.topology.required or group.topology.preferred):
            # Or a PodGroup whose GPU nodes lack the label would have its wish dropped in silence.
            silent = [
                pod
                for pod in silent
                if pod.topology.is_unconstrained or not _takes_devices(pod.shape)
            ]
        in_a_domain = self._empty.nodes.labelled(level)
        can_run = cache(lambda shape: _can_run(shape, in_a_domain, self._empty))

        def is_exempt(pod: Pod) -> bool:
            if node := self._empty.nodes.get(pod.node):
                return pod.topology.is_unconstrained or domain_of(node, level) is None
            return pod.topology.is_unconstrained or not can_run(pod.shape)

        exempt = {pod.uid for pod in silent if is_exempt(pod)}
        return exempt if len(exempt) < len(pods) else set()

    def _sub_group_steps(self, pod: Pod) -> Steps:
        if (found := sub_group_of(self._members.policies, pod)) is None:
            return ()
        topology = _as_paths(found[0].topology, self._members.levels)
        return _steps(f"sub-group {found[1]}", topology, in_two=False)

    def _pod_set_steps(self, topology: Topology) -> Steps:
        own, shared = _as_paths(topology, self._members.levels), self._members.topology
        required = "" if own.required == shared.required else own.required
        preferred = "" if own.preferred == shared.preferred else own.preferred
        name = f"pod set {required}" if required else f"pod set near {preferred}"
        return _steps(name, Topology(required, preferred), self._wishes[topology.required] > 1)

    def _slice(self, pods: Sequence[Pod], exempt: set[str]) -> None:
        members, alike = self._members, dict[tuple[Steps, Topology, str, bool], list[Pod]]()
        of_group = members.group.topology if members.group else _ANYWHERE
        for pod in pods:
            is_apart = pod.topology.slices or pod.topology.is_unconstrained or pod.uid in exempt
            terms = pod.topology if is_apart else of_group
            if terms.slices:
                is_ranked = ranks.index_of(pod, terms.rank_label) is not None
                key = self._steps[pod.uid], terms, ranks.role_of(pod), is_ranked
                alike.setdefault(key, []).append(pod)
        for (above, terms, role, is_ranked), like in alike.items():
            if terms is of_group and not (is_ranked and any(_takes_devices(p.shape) for p in like)):
                like = self._without_launchers(like)
            layers = [replace(s, level=members.levels.path(s.level) or "") for s in terms.slices]
            terms, known = replace(terms, slices=tuple(layers)), dict[int, Steps]()
            found = ranks.ranks(like, terms, members.pods, self._run.jobs) if like else []
            if found and any(each.level for each in layers):  # Or no step keeps the roles apart.
                self.labelled.update(pod.uid for pod in like)
            found = found or ranks.by_placement(like, terms, self._empty.nodes, self._lost_on)
            for pod, rank in zip(like, found, strict=True):
                if (number := rank // layers[-1].size) not in known:
                    known[number] = above + _slices(layers, f"{role} {is_ranked}", rank)
                self._steps[pod.uid], self.ranks[pod.uid] = known[number], rank

    def _without_launchers(self, like: list[Pod]) -> list[Pod]:
        """The PodGroup's slices leave out members that take no device, if others do."""
        is_any = any(_takes_devices(pod.shape) for pod in (*self._run.placed, *self._run.pending))
        return [pod for pod in like if _takes_devices(pod.shape)] if is_any else like


def _steps(name: str, topology: Topology, in_two: bool) -> Steps:
    """In two where members share the required level, and not all the preferred one."""
    required, preferred = topology.required, topology.preferred
    if in_two and required and preferred:
        return Step(name, Topology(required)), Step(f"near {preferred}", Topology("", preferred))
    return (Step(name, topology),) if topology != _ANYWHERE else ()


def _slices(layers: Sequence[Slice], role: str, rank: int) -> Steps:
    return tuple(
        Step(
            f"slice {role} {each.level} {each.size} {rank // each.size}",
            Topology(each.level) if each.is_required else Topology("", each.level),
        )
        for each in layers
        if each.level
    )


def _as_paths(topology: Topology, levels: Levels) -> Topology:
    return Topology(levels.path(topology.required) or "", levels.path(topology.preferred) or "")


def _takes_devices(shape: Shape) -> bool:
    return any(is_device(resource) for resource, _ in takes(shape))


def _can_run(shape: Shape, nodes: Mask, empty: Free) -> bool:
    """A cordon or an outage passes, and is no reason to leave the domain."""
    patient = replace(
        shape.constraints, tolerations=(*shape.constraints.tolerations, *OUT_OF_SERVICE)
    )
    return bool(empty.capacity(replace(shape, constraints=patient))[nodes].any())
