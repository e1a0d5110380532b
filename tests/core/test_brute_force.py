"""On small random clusters, the engine against trying every possibility."""

import itertools
import random
from collections import Counter

import pytest

from extender.core.api.records import HostPort, Topology
from tests.core.given import RACK, budget, given, group, node, pod
from tests.core.oracle import asks


def random_nodes(dice):
    return [
        node(f"n{index}", dice.choice([4, 6, 8]), dice.choice([6, 8, 12]), 4, dice.choice("xy"))
        for index in range(dice.randint(2, 4))
    ]


def random_gang(dice, **fields):
    shapes = [
        {
            "gpus": dice.randint(0, 5),
            "cpu": dice.randint(1, 6),
            "selector": dice.choice([None] * 4 + [{RACK: "x"}]),
            "ports": dice.choice([()] * 5 + [(HostPort(80),)]),
            "role": dice.choice(["ps", "worker"]),
        }
        for _ in range(dice.randint(1, 3))
    ]
    pods = [pod(f"m{i}", "g", **dice.choice(shapes), **fields) for i in range(dice.randint(2, 6))]
    terms = group(
        "g",
        len(pods) - dice.choice([0, 0, 1]),
        roles=dice.choice([(), (), ((pods[-1].role, 1),)]),
        topology=dice.choice([Topology(), Topology(), Topology(RACK), Topology("", RACK)]),
    )
    return terms, pods


def is_valid(assigned, terms, nodes, occupants):
    load = {each.name: Counter() for each in nodes}
    for member, where in assigned:
        load[where.name].update(asks(member), port=len(member.shape.ports))
        if any(where.labels[key] != value for key, value in member.shape.constraints.selector):
            return False
    for each in nodes:
        room = Counter(dict(each.allocatable), port=1)
        for occupant in occupants:
            if occupant.node == each.name:
                room.subtract(asks(occupant))
        if any(amount > max(room[name], 0) for name, amount in load[each.name].items()):
            return False
    roles = Counter(member.role for member, _ in assigned)
    racks = {where.labels[RACK] for _, where in assigned}
    return (
        len(assigned) == terms.minimum
        and all(roles[role] >= least for role, least in terms.roles)
        and (len(racks) == 1 or not terms.topology.required)
    )


def placement_exists(terms, pods, nodes, occupants=()):
    def extend(assigned, rest):
        partial = group("g", len(assigned), topology=terms.topology)
        if assigned and not is_valid(assigned, partial, nodes, occupants):
            return False
        if not rest:
            return is_valid(assigned, terms, nodes, occupants)
        return any(extend([*assigned, (rest[0], where)], rest[1:]) for where in nodes)

    return any(extend([], chosen) for chosen in itertools.combinations(pods, terms.minimum))


@pytest.mark.parametrize("seed", range(8))
def test_gang_is_placed_whenever_a_placement_exists(seed):
    dice, outcomes = random.Random(seed), Counter()
    for _ in range(100):
        nodes, (terms, pods) = random_nodes(dice), random_gang(dice)
        planned = {m.name: m.planned for m in given(nodes, terms, pods).explain("g").members}
        by_name = {each.name: each for each in nodes}
        assigned = [(each, by_name[planned[each.name]]) for each in pods if planned[each.name]]
        outcomes[bool(assigned)] += 1
        if assigned:
            assert is_valid(assigned, terms, nodes, ())
        else:
            assert not placement_exists(terms, pods, nodes), (nodes, terms, pods)
    assert min(outcomes[True], outcomes[False]) >= 10


def random_occupants(dice, nodes):
    """Loners and running gangs; one in six outranks the preemptor."""
    free = {each.name: Counter(dict(each.allocatable)) for each in nodes}
    occupants = []
    for index in range(12):
        gang, where = dice.choice(["", "", "v", "w"]), dice.choice(nodes).name
        details = {"gpus": dice.randint(0, 4), "cpu": dice.randint(1, 4), "node": where}
        occupant = pod(f"t{index}", gang, priority=dice.choice([0, 0, 0, 1, 1, 10]), **details)
        if asks(occupant) <= free[where]:
            free[where] -= asks(occupant)
            occupants.append(occupant)
    sizes = Counter(each.memberships[0].name for each in occupants if each.memberships)
    groups = [group(name, max(size - dice.choice([0, 1]), 1)) for name, size in sizes.items()]
    return occupants, groups


def is_lawful(victims, occupants, groups, allowed):
    """Every victim is outranked, and each gang keeps its minimum and its head, or goes whole."""
    for terms in groups:
        members = [
            each
            for each in occupants
            if each.memberships and each.memberships[0].name == terms.name
        ]
        left = [each for each in members if each not in victims]
        odd = [each for each in members if sum(m.shape == each.shape for m in members) == 1]
        if left and (len(left) < terms.minimum or (len(odd) == 1 and odd[0] in victims)):
            return False
    return len(victims) <= allowed and all(each.priority < 10 for each in victims)


@pytest.mark.parametrize("seed", range(8))
def test_victims_are_enough_and_none_can_be_spared(seed):
    dice, evictions = random.Random(seed), 0
    for _ in range(60):
        nodes, (terms, pods) = random_nodes(dice), random_gang(dice, priority=10)
        (occupants, groups), allowed = random_occupants(dice, nodes), dice.choice([99, 99, 99, 2])
        evicted = given(nodes, occupants, groups, budget(allowed), terms, pods).evicted()
        victims = [each for each in occupants if each.name in evicted]

        def will_do(gone, case=(terms, pods, nodes), occupants=occupants, rules=(groups, allowed)):
            left = [each for each in occupants if each not in gone]
            return is_lawful(gone, occupants, *rules) and placement_exists(*case, left)

        if victims:
            evictions += 1
            assert will_do(victims)
            subsets = (itertools.combinations(victims, size) for size in range(len(victims)))
            assert not any(map(will_do, itertools.chain(*subsets))), (victims, terms, pods)
        elif not will_do([]):
            assert not will_do([each for each in occupants if each.priority < 10])
    assert evictions >= 5
