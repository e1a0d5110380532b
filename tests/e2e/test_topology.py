"""Levels, slices, ranks and sub-groups. Stories that have nodes of their own share a start."""

from itertools import pairwise

import pytest

from testbed.objects import (
    BLOCK,
    RACK,
    RANK,
    annotated,
    blocks,
    labelled,
    members,
    node,
    nodes,
    pod,
    pod_group,
    racks,
    volcano_group,
    volcano_pod,
)
from testbed.rig import run

KUEUE = "kueue.x-k8s.io/podset"
IN_ONE, NEAR = {f"{KUEUE}-required-topology": RACK}, {f"{KUEUE}-preferred-topology": RACK}
LEVELS = "--topology-levels", f"{BLOCK},{RACK}"


class Story:
    def __init__(self, rig, name, fleet):
        self.rig, self.name, self.here = rig, name, {"story": name}
        self.add(*fleet)

    def add(self, *fleet):
        for each in fleet:
            each["metadata"]["name"] += f".{self.name}"
        self.rig.create_many(labelled(each, self.here) for each in fleet)

    def ranked(self, size, annotations):
        gang = members(self.name, size, gpus=8, nodeSelector=self.here)
        return [annotated(labelled(m, {RANK: str(n)}), annotations) for n, m in enumerate(gang)]

    def racks_by_rank(self, size):
        self.rig.expect(self.name, size, within=15)
        placed = self.rig.placed(self.name)
        return [placed[f"{self.name}-{rank}"].split("-")[0] for rank in range(size)]


def gang_of_several_sizes_finds_the_rack_that_holds_it(rig):
    here = Story(rig, "mixed", racks(a=16, b=64)).here
    rig.create(annotated(pod_group("mixed", 30), IN_ONE))
    sizes = [4] * 6 + [3] * 9 + [2] * 5 + [6] * 10
    rig.create(*(pod(f"mixed-{n}", "mixed", g, nodeSelector=here) for n, g in enumerate(sizes)))
    rig.expect("mixed", 30, within=15)


def launcher_that_can_run_in_no_rack_is_not_held_to_one(rig):
    story = Story(rig, "mpi", [*racks(c=1, d=2), node("cpu", gpus=0, labels={"pool": "cpu"})])
    launcher = pod("launcher", "mpi", nodeSelector={"pool": "cpu"})
    rig.create(pod_group("mpi", 3), launcher, *story.ranked(2, IN_ONE))
    assert story.racks_by_rank(2) == ["d", "d"]
    rig.expect("launcher", 1)


def each_slice_lands_in_one_rack(rig):
    story = Story(rig, "sliced", racks(e=3, f=1))
    gang = story.ranked(4, {f"{KUEUE}-slice-required-topology": RACK, f"{KUEUE}-slice-size": "2"})
    rig.create(pod_group("sliced", 4), *gang)
    rig.refused(gang[0], "members fit")
    story.add(node("f-1", labels={RACK: "f"}))
    assert story.racks_by_rank(4) in (list("eeff"), list("ffee"))


def neighbouring_ranks_share_a_rack(rig):
    story = Story(rig, "ring", racks(g=4, h=4, i=4))
    gang = story.ranked(12, NEAR)
    rig.create(pod_group("ring", 12), *gang[::2], *gang[1::2])
    assert sum(here != there for here, there in pairwise(story.racks_by_rank(12))) == 2


def gang_too_wide_for_a_rack_stays_in_one_block(rig):
    story = Story(rig, "wide", blocks(x1=3, y1=2, y2=2, z1=1))
    rig.create(pod_group("wide", 4), *story.ranked(4, NEAR))
    assert set(story.racks_by_rank(4)) == {"y1", "y2"}


def sub_groups_each_get_their_minimum(rig):
    here, policies = Story(rig, "serve", nodes(4)).here, []
    for part in "prefill", "decode":
        pods = (volcano_pod(f"{part}-{n}", "serve", gpus=8, nodeSelector=here) for n in range(4))
        rig.create(*(labelled(each, {"part": part}) for each in pods))
        selector = {"matchLabels": {"part": part}}
        policies += [
            {"name": part, "subGroupSize": 2, "minSubGroups": 1, "labelSelector": selector}
        ]
    rig.create(volcano_group("serve", 4, subGroupPolicy=policies))
    rig.expect("prefill", 2)
    rig.expect("decode", 2)


@pytest.mark.parametrize("way", ["--no-direct-bind", "--direct-bind"])
def test_gangs_are_placed_on_the_network_as_it_is(idle, way):
    idle.start(*LEVELS, way)
    launcher_that_can_run_in_no_rack_is_not_held_to_one(idle)
    each_slice_lands_in_one_rack(idle)
    neighbouring_ranks_share_a_rack(idle)
    gang_too_wide_for_a_rack_stays_in_one_block(idle)
    sub_groups_each_get_their_minimum(idle)
    gang_of_several_sizes_finds_the_rack_that_holds_it(idle)


def test_volcanos_hard_topology_is_never_ignored(rig):
    gang = [volcano_pod(f"train-{n}", "train", gpus=8) for n in range(3)]
    group = volcano_group("train", 3, networkTopology={"mode": "hard", "highestTierAllowed": 1})
    rig.create(*blocks(x1=1, x2=1, y1=2), group, *gang)
    rig.refused(gang[0], "--topology-levels")
    rig.kill("extender")
    rig.start_extender(*LEVELS)
    explained = run("explain", "default/train", "--url", rig.url).stdout
    assert f"{RACK}=y/y1, which lacks at least 8 nvidia.com/gpu" in explained
    rig.create(node("y1-2", labels={BLOCK: "y", RACK: "y1"}))
    rig.expect("train", 3)
    assert set(rig.placed("train").values()) == {"y1-0", "y1-1", "y1-2"}
