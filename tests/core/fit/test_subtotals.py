import random

import pytest
from msgspec.structs import replace

from extender.core.api.records import Owner
from extender.core.fit.room import Room
from extender.core.reservations.displacement import Outranked, Overtakers, Rank
from extender.core.tenancy.tree import Tree
from tests.core.given import GPU, node, pod


@pytest.mark.parametrize("seed", range(20))
def test_sum_from_the_columns_is_that_of_the_pods_one_by_one(seed):
    dice, room, pods = random.Random(seed), Room(), {}
    for _ in range(200):
        name, where = f"p{dice.randrange(30)}", f"n{dice.randrange(5)}"
        new = pod(name, node=where, gpus=dice.randrange(3), priority=dice.randrange(3))
        owner = dice.choice([None, None, Owner("DaemonSet", "agent", "agent")])
        new = replace(new, created=dice.randrange(4), terminating=dice.random() < 0.2, owner=owner)
        old, pods[name] = pods.get(name), dice.choice([new, new, None])
        room.update(old, pods[name])
        if dice.random() < 0.1:
            dice.choice([room.remove_node, lambda name: room.put_node(node(name))])(where)
        rank = Rank(dice.randrange(3))
        some = dice.choice([Outranked(rank, Tree()), Overtakers(rank, dice.randrange(3), Tree())])
        one_by_one = room.free().without(filter(some.includes, filter(None, pods.values())))
        assert room.without(some, room.free())[GPU].tolist() == one_by_one[GPU].tolist()
