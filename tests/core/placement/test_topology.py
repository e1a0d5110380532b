"""Domains, packing and spreading."""

from collections import Counter

from extender.core.api.records import Topology
from extender.core.api.settings import Placement
from tests.core.given import RACK, gang, given, group, members, node, nodes, pod

REQUIRED, PREFERRED = Topology(required=RACK), Topology(preferred=RACK)


def racks(**sizes):
    return [each for rack, size in sizes.items() for each in nodes(size, prefix=rack, rack=rack)]


def by_rack(cluster, name="train"):
    return dict(Counter(each.split("-")[0] for each in cluster.plan(name)))


def test_required_takes_the_tightest_domain_that_fits():
    cluster = given(racks(a=5, b=2, c=3), gang("train", 3, gpus=8, topology=REQUIRED))
    assert by_rack(cluster) == {"c": 3}


def test_required_places_none_if_no_domain_is_enough():
    cluster = given(racks(a=2, b=2), nodes(5), gang("train", 3, gpus=8, topology=REQUIRED))
    refusal = cluster.filter("train-0").refusal
    assert "2 of 3 members fit" in refusal
    assert f"required topology {RACK} rules out 7 nodes" in refusal


def test_topology_on_the_pod_group_or_on_one_member_binds_them_all():
    on_group = [group("train", 2, topology=REQUIRED), *members("train", 2, gpus=8)]
    on_member = [*gang("train", 1, minimum=2, gpus=8), pod("x", "train", gpus=8, topology=REQUIRED)]
    for records in (on_group, on_member):
        assert by_rack(given(racks(a=1, b=2), records)) == {"b": 2}


def test_replacement_joins_the_domain_that_the_gang_is_in():
    half = gang("train", 2, gpus=8, topology=REQUIRED, on=["b-0"])
    assert by_rack(given(racks(a=1, b=3), half)) == {"b": 1}
    assert by_rack(given(racks(a=1, b=1), half)) == {}


def test_member_beyond_the_minimum_stays_in_the_domain_too():
    elastic = gang("train", 2, minimum=1, gpus=8, topology=REQUIRED, on=["b-0"])
    cluster = given(racks(a=1, b=2), elastic)
    assert cluster.filter("train-1", ["a-0", "b-1"]).nodes == ["b-1"]
    assert RACK in cluster.bind("train-1", "a-0")


def test_offer_does_not_draw_a_member_out_of_the_domain():
    cluster = given(racks(a=2, b=3), gang("train", 2, gpus=8, topology=REQUIRED))
    assert cluster.schedule("train-0").filter("train-1", ["b-0"]).nodes == ()


def test_plan_ends_if_a_node_changes_its_domain():
    cluster = given(racks(a=2), gang("train", 2, gpus=8, topology=REQUIRED))
    assert cluster.put(node("a-1", rack="b")).plan("train") == []


def test_preferred_takes_as_few_domains_as_it_can_and_the_tightest_last():
    cluster = given(racks(a=1, b=4, c=3, d=2), gang("train", 6, gpus=8, topology=PREFERRED))
    assert by_rack(cluster) == {"b": 4, "d": 2}


def test_preferred_never_keeps_a_gang_from_starting():
    cluster = given(racks(a=1), nodes(1), gang("train", 2, gpus=8, topology=PREFERRED))
    assert by_rack(cluster) == {"a": 1, "node": 1}


def test_preferred_applies_within_the_required_domain():
    layout = {"a-0": "east", "b-0": "east", "c-0": "east", "c-1": "east", "d-0": "west"}
    zoned = [node(name, rack=name[0], labels={"zone": zone}) for name, zone in layout.items()]
    cluster = given(zoned, gang("train", 2, gpus=8, topology=Topology("zone", RACK)))
    assert by_rack(cluster) == {"c": 2}


def test_gangs_are_packed_so_that_whole_nodes_stay_free():
    cluster = given(nodes(4), gang("a", 4, gpus=1), gang("b", 4, gpus=1))
    assert set(cluster.plan("a") + cluster.plan("b")) == {"node-0"}


def test_spread_takes_the_emptiest_nodes_in_rounds():
    occupant = pod("occupant", gpus=4, node="node-0")
    cluster = given(nodes(3), occupant, gang("train", 5, gpus=1), placement=Placement.SPREAD)
    assert Counter(cluster.plan("train")) == {"node-0": 1, "node-1": 2, "node-2": 2}
