"""Levels, whom an annotation binds, slices and ranks."""

import pytest
from msgspec.structs import replace

from extender.core.api.records import Owner, Slice, Topology
from extender.core.placement import place
from tests.core.constrained import HOST, apart_from, app
from tests.core.given import GPU, RACK, START, gang, given, group, members, node, nodes, pod
from tests.core.networks import BLOCK, LEVELS, RANK, by_rank, racks, ranked, sliced
from tests.core.teams import evict_for_good, of, pool, queue
from tests.core.timed import tenant

REQUIRED, PREFERRED = Topology(RACK), Topology("", RACK)
CPU_NODE = node("cpu", gpus=0, labels={"pool": "cpu"})
LAUNCHER = pod("launcher", "train", selector={"pool": "cpu"})


def test_domain_is_known_by_its_whole_path():
    records = racks(x1=1, y1=1), ranked("train", 2, topology=REQUIRED)
    assert (len(by_rank(given(*records))), by_rank(given(*records, **LEVELS))) == (2, [])


def test_gang_too_wide_for_a_rack_takes_the_fewest_blocks_first():
    cluster = given(racks(x1=3, y1=2, y2=2, z1=1), ranked("train", 4, topology=PREFERRED), **LEVELS)
    assert by_rank(cluster) == ["y1", "y1", "y2", "y2"]


@pytest.mark.parametrize(
    ("level", "found"), [("tier 1", "y1"), ("tier 2", "x"), ("r", "y1"), ("tier r", "y1")]
)
def test_tiers_count_from_the_narrowest_and_the_flag_may_give_aliases(level, found):
    records = racks(x1=1, x2=1, y1=3), ranked("train", 2, topology=Topology(level))
    cluster = given(*records, topology_levels=(BLOCK, f"r={RACK}"))
    assert [each[: len(found)] for each in by_rank(cluster)] == [found] * 2


@pytest.mark.parametrize(
    "hard", [Topology("tier 3"), Topology("rack"), Topology(slices=(Slice("tier x", 1),))]
)
def test_hard_constraint_that_maps_to_no_label_is_refused_naming_the_flag(hard):
    cluster = given(racks(x1=2), ranked("train", 2, topology=hard), **LEVELS)
    assert "--topology-levels" in cluster.filter("train-0").refusal


def test_soft_one_is_left_out():
    assert by_rank(given(racks(x1=2), ranked("train", 2, topology=Topology("", "tier 1"))))


@pytest.mark.parametrize("on_the_group", [False, True])
def test_launcher_that_can_run_in_no_rack_is_exempt(on_the_group):
    terms = group("train", 3, topology=REQUIRED if on_the_group else Topology())
    workers = members("train", 2, gpus=8, topology=Topology() if on_the_group else REQUIRED)
    cluster = given(racks(a=1, b=2), terms, workers, LAUNCHER).put(CPU_NODE)
    assert cluster.schedule("launcher", "train-0", "train-1").bound() == {
        "launcher": "cpu",
        "train-0": "b-0",
        "train-1": "b-1",
    }
    cluster.delete("train-1", node("b-1")).put(replace(workers[1], uid="again"))
    assert (cluster.plan("train"), cluster.put(node("b-2", rack="b")).plan("train")) == (
        [],
        ["b-2"],
    )


def test_launcher_that_could_run_in_a_rack_is_held_to_it():
    workers = members("train", 2, gpus=8, topology=REQUIRED)
    cluster = given(racks(b=2), CPU_NODE, group("train", 3), workers, pod("launcher", "train"))
    assert by_rank(cluster) == ["b"] * 3


def test_pod_groups_wish_is_not_dropped_where_the_gpu_nodes_lack_the_label():
    terms, workers = group("train", 3, topology=REQUIRED), members("train", 2, gpus=8)
    assert by_rank(given(nodes(2), racks(0, a=1), terms, workers, pod("launcher", "train"))) == []


def test_pod_sets_that_name_different_keys_each_get_their_own():
    wide = [pod(f"wide-{n}", "train", gpus=8, topology=Topology(BLOCK)) for n in range(3)]
    narrow = members("train", 2, gpus=8, topology=REQUIRED)
    cluster = given(racks(x1=1, x2=1, x3=1, y4=2), group("train", 5), wide, narrow)
    assert by_rank(cluster) == ["x1", "x2", "x3", "y4", "y4"]


def test_gang_of_several_sizes_finds_the_rack_that_holds_it():
    counts = {4: 6, 3: 9, 2: 5, 6: 10}
    pods = [pod(f"m-{g}-{i}", "train", gpus=g) for g, n in counts.items() for i in range(n)]
    assert len(by_rank(given(racks(a=16, b=64), group("train", 30, topology=REQUIRED), pods))) == 30


def test_search_that_gives_up_says_so(monkeypatch):
    monkeypatch.setattr(place, "_SEARCH_STEPS", -100)
    pods = [pod(f"m{n}", "train", gpus=gpus) for n, gpus in enumerate([5, 5, 4, 2])]
    refusal = given(nodes(2), group("train", 4), pods).filter("m0").refusal
    assert ("gave up" in refusal, "minResources" in refusal) == (True, False)


def test_each_slice_lands_in_one_rack_and_explain_names_the_closest():
    cluster = given(racks(a=3, b=1), ranked("train", 4, topology=sliced(2)))
    found = cluster.explain("train")
    assert (found.fit, found.closest_domain, found.short) == (3, f"{RACK}=a", {GPU: 8})
    assert by_rank(cluster.put(racks(b=2))) == list("aabb")


