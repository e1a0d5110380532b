"""A sub-group or a slice stays one unit through preemption, loss and replacement."""

import pytest
from msgspec.structs import replace

from extender.core.api import effects
from extender.core.api.records import Job, Owner, Phase, Topology
from tests.core.gangs.test_sub_groups import full, planned
from tests.core.given import RACK, gang, given, group, members, node, nodes, on, pod, urgent
from tests.core.networks import BLOCK, RANK, policy, racks, ranked, serving, sliced, sub_group

CPU_POOL = {"pool": "cpu"}


def labelled(member, labels):
    return replace(member, labels={**member.labels, **labels})


def test_kube_scheduler_is_sent_to_the_spare_sub_group():
    solo = pod("solo", gpus=8, priority=9)
    assert list(full().preempt(solo, node_0=["prefill0-0"], node_4=["decode1-0"])) == ["node_4"]


def test_survey_of_a_large_cluster_finds_the_spare_sub_group():
    copies = [sub_group("d", n, on=on(2 * n, 2 * n + 1)) for n in range(20)]
    places = [on(*range(40 + 16 * n, 56 + 16 * n)) for n in range(30)]
    others = [
        [group(f"g{n}", 16), *members(f"g{n}", 16, at, gpus=8)] for n, at in enumerate(places)
    ]
    cluster = given(nodes(520), serving(2, policy("d", 2, 1)), *copies, *others, urgent(1))
    assert len(cluster.wait(30).evicted()) == 2


def test_roles_hold_beside_sub_groups():
    terms = serving(3, policy("decode", 2, 1), roles=(("router", 1), ("decode", 2)))
    cluster = given(nodes(6), terms, *(sub_group("decode", n, role="decode") for n in (0, 1)))
    assert "router" in cluster.filter("decode0-0").refusal
    cluster.put(pod("router", "serve", role="router"))
    assert sorted(planned(cluster)) == ["decode0-0", "decode0-1", "router"]


def test_minimum_takes_a_sub_group_that_fits():
    copies = sub_group("decode", 0, gpus=9), sub_group("decode", 1)
    cluster = given(nodes(4), serving(2, policy("decode", 2, 1)), *copies)
    assert sorted(planned(cluster)) == ["decode1-0", "decode1-1"]


def test_sub_groups_with_the_least_choice_are_placed_first():
    fleet = [
        node(f"{m}{n}", rack=f"{m}{n // 2}", labels={"model": m}) for m in "ab" for n in range(12)
    ]
    terms = serving(24, *(policy(name, 2, 6, Topology(RACK)) for name in ("any", "choosy")))
    choosy = (sub_group("choosy", n, selector={"model": "a"}) for n in range(6))
    cluster = given(fleet, terms, *(sub_group("any", n) for n in range(6)), *choosy)
    assert len(planned(cluster)) == 24


def test_spare_sub_groups_join_in_few_plans_and_as_many_as_fit():
    copies = (sub_group("decode", n) for n in range(40))
    cluster = given(nodes(61), serving(2, policy("decode", 2, 1)), *copies, direct_bind=True).wait(
        5
    )
    plans = [each for each in cluster.take(effects.Report) if each.step is effects.Step.PLANNED]
    assert (len(cluster.bound()), len(plans) < 8) == (60, True)
    assert "it is sub-group decode/" in cluster.explain("serve").reason


def test_spare_sub_group_keeps_the_room_of_a_lost_member_and_is_evicted_alone_in_the_end():
    cluster = full(gang("other", 1, gpus=8), direct_bind=True, evict_broken_after=30)
    assert cluster.delete("decode1-1").bound() == {}
    assert cluster.wait(40).evicted() == ["decode1-0"]


def test_plan_for_a_replacement_ends_with_its_last_sibling():
    copies = sub_group("decode", 0, on=on(0, 1)), sub_group("decode", 1, on=on(2))
    cluster = given(nodes(4), serving(4, policy("decode", 2, 2)), *copies)
    assert cluster.delete("decode1-0").schedule("decode1-1").bound() == {}


def test_each_policy_may_have_a_job_of_its_own():
    names = "prefill", "decode"
    jobs = [Job("default", name, name, size=2) for name in names]
    parts = (sub_group(name, 0, owner=Owner("Job", name, name)) for name in names)
    cluster = given(nodes(4), serving(2, *(policy(name, 2, 1) for name in names)), jobs, *parts)
    assert len(planned(cluster)) == 4


