"""Who is blamed for a wait: only those whose leaving would help, and who compete."""

import random
from itertools import combinations

import pytest
from msgspec.structs import replace

from extender.core.api.records import HostPort, Topology
from extender.core.explain.pictures import Holder
from tests.core.constrained import READABLE, apart_from, app, bound_disk, using
from tests.core.given import (
    GPU,
    RACK,
    START,
    amounts,
    gang,
    given,
    members,
    node,
    nodes,
    occupants,
    pod,
)
from tests.core.networks import policy, racks, ranked, serving, sliced, sub_group
from tests.core.teams import of, queue, running, waiting


def blamed(cluster, name="train"):
    return [each.name.rpartition("/")[2] for each in cluster.explain(name).holders]


def test_pod_on_a_node_that_is_too_small_is_not_blamed():
    tenants = pod("culprit", gpus=2, node="large"), pod("innocent", gpus=4, node="small")
    cluster = given(node("large"), node("small", gpus=4), *tenants, gang("train", 1, gpus=8))
    assert blamed(cluster) == ["culprit"]


def test_pod_beside_which_a_member_fits_all_the_same_is_not_blamed():
    tenants = pod("culprit", gpus=8, node="node-0"), pod("innocent", gpus=2, node="node-1")
    assert blamed(given(nodes(2), *tenants, gang("train", 2, gpus=6))) == ["culprit"]


def test_pod_in_a_rack_that_is_too_small_is_not_blamed():
    fleet = [*nodes(2, rack="wide"), node("alone", rack="narrow")]
    train = gang("train", 2, gpus=8, topology=Topology(RACK))
    cluster = given(fleet, occupants(2), pod("innocent", gpus=8, node="alone"), train)
    assert blamed(cluster) == ["occupant-0", "occupant-1"]


def test_cpu_that_comes_free_with_the_gpus_is_not_blamed():
    tenants = pod("culprit", gpus=8, cpu=60, node="node-0"), pod("agent", cpu=2, node="node-0")
    told = given(nodes(1), *tenants, gang("train", 1, gpus=8, cpu=32)).explain("train")
    assert told.holders == [Holder("pod default/culprit", "running", {GPU: 8})]


def test_pod_that_has_the_cpu_beside_idle_gpus_is_blamed():
    tenants = pod("hog", cpu=60, node="node-0"), pod("trainer", gpus=8, node="node-1")
    cluster = given(nodes(2), *tenants, gang("train", 1, gpus=8, cpu=32))
    assert sorted(blamed(cluster)) == ["hog", "trainer"]


def test_pod_that_keeps_only_a_launcher_with_other_room_off_a_node_is_not_blamed():
    fleet = [node("gpu"), *nodes(2, gpus=0)]
    tenants = pod("culprit", gpus=8, node="gpu"), pod("innocent", cpu=64, node="node-0")
    train = [*gang("train", 1, minimum=2, gpus=8), pod("launcher", "train")]
    assert blamed(given(fleet, *tenants, train)) == ["culprit"]


def test_pod_that_a_member_must_stay_apart_from_is_blamed():
    web, other = app("web", pod("web", node="node-0")), pod("other", node="node-0")
    assert blamed(given(nodes(1), web, other, apart_from("web", gang("train", 1)))) == ["web"]


def test_min_resources_is_blamed_only_where_it_is_kept():
    fleet = [node(name, labels={"pool": name}) for name in "ab"]

    def app_on(pool):
        return gang(pool, 1, on=[pool], resources=amounts(gpus=8), selector={"pool": pool})

    cluster = given(fleet, app_on("a"), app_on("b"))
    cluster.put(gang("train", 1, gpus=8, selector={"pool": "a"}))
    assert cluster.explain("train").holders == [Holder("gang default/a", "owed", {GPU: 8})]


def test_min_resources_of_which_there_is_plenty_is_not_blamed():
    spark = gang("spark", 1, on=["node-0"], resources=amounts(cpu=8))
    cluster = given(nodes(2), spark, occupants(1), gang("train", 2, gpus=8))
    assert cluster.explain("train").holders == [
        Holder("pod default/occupant-0", "running", {GPU: 8})
    ]


