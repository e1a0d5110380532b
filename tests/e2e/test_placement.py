"""How close together a gang lands."""

from testbed.objects import annotated, members, node, nodes, pod, pod_group

RACK = "example.com/rack"
ONE_RACK = {"kueue.x-k8s.io/podset-required-topology": RACK}


def racks(**sizes):
    return [
        node(f"{rack}-{index}", labels={RACK: rack})
        for rack, size in sizes.items()
        for index in range(size)
    ]


def racks_of(rig, prefix):
    return {name.split("-")[0] for name in rig.placed(prefix).values()}


def test_required_topology_keeps_a_gang_and_its_replacements_in_one_rack(rig):
    gang = [annotated(member, ONE_RACK) for member in members("train", 3, gpus=8)]
    rig.create(*racks(a=2, b=2), pod_group("train", 3), *gang)
    rig.refused(gang[2], RACK)
    rig.create(node("b-2", labels={RACK: "b"}))
    rig.expect("train", 3)
    assert racks_of(rig, "train") == {"b"}
    rig.delete(gang[0])
    rig.create(annotated(pod("train-new", "train", gpus=8), ONE_RACK))
    rig.expect("train", 3)
    assert racks_of(rig, "train") == {"b"}


def test_required_topology_finds_the_one_rack_among_nodes_that_the_scheduler_samples(idle):
    """kube-scheduler offers no fewer than 100 nodes, which is a third of these."""
    idle.create_many(racks(**{f"r{index}": 4 for index in range(73)}, wide=8))
    idle.start_extender()
    idle.start_scheduler({**idle.scheduler_config(), "percentageOfNodesToScore": 5})
    idle.create(annotated(pod_group("train", 8), ONE_RACK), *members("train", 8, gpus=8))
    idle.expect("train", 8, within=30)
    assert racks_of(idle, "train") == {"wide"}


def test_preferred_topology_uses_as_few_racks_as_will_do(rig):
    group = annotated(pod_group("train", 5), {"kai.scheduler/topology-preferred-placement": RACK})
    rig.create(*racks(a=1, b=3, c=1, d=2), group, *members("train", 5, gpus=8))
    rig.expect("train", 5)
    assert racks_of(rig, "train") == {"b", "d"}


def test_small_gangs_are_packed_so_that_whole_nodes_stay_free(rig):
    rig.create(*nodes(4))
    for name in "ab":
        rig.create(pod_group(name, 4), *members(name, 4, gpus=1))
        rig.expect(name, 4)
    rig.create(pod_group("wide", 3), *members("wide", 3, gpus=8))
    rig.expect("wide", 3)


def test_spread_gives_each_member_a_node_of_its_own(idle):
    idle.start("--placement", "spread")
    idle.create(*nodes(4), pod_group("train", 4), *members("train", 4, gpus=1))
    idle.expect("train", 4)
    assert len(set(idle.placed("train").values())) == 4


def test_preferred_affinity_counts_when_the_choice_is_left_to_the_scheduler(idle):
    in_b = {"matchExpressions": [{"key": RACK, "operator": "In", "values": ["b"]}]}
    wish = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": in_b}]}
    idle.start("--placement", "scheduler")
    idle.create(*racks(a=2, b=2, c=2), pod_group("train", 2))
    idle.create(*members("train", 2, gpus=8, affinity={"nodeAffinity": wish}))
    idle.expect("train", 2)
    assert racks_of(idle, "train") == {"b"}