def test_sub_groups_with_owners_of_their_own_keep_to_the_gangs_domain():
    terms = serving(2, policy("decode", 2, 1, Topology(RACK)), topology=Topology(BLOCK))
    sets = (sub_group("decode", n, owner=Owner("StatefulSet", f"s{n}", f"s{n}")) for n in (0, 1))
    cluster = given(racks(x1=2, y2=2), terms, *sets, direct_bind=True).wait()
    assert len(cluster.bound()) == 2


def test_launcher_with_a_rank_is_in_no_slice_of_the_pod_group():
    _, *workers = ranked("train", 2, role="worker")
    launcher = pod("launcher", "train", role="launcher", selector=CPU_POOL)
    work = group("train", 3, topology=sliced(2)), labelled(launcher, {RANK: "0"}), workers
    assert len(given(racks(a=2), node("cpu", gpus=0, labels=CPU_POOL), *work).plan("train")) == 3


def test_launcher_in_no_rack_leaves_the_workers_their_preference():
    fleet = racks(x1=1, x2=1, x3=1, x4=3), node("cpu", gpus=0, labels=CPU_POOL | {BLOCK: "x"})
    workers = members("train", 3, gpus=8, topology=Topology(BLOCK, RACK))
    cluster = given(*fleet, group("train", 4), workers, pod("launcher", "train", selector=CPU_POOL))
    assert cluster.plan("train") == ["cpu", "x4-0", "x4-1", "x4-2"]


def test_members_that_require_one_key_share_a_domain_whatever_they_prefer():
    wishes = Topology(RACK, "kubernetes.io/hostname"), Topology(RACK)
    pods = [pod(f"p{n}", "train", gpus=8, topology=each) for n, each in enumerate(wishes)]
    other = pod("other", "train", topology=Topology(BLOCK, RACK))
    assert given(racks(x1=1, x2=1), group("train", 3), pods, other).plan("train") == []


def test_slice_beyond_the_minimum_begins_where_it_fits():
    train = ranked("train", 4, 2, on=["a-0", "a-1"], topology=sliced(2))
    cluster = given(racks(a=2, b=1, c=2), train).schedule("train-2", "train-3")
    assert sorted(cluster.bound().values()) == ["c-0", "c-1"]


def test_replacement_without_a_rank_goes_where_a_member_was_lost():
    pods = members("train", 5, on=["a-0", "b-0", "b-1", "c-0", "c-1"], gpus=8, topology=sliced(2))
    cluster = given(racks(a=1, b=2, c=2), group("train", 5), pods).delete("train-1")
    assert cluster.put(pod("again", "train", gpus=8, topology=sliced(2))).plan("train") == ["b-0"]


@pytest.mark.parametrize("succeed", [False, True])
def test_ranks_of_a_job_set_do_not_shift_as_pods_go(succeed):
    def member(job, index, node=""):
        labels = {RANK: str(index), "jobset.sigs.k8s.io/job-index": str(job)}
        details = {"node": node, "topology": sliced(4), "owner": Owner("Job", f"j{job}", f"j{job}")}
        return labelled(pod(f"train-{job}-{index}", "train", gpus=8, **details), labels)

    pods = [member(job, n, f"{'ab'[job]}-{n}") for job in (0, 1) for n in range(4)]
    jobs = [] if succeed else [Job("default", f"j{n}", f"j{n}", size=4) for n in (0, 1)]
    cluster = given(racks(a=4, b=4), group("train", 8), jobs, pods, direct_bind=True)
    for name in ("train-0-3", "train-1-3"):
        cluster.change(name, phase=Phase.SUCCEEDED) if succeed else cluster.delete(name)
    cluster.delete("train-1-0").put(replace(member(1, 0), uid="again"))
    assert cluster.bound()["train-1-0"].startswith("b")


def test_ranks_do_not_shift_when_a_leader_goes():
    index, places = "leaderworkerset.sigs.k8s.io/worker-index", ["a-0", "a-1", "b-0", "b-1"]
    terms, *pods = ranked("train", 4, label=index, on=places, topology=sliced(2))
    cluster = given(racks(a=2, b=2), terms, pods, direct_bind=True).delete("train-0", "train-2")
    assert cluster.put(replace(pods[2], node="", uid="again")).bound() == {"train-2": "b-0"}


def test_launcher_is_exempt_no_longer_once_a_rack_can_run_it():
    workers = members("train", 2, gpus=8, topology=Topology(RACK))
    work = group("train", 3), workers, pod("launcher", "train", selector=CPU_POOL)
    cluster = given(racks(a=1), node("cpu", gpus=0, labels=CPU_POOL), *work)
    assert cluster.put(node("a-1", rack="a", labels=CPU_POOL)).plan("train") == [
        "a-0",
        "a-1",
        "a-1",
    ]