def test_cpu_that_comes_free_with_a_plans_gpus_is_not_blamed():
    cluster = given(nodes(1), pod("agent", cpu=2, node="node-0"), gang("first", 1, gpus=8, cpu=60))
    assert blamed(cluster.put(gang("train", 1, gpus=8, cpu=32))) == ["first"]


def test_holders_that_are_not_named_are_counted():
    told = given(nodes(14), occupants(14), gang("train", 1, gpus=8)).explain("train")
    assert (len(told.holders), told.more_holders) == (10, 4)


def test_holders_are_counted_in_a_cluster_too_large_to_visit():
    singles = occupants(2800, per_node=7, gpus=1)
    pairs = [
        each
        for n in range(200)
        for each in members(f"pair-{n}", 2, [f"node-{n}", f"node-{n + 200}"], gpus=1)
    ]
    idlers = [pod(f"idler-{n}", node=f"node-{n}") for n in range(400)]
    cluster = given(nodes(400), singles, pairs, idlers, gang("train", 1, gpus=8)).wait(1)
    told = cluster.explain("train")
    assert len(told.holders) + told.more_holders == 2800 + 200


def test_every_pod_whose_leaving_alone_makes_room_is_named_and_none_on_a_hopeless_node():
    for seed in range(150):
        draw = random.Random(seed)
        fleet = [node(f"node-{n}", gpus=draw.choice([2, 4, 8]), cpu=16) for n in range(2)]
        tenants = []
        for each in fleet:
            gpus, cpu = dict(each.allocatable)[GPU], 16
            for _ in range(draw.randint(1, 4)):
                takes = {"gpus": draw.randint(0, gpus), "cpu": draw.randint(0, cpu)}
                gpus, cpu = gpus - takes["gpus"], cpu - takes["cpu"]
                tenants.append(pod(f"tenant-{len(tenants)}", node=each.name, **takes))
        train = gang("train", 1, gpus=draw.choice([2, 4, 8]), cpu=draw.randint(1, 16))

        def fits_without(*gone, fleet=fleet, tenants=tenants, train=train):
            return given(fleet, [p for p in tenants if p not in gone], train).plan("train")

        if fits_without():
            continue
        named = set(blamed(given(fleet, tenants, train)))
        enough = {each.name for each in tenants if fits_without(each)}
        needed = {
            each.name
            for pair in combinations(tenants, 2)
            if not enough & {each.name for each in pair} and fits_without(*pair)
            for each in pair
        }
        hopeful = {each.name for each in fleet if given(each, train).plan("train")}
        assert enough | needed <= named <= {p.name for p in tenants if p.node in hopeful}, seed


def two_pools(*gangs):
    fleet = [node(name, labels={"pool": name}) for name in "ab"]
    full = [pod(f"on-{name}", gpus=8, node=name) for name in "ab"]
    line = [
        gang(name, 1, gpus=8, selector={"pool": name[0]}, created=START - 100 + age)
        for age, name in enumerate(gangs)
    ]
    return given(fleet, full, *line)


def test_gang_is_ahead_only_if_it_could_use_the_same_nodes():
    cluster = two_pools("a1", "b1", "a2")
    assert (cluster.explain("a2").ahead, cluster.explain("b1").ahead) == (["default/a1"], [])
    assert "gang default/a1 is ahead of it" in cluster.filter("a2-0").refusal
    assert "ahead" not in cluster.filter("b1-0").refusal


def test_gangs_ahead_that_are_not_named_are_counted():
    told = two_pools(*(f"{pool}{n}" for n in range(8) for pool in "ab")).explain("a7")
    assert (told.ahead, told.more_ahead) == ([f"default/a{n}" for n in range(2, 7)], 2)


def test_gang_of_another_team_is_not_ahead_unless_it_is_split():
    split = waiting("a", "split", 2)
    split[1] = replace(split[1], node="node-0")
    teams = queue("a"), queue("b")
    cluster = given(nodes(1), *teams, split, waiting("a", "theirs"), waiting("b", "mine"))
    assert cluster.explain("mine").ahead == ["default/split"]


