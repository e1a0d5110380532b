"""From a gang's members to a demand, and from a layout back to a seat for each member."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from extender.core.api.records import Pod, Shape
from extender.core.api.settings import Placement
from extender.core.fit.free import Free
from extender.core.gangs.members import Census
from extender.core.placement.demand import Demand, Kind, Layout
from extender.core.placement.place import PACK, SPREAD, Taste, place
from extender.core.reservations.precedence import PROMISES, Asker, Tier
from extender.core.reservations.reservations import Reservation, Seat
from extender.core.state.memory import Gang, Plan, Terms
from extender.core.state.state import State


@dataclass(frozen=True)
class Roster:
    """A demand with its names: the members of each kind, in the order they are to be taken."""

    demand: Demand
    members: Sequence[Sequence[Pod]]

    def seats(self, state: State, layout: Layout) -> dict[str, Seat]:
        return {
            pod.uid: Seat(node, pod.shape)
            for pods, rows in zip(self.members, layout, strict=True)
            for pod, node in zip(pods, state.nodes.names_at(rows), strict=False)
        }


def terms(census: Census) -> Terms:
    group = census.group.uid if census.group else ""
    return Terms(group, census.need, census.roles_needed, census.topology, census.resources)


def roster(gang: Gang, census: Census) -> Roster:
    """All that the gang still needs."""
    pods = census.waiting
    absences = gang.absences if len(pods) > census.need else {}
    if absences:  # Where there is a choice, count on those that have come before.
        pods = sorted(pods, key=lambda pod: absences.get(pod.uid, 0))
    ruled_out = {uid: learnt.nodes for uid, learnt in gang.ruled_out.items()}
    found = _roster(census, pods, ruled_out, [pod.node for pod in census.placed], absences)
    demand = replace(
        found.demand,
        need=census.need,
        roles=census.roles_needed,
        resources=() if census.present else census.resources,
    )
    return Roster(demand, found.members)


def reservation(state: State, gang: Gang, tier: Tier, age: int, layout: Layout) -> Reservation:
    """For the gang's members as laid out, and for the rest of its `minResources`."""
    needed = roster(gang, state.census(gang.key))
    owed, pool = needed.demand.rest(layout, state.room.empty())
    return Reservation(
        gang.key, f"gang {gang.key}", tier, age, needed.seats(state, layout), owed, pool
    )


def planned(state: State, plan: Plan) -> Reservation:
    found = state.reservations.get(plan.asker.holder, plan.purpose)
    assert found is not None
    return found


def taste(state: State, gang: Gang, demand: Demand) -> Taste:
    # A plan that failed on what the model cannot see would fail again if made the same way.
    vary = gang.failures % 2 == 1 and bool(demand.unjudged)
    return SPREAD if (state.settings.placement is Placement.SPREAD) != vary else PACK


def polite(asker: Asker, tier: Tier) -> bool:
    """Counts also the plans that the asker outranks."""
    return tier.purpose in PROMISES or tier.keeps_out(asker)


def lay_out(
    state: State, gang: Gang, demand: Demand, asker: Asker, lifting: Sequence[Reservation]
) -> Layout | None:
    """Place the demand, taking room from plans of lower priority only if it must."""
    reservations, wanted = state.reservations, taste(state, gang, demand)

    def within(free: Free) -> Layout | None:
        return place(demand, free, wanted)

    layout = within(reservations.free(lambda tier: tier.keeps_out(asker), lifting))
    if layout and reservations.tiers(lambda t: polite(asker, t) and not t.keeps_out(asker)):
        return within(reservations.free(lambda tier: polite(asker, tier), lifting)) or layout
    return layout


def replan(state: State, gang: Gang, plan: Plan, only_on: Mapping[str, Sequence[str]]) -> bool:
    """Seat the open members anew, some of them on given nodes. On failure nothing changes."""
    census, held = state.census(gang.key), planned(state, plan)
    movable = {uid: seat for uid, seat in held.seats.items() if plan.is_open(uid)}
    ruled_out = {uid: learnt.nodes for uid, learnt in gang.ruled_out.items()}
    for uid, nodes in only_on.items():
        ruled_out[uid] = tuple(sorted(set(state.nodes.names).difference(nodes)))
    anchors = [pod.node for pod in census.placed]
    anchors += [seat.node for uid, seat in held.seats.items() if uid not in movable]
    needed = _roster(census, [census.waiting_by_uid[uid] for uid in movable], ruled_out, anchors)
    lifting = [replace(held, seats=movable, owed=())]
    layout = lay_out(state, gang, needed.demand, plan.asker, lifting)
    if layout is None:
        return False
    reseat(state, plan, needed.seats(state, layout))
    state.agenda.squeezed = True
    return True


def reseat(state: State, plan: Plan, seats: Mapping[str, Seat]) -> None:
    state.reservations.reseat(planned(state, plan), seats)
    state.agenda.grew = True


def _roster(
    census: Census,
    pods: Sequence[Pod],
    ruled_out: Mapping[str, tuple[str, ...]],
    anchors: Sequence[str],
    absences: Mapping[str, int] = {},
) -> Roster:
    """A demand for every one of these pods."""
    alike: dict[tuple[Shape, str, tuple[str, ...], int], list[Pod]] = {}
    has_roles = bool(census.roles)
    for pod in pods:
        role = pod.role if has_roles else ""
        key = (pod.shape, role, ruled_out.get(pod.uid, ()), absences.get(pod.uid, 0))
        alike.setdefault(key, []).append(pod)
    kinds = tuple(
        Kind(shape, len(each), role, out) for (shape, role, out, _), each in alike.items()
    )
    topology = census.topology
    nodes = tuple(sorted(set(anchors))) if topology.required or topology.preferred else ()
    return Roster(Demand(kinds, len(pods), topology=topology, anchors=nodes), list(alike.values()))
