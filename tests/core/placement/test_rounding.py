import random
from collections import Counter

import pytest

from extender.core.api.records import Topology
from tests.core.given import RACK, given, group, node, nodes, pod


def unlike(cpus, **terms):
    return [
        group("g", len(cpus), **terms),
        *(pod(f"g-{n}", "g", cpu=c) for n, c in enumerate(cpus)),
    ]


@pytest.mark.parametrize("seed", range(10))
def test_plan_for_many_unlike_members_overbooks_no_node(seed):
    dice = random.Random(seed)
    cpus = [dice.randrange(1000, 9000) / 1000 for _ in range(60)]
    cluster, used = given(nodes(24, cpu=16), unlike(cpus)).wait(), Counter()
    for member in cluster.explain("g").members:
        used[member.planned] += cpus[int(member.name.removeprefix("g-"))]
    assert "" not in used and max(used.values()) <= 16


def test_members_that_fit_only_as_they_are_still_get_a_plan():
    cpus = [1 + n / 1000 for n in range(40)]
    cluster = given(node("only", cpu=sum(cpus) + 0.001), unlike(cpus)).wait()
    assert cluster.plan("g") == ["only"] * 40


def test_advice_for_many_unlike_members_starts_them():
    cpus = [10 + n / 100 for n in range(40)]
    cluster = given(nodes(10, cpu=32), unlike(cpus)).wait()
    assert cluster.explain("g").suggestions == ["4 more nodes like node-0", "minMember 30 fits now"]
    assert len(cluster.put(nodes(4, "new", cpu=32)).plan("g")) == 40


def test_roomy_rack_is_found_though_tight_ones_have_used_up_the_search():
    tight = [node(f"t-{n}", gpus=8, rack=f"r{n // 2}") for n in range(1400)]
    roomy = [node(f"z-{n}", gpus=8, rack="z") for n in range(3)]
    pods = [pod(f"g-{n}", "g", gpus=gpus) for n, gpus in enumerate((5, 5, 6))]
    cluster = given(tight, roomy, group("g", 3, topology=Topology(RACK)), pods).wait(1)
    assert cluster.plan("g") == ["z-0", "z-1", "z-2"]