def test_gang_is_not_ahead_on_nodes_that_are_too_small_for_its_members():
    fleet = [node("large"), node("small", gpus=4, labels={"pool": "small"})]
    full = pod("a", gpus=8, node="large"), pod("b", gpus=4, node="small")
    first = gang("first", 1, gpus=8, created=START - 9)
    cluster = given(fleet, *full, first, gang("train", 1, gpus=4, selector={"pool": "small"}))
    assert cluster.explain("train").ahead == []
    assert "ahead" not in cluster.filter("train-0").refusal
    assert "default/first" in cluster.put(gang("any", 1, gpus=4)).explain("any").ahead


def test_gang_is_not_ahead_if_its_volume_ties_it_to_other_nodes():
    line = [
        [*bound_disk(name, f"node-{n}"), *using("volume", gang(name, 1, gpus=8), name)]
        for n, name in enumerate(("first", "train"))
    ]
    told = given(READABLE, nodes(2), occupants(2), *line).explain("train")
    assert (told.place, told.ahead) == (2, [])


@pytest.mark.parametrize(
    "train",
    [
        gang("train", 3, gpus=8),
        gang("train", 1, resources=amounts(gpus=17)),
        gang("train", 2, gpus=8, topology=Topology(RACK)),
    ],
)
def test_nobody_is_blamed_for_a_gang_that_the_empty_cluster_could_not_take(train):
    told = given(node("node-0", rack="x"), node("node-1", rack="y"), occupants(2), train)
    assert (blamed(told), told.explain("train").more_holders) == ([], 0)


@pytest.mark.parametrize("spare_nodes", [0, 1])
def test_at_a_limit_only_the_work_that_counts_against_it_is_blamed(spare_nodes):
    teams = queue("a", limit=8), queue("b")
    work = running("a", "mine", 0), running("b", "theirs", 1)
    cluster = given(nodes(2 + spare_nodes), *teams, *work, waiting("a", "train"))
    assert cluster.explain("train").holders == [Holder("gang default/mine", "running", {GPU: 8})]
    assert cluster.delete("mine-0").plan("train")


def test_at_a_limit_only_the_plans_that_count_against_it_are_blamed():
    teams = queue("a", limit=8), queue("b")
    cluster = given(nodes(3), *teams, waiting("a", "mine"), waiting("b", "theirs"))
    assert blamed(cluster.put(waiting("a", "train"))) == ["mine"]


def test_nobody_is_blamed_for_a_gang_that_is_larger_than_its_limit():
    cluster = given(nodes(2), queue("a", limit=8), running("a", "mine", 0))
    assert blamed(cluster.put(waiting("a", "train", 2))) == []


def test_holders_of_a_limit_are_counted_in_a_cluster_too_large_to_visit():
    tenants = occupants(2400, per_node=8, gpus=1)
    work = of("a", tenants[::2]), of("b", tenants[1::2])
    cluster = given(nodes(301), queue("a", limit=1200), queue("b"), *work, waiting("a", "train"))
    told = cluster.explain("train")
    assert len(told.holders) + told.more_holders == 1200


def test_pod_that_has_the_host_port_is_blamed():
    port = (HostPort(80),)
    tenants = pod("culprit", ports=port, node="node-0"), pod("innocent", node="node-0")
    assert blamed(given(nodes(1), *tenants, gang("train", 1, ports=port))) == ["culprit"]


def test_pod_in_a_rack_that_is_too_small_for_a_slice_is_not_blamed():
    fleet = racks(a=2, b=2, c=1)
    full = [pod(f"on-{each.name}", gpus=8, node=each.name) for each in fleet]
    cluster = given(fleet, full, ranked("train", 4, topology=sliced(2)))
    assert blamed(cluster) == ["on-a-0", "on-a-1", "on-b-0", "on-b-1"]


def test_pod_in_a_rack_that_is_too_small_for_a_sub_group_is_not_blamed():
    fleet = racks(a=4, c=1)
    full = [pod(f"on-{each.name}", gpus=8, node=each.name) for each in fleet]
    serve = serving(4, policy("p", 2, 2, Topology(RACK))), sub_group("p", 0), sub_group("p", 1)
    assert blamed(given(fleet, full, *serve), "serve") == [f"on-a-{n}" for n in range(4)]
