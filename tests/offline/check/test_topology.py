from testbed.objects import BLOCK, RACK, annotated, blocks, labelled, volcano_group, volcano_pod
from tests.offline.check.written import gang, text

KUEUE = "kueue.x-k8s.io/podset"
LEVELS = BLOCK, RACK


def racks_by_rank(verdict):
    return [verdict.plan[f"train-{rank}"].split("-")[0] for rank in range(len(verdict.plan))]


def indexed(size, annotations):
    group, job = gang("train", size)
    job["spec"]["completionMode"] = "Indexed"
    annotated(job["spec"]["template"], annotations)
    return group, job


def test_each_slice_of_an_indexed_job_is_in_one_rack(checked):
    train = indexed(12, {f"{KUEUE}-slice-required-topology": RACK, f"{KUEUE}-slice-size": "4"})
    assert not checked(*blocks(x1=7, x2=7), *train).fits
    found = racks_by_rank(checked(*blocks(x1=5, x2=5, x3=5), *train).gangs[0])
    assert [len(set(found[first : first + 4])) for first in (0, 4, 8)] == [1, 1, 1]


def test_gang_too_wide_for_a_rack_stays_in_one_block(checked):
    train = indexed(4, {f"{KUEUE}-preferred-topology": RACK})
    findings = checked(*blocks(x1=3, y1=2, y2=2, z1=1), *train, topology_levels=LEVELS)
    assert set(racks_by_rank(findings.gangs[0])) == {"y1", "y2"}


def test_volcanos_tier_needs_the_levels_and_the_closest_domain_is_named(checked):
    group = volcano_group("train", 3, networkTopology={"highestTierAllowed": 1})
    pods = [volcano_pod(f"train-{n}", "train", gpus=8) for n in range(3)]
    files = *blocks(x1=1, y1=2), group, *pods
    assert "--topology-levels" in checked(*files).gangs[0].reason
    told = text(checked(*files, topology_levels=LEVELS))
    assert f"closest domain: {RACK}=y/y1\n  short by: 8 nvidia.com/gpu" in told


def test_each_sub_group_gets_its_own_rack(checked):
    policy = {"name": "replica", "matchLabelKeys": ["replica"], "subGroupSize": 2}
    policy |= {"minSubGroups": 2, "networkTopology": {"highestTierAllowed": 1}}
    pods = [
        labelled(volcano_pod(f"train-{n}", "train", gpus=8), {"replica": str(n % 2)})
        for n in range(4)
    ]
    files = *blocks(x1=3, y1=2), volcano_group("train", 4, subGroupPolicy=[policy]), *pods
    found = racks_by_rank(checked(*files, topology_levels=LEVELS).gangs[0])
    assert found[:2] == found[2:]
    assert set(found) == {"x1", "y1"}
