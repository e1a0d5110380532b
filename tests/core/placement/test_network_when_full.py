"""A gang keeps to its topology while it evicts, loses members and waits."""

import pytest
from msgspec.structs import replace

from extender.core.api.effects import DelayScaleUp
from extender.core.api.records import Owner, Pod, Topology
from tests.core.given import RACK, START, gang, given, group, members, nodes, pod, urgent
from tests.core.networks import LEVELS, policy, racks, ranked, serving, sliced, sub_group
from tests.core.teams import evict_for_good, of, queue, waiting

IN_A_RACK, NEAR = Topology(RACK), Topology("", RACK)


def filling(machines):
    """The youngest, which go first, are one in each rack."""
    return [
        pod(f"on-{each.name}", node=each.name, gpus=8, created=START - 100 * int(each.name[-1]))
        for each in machines
    ]


def only_the_first_asks(*places):
    first, *rest = members("g", 3, on=places, gpus=8)
    return [group("g", 3), replace(first, topology=IN_A_RACK), *rest]


@pytest.mark.parametrize("direct", [True, False])
@pytest.mark.parametrize("then", ["terminating", "restarted", "gone"])
def test_required_rack_outlives_the_member_that_asked_for_it(then, direct):
    cluster = given(racks(a=3, b=3), only_the_first_asks("a-0", "a-1", "a-2"), direct_bind=direct)
    cluster.change("g-0", terminating=True).change("g-1", terminating=True)
    if then == "restarted":
        cluster = cluster.restarted()
    elif then == "gone":
        cluster.put(filling(racks(a=1))).delete("g-0")
    assert cluster.put(pod("new", "g", gpus=8)).wait(2).schedule("new").bound() == {}
    assert cluster.delete("g-1").schedule("new").bound() == {"new": "a-1"}


def test_next_run_does_not_inherit_the_rack_of_one_that_is_over():
    cluster = given(racks(a=3), nodes(3), only_the_first_asks("a-0", "a-1", "a-2"))
    cluster.delete("g-0", "g-1", "g-2").put(filling(racks(a=3)), members("g", 3, gpus=8))
    assert cluster.plan("g") == ["node-0", "node-1", "node-2"]


def test_next_run_does_not_inherit_the_rack_of_one_that_is_still_terminating():
    old = members("g", 2, on=["a-0", "a-1"], gpus=8, topology=IN_A_RACK, run="first")
    old = [replace(p, name=f"old-{p.name}", uid=f"old-{p.uid}", terminating=True) for p in old]
    new = members("g", 2, on=["b-0"], gpus=8, run="second")
    assert given(racks(a=2, b=1, c=1), group("g", 2), old, new).plan("g") == ["c-0"]


def test_member_can_take_its_annotation_back():
    cluster = given(racks(a=2, b=1), only_the_first_asks("a-0", "a-1"))
    assert cluster.plan("g") == []
    assert cluster.change("g-0", topology=Topology()).plan("g") == ["b-0"]


def test_cordon_makes_no_worker_exempt():
    cordoned = [replace(each, cordoned=True) for each in racks(a=3)]
    assert given(cordoned, nodes(1), only_the_first_asks("a-0", "a-1")).plan("g") == []


def with_an_extra_slice(**details):
    records = ranked("g", 8, 4, on=[f"b-{n}" for n in range(4)], topology=sliced(4), **details)
    return [replace(r, refusal="no") if isinstance(r, Pod) and not r.node else r for r in records]


@pytest.mark.parametrize("sizes", [{"c": 4, "d": 4, "e": 4}, {"c": 2, "d": 4}], ids=str)
def test_slice_beyond_the_minimum_reclaims_one_rack_that_can_hold_it(sizes):
    work = of("theirs", filling(racks(**sizes))), of("ours", with_an_extra_slice())
    cluster = given(racks(b=4, **sizes), queue("ours", 64), queue("theirs", 0), *work)
    cluster.put(*(waiting("theirs", f"next{n}") for n in range(3)))
    gone, bound = [], {}
    for _ in range(6):
        gone += evict_for_good(cluster.wait(30))
        bound |= cluster.wait(1).schedule(*(f"g-{n}" for n in range(4, 8))).bound()
    assert (len(gone), len(bound), len({node[0] for node in bound.values()})) == (4, 4, 1)


def test_whole_slice_that_its_limit_keeps_waiting_is_marked_for_the_autoscaler():
    cluster = given(racks(b=4), queue("ours", limit=32), of("ours", with_an_extra_slice())).wait(30)
    marks = [(each.pod.name, each.is_delayed) for each in cluster.take(DelayScaleUp)]
    assert marks == [(f"g-{n}", True) for n in range(4, 8)]


def test_kube_scheduler_preempts_for_the_first_of_a_slice_and_in_a_rack_that_can_hold_it():
    full = racks(c=2, d=4)
    cluster = given(racks(b=4), full, filling(full), with_an_extra_slice(priority=10))
    proposals = {"c_0": ["on-c-0"], "d_0": ["on-d-0"]}
    assert cluster.preempt("g-5", **proposals) == {}
    assert cluster.preempt("g-4", **proposals) == {"d_0": ["on-d-0"]}


def test_preemptor_that_prefers_a_rack_takes_one_block():
    full = racks(x1=2, x2=2, y1=2, y2=2)
    cluster = given(full, filling(full), urgent(4, topology=NEAR), direct_bind=True, **LEVELS)
    assert len(evict_for_good(cluster)) == 4
    assert len({node[0] for node in cluster.bound().values()}) == 1


def test_preference_costs_no_more_victims():
    full = racks(x1=2, y1=2, y2=1)
    cluster = given(full, filling(full[1:4]), urgent(3, topology=NEAR), **LEVELS)
    assert len(cluster.evicted()) == 1


def test_master_and_workers_that_are_alike_are_planned_in_the_order_of_their_ranks():
    def replica(role, rank):
        made = pod(
            f"{role}-{rank}", "t", gpus=8, topology=NEAR, owner=Owner("PyTorchJob", "t", "u")
        )
        labels = {"replica-type": role, "replica-index": str(rank)}
        own = {f"training.kubeflow.org/{key}": value for key, value in labels.items()}
        return replace(made, labels=made.labels | own)

    pods = [replica("master", 0), *(replica("worker", rank) for rank in range(15))]
    cluster = given(racks(a=4, b=4, c=4, d=4), group("t", 16), pods, **LEVELS)
    where = {each.name: each.planned[0] for each in cluster.explain("t").members}
    assert "".join(where[each.name] for each in pods) == "aaaabbbbccccdddd"


@pytest.mark.parametrize("small", [racks(a=1), racks(gpus=0, a=4)], ids=["one node", "no GPUs"])
def test_closest_domain_is_one_that_could_hold_the_gang(small):
    full = racks(b=4)
    cluster = given(small, full, filling(full), gang("g", 4, gpus=8, topology=IN_A_RACK))
    assert cluster.explain("g").closest_domain == f"{RACK}=b"


def test_minimum_that_is_shown_covers_the_sub_groups():
    parts = serving(1, policy("d", 2, 2)), sub_group("d", 0), sub_group("d", 1)
    explained = given(racks(a=3), *parts).explain("serve")
    assert (explained.minimum, "3 of 4 members" in explained.reason) == (4, True)