def test_slices_share_a_domain_and_a_remainder_is_a_slice():
    assert by_rank(given(racks(a=4, b=1), ranked("train", 5, topology=sliced(2)))) == list("aaaab")
    assert by_rank(given(racks(a=3, b=1, c=1), ranked("train", 5, topology=sliced(3)))) == []


def test_layers_of_slices():
    network = racks(x1=3, x2=1, y1=2, y2=2, z1=2, z2=3)
    cluster = given(network, ranked("train", 8, topology=sliced(4, 2)), **LEVELS)
    assert by_rank(cluster) == ["y1", "y1", "y2", "y2", "z1", "z1", "z2", "z2"]


def test_preferred_slices_never_keep_a_gang_from_starting():
    found = by_rank(
        given(racks(a=2, b=1, c=1), ranked("train", 4, topology=sliced(2, is_required=False)))
    )
    assert found == list("aabc")


def test_slices_of_members_that_keep_apart():
    terms, *pods = ranked("train", 4, gpus=1, topology=sliced(2))
    pods = [app("a", apart_from("a", each, HOST)) for each in pods]
    cluster = given(racks(a=1, b=2, c=2), terms, pods)
    assert (by_rank(cluster), len(set(cluster.plan("train")))) == (list("bbcc"), 4)


def test_slices_keep_to_the_pools_with_quota():
    network = [
        replace(each, labels={**each.labels, "model": each.name[0]}) for each in racks(a=4, b=6)
    ]
    cluster = given(
        network, queue("red", pools=(pool("a", limit=24),)), ranked("train", 4, topology=sliced(2))
    )
    assert by_rank(cluster) == list("aabb")


@pytest.mark.parametrize("label", [RANK, "not-a-rank"])
@pytest.mark.parametrize("restarts", [False, True])
def test_replacement_joins_its_own_slice(label, restarts):
    on = ["a-0", "a-1", "b-0", "b-1"]
    terms, *pods = ranked("train", 4, label=label, topology=sliced(2), on=on)
    cluster = given(racks(a=3, b=4), terms, pods).delete(pods[2], racks(b=1))
    cluster.put(replace(pods[2], name="train-new", uid="new", node=""))
    assert by_rank(cluster.restarted() if restarts else cluster) == list("aabb")


def test_member_beyond_the_minimum_joins_its_slice():
    records = ranked("train", 4, 3, topology=sliced(2), on=["a-0", "a-1", "b-0"])
    assert given(racks(a=3, b=2), records).filter("train-3", ["a-2", "b-1"]).nodes == ["b-1"]


def test_swapping_nodes_never_breaks_a_slice():
    cluster = given(racks(a=2, b=2), ranked("train", 4, topology=sliced(2)))
    assert cluster.filter("train-0", ["a-1", "b-0"]).nodes == ["a-1"]
    assert cluster.filter("train-1", ["b-0", "b-1"]).nodes == ()


def test_plan_ends_if_a_slice_is_torn_by_a_label():
    cluster = given(racks(a=2, b=2), ranked("train", 4, topology=sliced(2)))
    assert by_rank(cluster.put(node("b-1", rack="c"))) == []


def test_preemption_clears_whole_slices():
    taken = [pod(f"t-{each.name}", gpus=8, node=each.name) for each in racks(a=1, b=2, c=3)]
    cluster = given(racks(a=1, b=2, c=3), taken, ranked("train", 4, topology=sliced(2), priority=5))
    assert ([each[2] for each in evict_for_good(cluster)], by_rank(cluster)) == (list("bbcc"),) * 2


def test_reclaim_clears_whole_slices():
    taken = [pod(f"t-{each.name}", gpus=8, node=each.name) for each in racks(a=1, b=2)]
    work = of("red", taken), of("blue", ranked("train", 4, gpus=4, topology=sliced(4)))
    assert given(racks(a=1, b=2), queue("red"), queue("blue", 16), *work).evicted() == [
        "t-b-0",
        "t-b-1",
    ]


def test_room_is_held_in_whole_slices():
    busy = replace(tenant("t", 0, 100), node="b-0")
    cluster = given(
        racks(a=2, b=2, c=1), busy, ranked("train", 4, topology=sliced(2)), reserve_after=1
    )
    later = pod("later", gpus=8, created=START + 5)
    assert cluster.wait(5).filter(later).nodes == ["c-0"]


def test_neighbouring_ranks_share_a_rack_and_a_node():
    terms, *pods = ranked("train", 24, gpus=4, topology=PREFERRED)
    cluster = given(racks(a=4, b=4, c=4), terms, pods[::2], pods[1::2])
    planned = {each.name: each.planned for each in cluster.explain("train").members}
    assert by_rank(cluster) == list("a" * 8 + "b" * 8 + "c" * 8)
    assert all(planned[f"train-{n}"] == planned[f"train-{n + 1}"] for n in range(0, 24, 2))


def test_jobs_of_one_job_set_follow_each_other():
    def member(job, index):
        labels = {
            RANK: str(index),
            "jobset.sigs.k8s.io/job-index": str(job),
            "jobset.sigs.k8s.io/jobset-name": "s",
        }
        made = pod(
            f"train-{index}{job}",
            "train",
            gpus=8,
            topology=sliced(2),
            owner=Owner("Job", f"j{job}", f"j{job}"),
        )
        return replace(made, labels={**made.labels, **labels})

    pods = [member(job, index) for job in range(2) for index in range(2)]
    assert by_rank(given(racks(a=2, b=2), gang("train", 4)[0], pods)) == list("abab")
