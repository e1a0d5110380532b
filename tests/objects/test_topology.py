import json

import pytest

from extender.core.api.records import Dialect, Requirement, Slice, SubGroupPolicy, Topology
from extender.objects.groups import decode_group
from tests.objects.written import GROUP_LABEL, pod, raw

KUEUE = "kueue.x-k8s.io/"
LEVEL, SIZE = f"{KUEUE}podset-slice-required-topology", f"{KUEUE}podset-slice-size"
LAYERS, OFFSET = f"{LEVEL}-constraints", f"{KUEUE}pod-index-offset"
SEGMENT = "kai.scheduler/segment-size"
HARD, SOFT = (f"kai.scheduler/segment-topology-{w}-placement" for w in ("required", "preferred"))
MODE, TIER = "volcano.sh/network-topology-mode", "volcano.sh/network-topology-highest-tier"
KOORDINATOR = "gang.scheduling.koordinator.sh/network-topology-spec"
IN_TWOS = {LEVEL: "rack", SIZE: "2"}
TWOS = (Slice("rack", 2),)


def member(annotations):
    return pod(labels={GROUP_LABEL: "train"}, annotations=annotations)


def layers(**sizes):
    return {LAYERS: json.dumps([{"topology": key, "size": size} for key, size in sizes.items()])}


def group(dialect=Dialect.VOLCANO, annotations=None, **spec):
    meta = {"name": "g", "annotations": annotations or {}}
    return decode_group(dialect, raw({"metadata": meta, "spec": {"minMember": 1} | spec}))


@pytest.mark.parametrize(
    ("annotations", "topology"),
    [
        (IN_TWOS, Topology(slices=TWOS)),
        (layers(block=8, rack=2), Topology(slices=(Slice("block", 8), *TWOS))),
        (
            IN_TWOS | {OFFSET: "1", f"{KUEUE}pod-group-pod-index-label": "rank"},
            Topology(slices=TWOS, rank_label="rank", first_rank=1),
        ),
        ({f"{KUEUE}podset-unconstrained-topology": "true"}, Topology(is_unconstrained=True)),
        ({f"{KUEUE}podset-unconstrained-topology": "false"}, Topology()),
        (
            {SEGMENT: "2", HARD: "rack", SOFT: "host"},
            Topology(slices=(*TWOS, Slice("host", 2, is_required=False))),
        ),
        (IN_TWOS | {SEGMENT: "2", HARD: "rack"}, Topology(slices=TWOS)),
        ({SEGMENT: "2"}, Topology()),
        ({SEGMENT: "many", SOFT: "rack", OFFSET: "some"}, Topology()),
        ({TIER: "2"}, Topology("tier 2")),
        ({MODE: "Soft", TIER: "2"}, Topology(preferred="tier 2")),
        ({MODE: "hard"}, Topology()),
        (
            {LEVEL: "rack", SIZE: "0", TIER: "1", f"{KUEUE}workload": "w"},
            Topology("tier 1"),
        ),
        (
            IN_TWOS | {"leaderworkerset.sigs.k8s.io/exclusive-topology": "block"},
            Topology("block", slices=TWOS),
        ),
    ],
)
def test_annotations_become_a_topology(annotations, topology):
    found = member(annotations)
    assert (found.topology, found.problem) == (topology, "")


@pytest.mark.parametrize(
    ("annotations", "problem"),
    [
        ({LEVEL: "rack"}, f"{SIZE} is missing"),
        ({SIZE: "2"}, f"needs {LEVEL}"),
        *(({LEVEL: "r", SIZE: n}, f'{SIZE} "{n}" is not') for n in ("0", "-1", "1_0", str(2**31))),
        (layers(block=8, rack=3), "3, which does not divide the 8"),
        (layers(rack=0), "has the size 0"),
        (layers(), "has 0 layers"),
        (layers(a=1, b=1, c=1, d=1), "has 4 layers"),
        (layers(**{"": 1}), "no topology"),
        ({LAYERS: "[{"}, "is not a JSON list"),
        (layers(rack="2"), "is not a JSON list"),
        (layers(rack=2) | IN_TWOS, f"excludes {LEVEL}"),
        (IN_TWOS | {OFFSET: "-1"}, f'{OFFSET} "-1" is not'),
        ({HARD: "rack"}, f"{SEGMENT} is missing"),
        (IN_TWOS | {SEGMENT: "4", HARD: "rack"}, "other slices than Kueue's"),
        ({TIER: "rack"}, f'{TIER} "rack" is not'),
        ({MODE: "firm", TIER: "1"}, "neither hard nor soft"),
        ({TIER: "1", f"{KUEUE}podset-required-topology": "rack"}, 'both "rack" and "tier 1"'),
        ({LEVEL: "r" * 318, SIZE: "2"}, "too long"),
    ],
)
def test_what_is_hard_and_cannot_be_read_is_a_problem_but_only_in_a_gang(annotations, problem):
    assert problem in member(annotations).problem
    assert problem in group(annotations=annotations).problem
    assert pod(annotations=annotations).problem == ""


