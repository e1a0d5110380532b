"""A demand is a tree, and each part may have a minimum and a domain of its own."""

from extender.core.fit.room import Room
from extender.core.placement.demand import Demand, Part, PodSet
from extender.core.placement.level import Level
from extender.core.placement.place import place
from tests.core.given import RACK, nodes, shape


def racks_of(demand, **sizes):
    room = Room()
    for rack, size in sizes.items():
        for each in nodes(size, rack, rack=rack):
            room.put_node(each)
    layout = place(demand, room.free())
    return layout and ["".join(name[0] for name in room.nodes.names_at(rows)) for rows in layout]


def two_parts(first, second, **terms):
    pod_sets = (PodSet(shape(gpus=8), first), PodSet(shape(gpus=8, cpu=2), second))
    children = (Part(first, (0,), **terms), Part(second, (1,), **terms))
    return Demand(pod_sets, Part(first + second, (0, 1), children=children))


def test_each_child_gets_its_minimum_before_the_most_wanted_get_the_rest():
    pod_sets = (PodSet(shape(), 5), PodSet(shape(cpu=2), 5), PodSet(shape(cpu=3), 5))
    inner = Part(3, (1, 2), children=(Part(2, (2,)),))
    demand = Demand(pod_sets, Part(4, (0, 1, 2), children=(inner,)))
    assert demand.choose() == [1, 1, 2]
    assert (demand.is_met_by([0, 2, 2]), demand.is_met_by([5, 5, 1])) == (True, False)


def test_children_may_be_in_different_domains_but_each_in_one():
    demand = two_parts(2, 3, level=Level(RACK))
    assert racks_of(demand, a=3, b=2) == ["bb", "aaa"]
    assert racks_of(demand, a=4, b=1) is None
