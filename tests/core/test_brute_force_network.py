"""On small random trees, placement against trying every possibility."""

import random
from collections import Counter
from itertools import combinations

import pytest
from msgspec.structs import replace

from extender.core.api.records import Topology
from tests.core.given import GPU, RACK, given
from tests.core.networks import BLOCK, LEVELS, racks, ranked, sliced
from tests.core.oracle import asks

DEPTH = {BLOCK: 1, RACK: 2}


def random_network(dice, most):
    names = dice.sample([block + rack for block in "wxyz" for rack in "123"], dice.randint(2, most))
    return {name: dice.randint(1, 3) for name in names}


def is_valid(topology, nodes):
    """`nodes` are those of the first ranks. A node's name begins with its path."""
    runs = [(topology.required, 99)] * bool(topology.required)
    runs += [(each.level, each.size) for each in topology.slices]
    return all(
        node[: DEPTH[level]] == nodes[rank - rank % size][: DEPTH[level]]
        for level, size in runs
        for rank, node in enumerate(nodes)
    )


def exists(topology, wanted, free, nodes=()):
    if len(nodes) == len(wanted):
        return True
    gpus, tried = wanted[len(nodes)], set()
    for node, left in free.items():
        if left >= gpus and (node[:2], left) not in tried and is_valid(topology, (*nodes, node)):
            tried.add((node[:2], left))
            if exists(topology, wanted, {**free, node: left - gpus}, (*nodes, node)):
                return True
    return False


def plan_by_rank(cluster):
    return [each.planned for each in cluster.explain("train").members if each.planned]


@pytest.mark.parametrize("seed", range(6))
def test_sliced_gang_is_placed_whenever_a_placement_exists(seed):
    dice, outcomes = random.Random(seed), Counter()
    for _ in range(50):
        network, sizes = racks(**random_network(dice, 5)), dice.choice([(2,), (3,), (4, 2), (6, 3)])
        topology = replace(sliced(*sizes), required=dice.choice(["", "", BLOCK]))
        terms, *pods = ranked("train", dice.randint(3, 8), topology=topology)
        for index in dice.sample(range(len(pods)), dice.choice([0, 0, 1, 3])):
            smaller = ranked("train", 1, gpus=dice.choice([3, 4, 5]))[1].shape
            pods[index] = replace(pods[index], shape=smaller)
        nodes = plan_by_rank(given(network, terms, pods, **LEVELS))
        wanted, load = [asks(each)[GPU] for each in pods], Counter()
        outcomes[bool(nodes)] += 1
        if nodes:
            for node, gpus in zip(nodes, wanted, strict=True):
                load[node] += gpus
            assert (is_valid(topology, nodes), max(load.values()) <= 8) == (True, True)
        else:
            assert not exists(topology, wanted, {each.name: 8 for each in network})
    assert min(outcomes[True], outcomes[False]) >= 5


def spread_of(names):
    return len({name[0] for name in names}), len({name[:2] for name in names})


@pytest.mark.parametrize("seed", range(6))
def test_like_members_take_the_fewest_domains_of_each_level(seed):
    dice = random.Random(seed)
    for _ in range(50):
        sizes, size = random_network(dice, 9), dice.choice([1, 1, 2])
        members = size * dice.randint(1, max(sum(n // size for n in sizes.values()), 1))
        topology = replace(sliced(size) if size > 1 else Topology(), preferred=RACK)
        nodes = plan_by_rank(
            given(racks(**sizes), ranked("train", members, topology=topology), **LEVELS)
        )
        sets = (each for count in range(len(sizes)) for each in combinations(sizes, count + 1))
        enough = (e for e in sets if sum(sizes[name] // size * size for name in e) >= members)
        assert spread_of(nodes) == min(map(spread_of, enough), default=(0, 0))