def test_job_sets_slice_without_a_size_is_one_job_if_the_pod_tells_its_size():
    labels = {GROUP_LABEL: "train", "jobset.sigs.k8s.io/replicatedjob-name": "workers"}
    told = pod(labels=labels, annotations={LEVEL: "rack", "gang-extender.io/min-members": "2"})
    assert (told.topology.slices, told.problem) == (TWOS, "")
    assert f"{SIZE} is missing" in pod(labels=labels, annotations={LEVEL: "rack"}).problem


@pytest.mark.parametrize(
    ("network", "topology"),
    [
        ({"highestTierAllowed": 1}, Topology("tier 1")),
        ({"mode": "hard", "highestTierName": "rack"}, Topology("tier rack")),
        ({"mode": "soft", "highestTierAllowed": 2}, Topology(preferred="tier 2")),
        ({"mode": "soft"}, Topology(preferred="tier 1")),
        ({"mode": "hard"}, Topology()),
    ],
)
def test_network_topology_is_read_on_the_group_and_on_each_policy(network, topology):
    found = group(networkTopology=network, subGroupPolicy=[{"networkTopology": network}])
    assert (found.topology, found.sub_groups[0].topology, found.problem) == (topology, topology, "")


def test_sub_group_policy_is_read_from_volcanos_group_alone():
    policy = {
        "name": "decode",
        "labelSelector": {"matchLabels": {"part": "decode"}},
        "matchLabelKeys": ["replica"],
        "subGroupSize": 4,
        "minSubGroups": 2,
    }
    assert group(subGroupPolicy=[policy, {"name": "rest"}]).sub_groups == (
        SubGroupPolicy("decode", (Requirement("part", "In", ("decode",)),), ("replica",), 4, 2),
        SubGroupPolicy("rest"),
    )
    assert group(Dialect.PLUGINS, subGroupPolicy=[policy]).sub_groups == ()


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ({"networkTopology": {"highestTierAllowed": 1, "highestTierName": "r"}}, "has both"),
        ({"networkTopology": {"highestTierAllowed": -1}}, "-1 is negative"),
        ({"networkTopology": {"highestTierAllowed": "1"}}, 'highestTierAllowed "1" is not'),
        ({"subGroupPolicy": [{"name": "p", "subGroupSize": 0}]}, '"p": subGroupSize 0'),
        ({"subGroupPolicy": [{"name": "p", "minSubGroups": -1}]}, '"p": minSubGroups -1'),
        ({"subGroupPolicy": [{"networkTopology": {"mode": "firm"}}]}, 'mode "firm"'),
        ({"subGroupPolicy": [{"labelSelector": {"matchExpressions": [{}]}}]}, "operator"),
        ({"subGroupPolicy": [{"name": "p"}] * 2}, '2 entries named "p"'),
        ({"subGroupPolicy": [{"name": f"p{n}"} for n in range(129)]}, "129 entries"),
        ({"subGroupPolicy": {}}, "is not a list"),
    ],
)
def test_volcano_field_that_cannot_be_read_is_a_problem(spec, problem):
    assert problem in group(**spec).problem


def gathering(*rules):
    rules = [dict(zip(("layer", "strategy", "podCountMultiple"), r, strict=False)) for r in rules]
    return {KOORDINATOR: json.dumps({"gatherStrategy": rules})}


@pytest.mark.parametrize(
    ("annotations", "topology"),
    [
        (gathering(), Topology()),
        (gathering(("spine", "MustGather"), ("rack", "PreferGather")), Topology("spine", "rack")),
        (gathering(("spine", "PreferGather"), ("rack", "PreferGather")), Topology("", "rack")),
        (gathering(("rack", "PreferGather", 2)), Topology("", "rack", TWOS)),
    ],
)
def test_koordinators_layers_are_levels_and_its_multiples_slices(annotations, topology):
    for read in member(annotations), group(annotations=annotations):
        assert (read.topology, read.problem) == (topology, "")


@pytest.mark.parametrize(
    ("annotations", "words"),
    [
        ({KOORDINATOR: "{"}, "is not JSON"),
        (gathering(("rack", "mustGather")), "is not JSON with a gatherStrategy"),
        (gathering(("rack", "MustGather"), ("spine", "MustGather")), "keep the narrowest"),
        (gathering(("spine", "", 3), ("rack", "", 2)), "does not divide"),
    ],
)
def test_koordinators_spec_that_cannot_be_followed_is_refused(annotations, words):
    assert words in member(annotations).problem
