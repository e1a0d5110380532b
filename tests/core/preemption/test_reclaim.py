import pytest
from msgspec.structs import replace

from extender.core.api import effects, events
from extender.core.api.records import Owner, Topology
from extender.core.reservations.displacement import SYSTEM_CRITICAL
from tests.core.given import GPU, RACK, START, amounts, budget, gang, given, node, nodes, pod
from tests.core.teams import evict_for_good, of, parent, pool, queue, running, solo, waiting

TRAIN = waiting("blue", "train")
MODELS = [each for m in ("a100", "h100") for each in nodes(2, m, labels={"model": m})]


def test_lent_guarantee_comes_back_whatever_the_priority_and_the_victim_is_told_why():
    work = (
        running("red", "old", 0, 1, priority=100),
        running("red", "young", 2, 3, age=5, priority=100),
    )
    cluster = given(
        nodes(4), queue("red", 16), queue("blue", 16), *work, waiting("blue", "train", 2)
    )
    (evict,) = [each for each in cluster.effects if isinstance(each, effects.Evict)]
    assert evict.message.endswith("gang default/train: queue blue reclaims its guarantee")
    assert evict_for_good(cluster) == ["young-0", "young-1"]
    assert cluster.plan("train") == ["node-2", "node-3"]


def test_victim_that_comes_back_does_not_take_the_room_or_evict_in_turn():
    cluster = given(nodes(1), queue("red"), queue("blue", 8), running("red", "old", 0), TRAIN)
    cluster.put(waiting("red", "again", priority=100))
    assert evict_for_good(cluster) == ["old-0"]
    assert cluster.schedule("train-0").wait(2000).bound() == {"train-0": "node-0"}
    assert cluster.evicted() == []


@pytest.mark.parametrize(
    ("red", "blue", "more"),
    [
        (queue("red", 0), queue("blue", 7), {}),
        (queue("red", 0), queue("blue"), {}),
        (queue("red", 1), queue("blue", 8), {}),
        (queue("red", 0, is_reclaimable=False), queue("blue", 8), {}),
        (queue("red", 0), queue("blue", 8), {"preemption": False}),
    ],
)
def test_nobody_is_evicted_unless_both_guarantees_allow_it(red, blue, more):
    assert given(nodes(1), red, blue, running("red", "old", 0), TRAIN, **more).evicted() == []


def test_nobody_is_evicted_for_a_gang_that_would_not_start():
    work = running("red", "a", 0), running("red", "b", 1), waiting("blue", "train", 2)
    assert given(nodes(2), queue("red", 8), queue("blue", 16), *work).evicted() == []


def test_two_gangs_do_not_reclaim_on_the_same_guarantee():
    work = running("red", "a", 0), running("red", "b", 1), TRAIN, waiting("blue", "second")
    assert len(given(nodes(2), queue("red"), queue("blue", 8), *work).wait(100).evicted()) == 1


def test_pods_in_no_queue_are_not_reclaimed():
    outsider = pod("outsider", gpus=8, node="node-0", namespace="other")
    assert given(nodes(1), queue("blue", 8), outsider, TRAIN).evicted() == []


@pytest.mark.parametrize(
    ("work", "victims"),
    [
        (
            [solo("red", "old", 0, age=900), running("red", "young", 1, 2, age=9)],
            ["young-0", "young-1"],
        ),
        ([solo("red", "old", 0, age=15), running("red", "young", 1, 2, age=9)], ["old"]),
        ([running("red", "elastic", 0, 1, 2, minimum=2)], ["elastic-0"]),
        ([solo("red", "a", 0, age=900, waited=899), running("red", "b", 1, 2, age=9)], ["a"]),
    ],
)
def test_least_work_is_lost(work, victims):
    assert given(nodes(3), queue("red"), queue("blue", 8), *work, TRAIN).evicted() == victims


def test_whole_node_is_cleared_where_its_small_jobs_lose_least():
    ages = {0: [1, 1, 1, 900], 1: [50, 50, 50, 50]}
    work = [solo("red", f"n{n}-{i}", n, 2, age) for n in ages for i, age in enumerate(ages[n])]
    cluster = given(nodes(2), queue("red"), queue("blue", 8), work, TRAIN)
    assert cluster.evicted() == [f"n1-{index}" for index in range(4)]


def test_required_topology_reclaims_the_rack_that_loses_least():
    racks = [node(f"node-{n}", rack="xy"[n // 2]) for n in range(4)]
    work = [running("red", f"g{n}", n, age=age) for n, age in enumerate([1, 900, 50, 50])]
    train = waiting("blue", "train", 2, topology=Topology(RACK))
    assert given(racks, queue("red"), queue("blue", 16), *work, train).evicted() == ["g2-0", "g3-0"]


def test_disruption_budget_holds():
    young = of("red", pod("young", gpus=8, node="node-0", labels={"app": "web"}))
    work = young, solo("red", "old", 1, age=900), budget(0, app="web")
    assert given(nodes(2), queue("red"), queue("blue", 8), *work, TRAIN).evicted() == ["old"]


@pytest.mark.parametrize("inherited", [False, True])
def test_minimum_runtime_delays_it(inherited):
    queues = [queue("red", min_runtime=60)]
    if inherited:
        queues = [parent("dept", min_runtime=60), queue("red", parent="dept")]
    cluster = given(nodes(1), queues, queue("blue", 8), running("red", "old", 0, age=10), TRAIN)
    assert (cluster.wait(49).evicted(), cluster.wait(3).evicted()) == ([], ["old-0"])


def test_it_is_tried_again_when_the_borrower_has_more_to_give():
    machines = node("node-0"), node("node-1", gpus=4), node("node-2", gpus=4)
    cluster = given(*machines, queue("red", 8), queue("blue", 8), running("red", "a", 0), TRAIN)
    assert cluster.wait(5).evicted() == []
    assert cluster.put(running("red", "b", 1, 2, gpus=4)).wait(1).evicted() == ["a-0"]


FAMILY = (
    parent("dept"),
    queue("blue", 8, parent="dept"),
    queue("sibling", parent="dept"),
    queue("red"),
)


def test_siblings_give_back_first():
    work = running("sibling", "near", 0, age=900), running("red", "far", 1, age=1)
    assert given(nodes(2), *FAMILY, *work, TRAIN).evicted() == ["near-0"]


def test_sibling_gives_back_the_parents_limit_though_nodes_are_free():
    work = parent("dept", limit=8), running("sibling", "near", 0), running("red", "far", 1)
    cluster = given(nodes(3), *FAMILY, *work, TRAIN)
    assert (evict_for_good(cluster), len(cluster.plan("train"))) == (["near-0"], 1)


def test_parents_guarantee_shields_its_children_from_strangers():
    queues = parent("dept", 8), queue("red", 0, parent="dept"), queue("blue", 8)
    assert given(nodes(1), *queues, running("red", "old", 0), TRAIN).evicted() == []


def test_leaf_without_a_guarantee_reclaims_on_its_parents_but_not_from_a_sibling():
    queues = parent("dept", 16), queue("blue", parent="dept"), *FAMILY[2:]
    work = running("sibling", "near", 0, age=1), running("red", "far", 1)
    assert given(nodes(2), *queues, *work, TRAIN).evicted() == ["far-0"]


def test_guarantee_of_a_pool_reclaims_only_there():
    work = [running("red", each.name, each.name, age=9 + n) for n, each in enumerate(MODELS)]
    blue = queue("blue", pools=(pool("h100", 8),))
    assert given(MODELS, queue("red"), blue, *work, TRAIN).evicted() == ["h100-0-0"]
    assert given(MODELS, queue("red"), blue, *work, waiting("blue", "train", 2)).evicted() == []


def test_guarantee_of_a_pool_shields_only_there():
    work = [running("red", each.name, each.name, age=99 - n) for n, each in enumerate(MODELS)]
    red = queue("red", pools=(pool("h100", 16),))
    assert given(MODELS, red, queue("blue", 8), *work, TRAIN).evicted() == ["a100-1-0"]


def test_a_little_cpu_to_spare_keeps_no_borrowed_gpus():
    red = queue("red", (("cpu", 500), (GPU, 0)))
    assert given(nodes(1), red, queue("blue", 8), running("red", "old", 0), TRAIN).evicted()


def test_guaranteed_gpus_are_not_evicted_for_cpu():
    work = running("red", "old", 0, cpu=64), waiting("blue", "train", gpus=0)
    assert given(nodes(1), queue("red", 8), queue("blue", amounts(cpu=8)), *work).evicted() == []


def test_guarantee_of_gpus_evicts_no_service_that_takes_none():
    work = solo("red", "web", 0, gpus=0, cpu=64), running("red", "old", 1, age=900)
    assert given(nodes(2), queue("red"), queue("blue", 8), *work, TRAIN).evicted() == ["old-0"]


def test_priority_and_reclaim_together_make_room():
    work = (
        running("blue", "low", 0),
        running("red", "old", 1),
        waiting("blue", "train", 2, priority=5),
    )
    cluster = given(nodes(2), queue("red"), queue("blue", 16), *work)
    assert (evict_for_good(cluster), len(cluster.plan("train"))) == (["low-0", "old-0"], 2)


def test_guaranteed_gang_takes_a_borrowers_plan():
    cluster = given(nodes(1), queue("red"), queue("blue", 8), waiting("red", "first", priority=9))
    assert (cluster.put(TRAIN).plan("train"), cluster.plan("first")) == (["node-0"], [])


def test_restart_while_victims_leave_evicts_nobody_else():
    work = running("red", "a", 0, age=1), running("red", "b", 1)
    cluster = given(nodes(2), queue("red"), queue("blue", 8), *work, TRAIN).restarted()
    assert cluster.wait(100).evicted() == []
    assert cluster.delete("a-0").plan("train") == ["node-0"]


def test_ordinary_pod_reclaims_and_its_room_is_kept():
    work = solo("red", "a", 0, age=1), solo("red", "b", 1, age=9), solo("blue", "notebook", gpus=1)
    cluster = given(nodes(2), queue("red", 8), queue("blue", 8), *work)
    assert evict_for_good(cluster) == ["a"]
    assert not cluster.put(solo("red", "again", priority=9)).filter("again", ["node-0"]).nodes
    assert cluster.schedule("notebook").bound() == {"notebook": "node-0"}
    assert not cluster.wait().state.waiting_pods.keys() - {"uid-again"}


def test_refused_eviction_for_a_pod_moves_on_to_another_victim():
    work = solo("red", "a", 0, age=1), solo("red", "b", 1, age=9), solo("blue", "notebook")
    cluster = given(nodes(2), queue("red"), queue("blue", 8), *work)
    assert cluster.evicted() == ["a"]
    cluster.send(events.EvictionFailed("default/notebook", ("uid-a",), "denied"))
    assert cluster.wait(6).evicted() == ["b"]


def test_executor_of_a_started_gang_reclaims_but_not_from_its_own():
    driver = running("blue", "spark", 0, gpus=0)
    executor = solo("blue", "executor", gang="spark", owner=Owner("Pod", "spark-0", "uid-spark-0"))
    cluster = given(nodes(1), queue("red"), queue("blue", 8), driver, solo("red", "a", 0), executor)
    assert cluster.wait().evicted() == ["a"]


@pytest.mark.parametrize("guarantee", [0, 8])
def test_priority_does_not_reach_into_another_queue(guarantee):
    urgent = waiting("blue", "urgent", priority=9), solo("blue", "solo", priority=9)
    cluster = given(nodes(1), queue("red", guarantee), queue("blue"), solo("red", "a", 0), *urgent)
    assert (cluster.evicted(), cluster.preempt("solo", node_0=["a"])) == ([], {})


def test_kube_scheduler_is_sent_to_the_pods_own_queue_and_we_do_not_evict_as_well():
    work = solo("red", "a", 0, 4), solo("blue", "own", 0, 4), solo("blue", "other", 1)
    cluster = given(nodes(2), queue("red"), queue("blue"), *work)
    (urgent,) = of("blue", pod("urgent", gpus=4, priority=9))
    assert cluster.preempt(urgent, node_0=["a"]) == {"node_0": ["own"]}
    assert cluster.change("urgent", refusal="no node fits").wait(5).evicted() == []


def test_kube_scheduler_does_not_preempt_past_the_limit():
    outsider = pod("a", gpus=8, node="node-0", namespace="other", uid="uid-a")
    cluster = given(nodes(2), queue("blue", limit=8), outsider, solo("blue", "own", 1))
    (urgent,) = of("blue", pod("urgent", gpus=8, priority=9))
    assert cluster.preempt(urgent, node_0=["a"], node_1=["own"]) == {"node_1": ["own"]}


@pytest.mark.parametrize("scheduler", ["default-scheduler", "other"])
def test_pods_in_no_queue_preempt_only_what_is_borrowed(scheduler):
    cluster = given(nodes(2), queue("red", 8), solo("red", "a", 0), solo("red", "b", 1))
    first, second, system = (
        pod(name, gpus=8, namespace="other", priority=priority, scheduler=scheduler)
        for name, priority in (("first", 9), ("second", 9), ("system", SYSTEM_CRITICAL))
    )
    assert cluster.preempt(first, node_0=["a"], node_1=["b"]) == {"node_0": ["a"]}
    assert cluster.preempt(second, node_1=["b"]) == {}
    assert cluster.preempt(system, node_1=["b"]) == {"node_1": ["b"]}


def test_gang_in_no_queue_preempts_only_what_is_borrowed():
    urgent = [replace(each, namespace="other") for each in gang("urgent", 1, gpus=8, priority=9)]
    work = running("red", "a", 0), running("red", "b", 1, age=START)
    assert len(given(nodes(2), queue("red", 8), *work, urgent).evicted()) == 1
    assert given(nodes(2), queue("red", 9), *work, urgent).evicted() == []


@pytest.mark.parametrize("topology", [Topology(), Topology(RACK)])
@pytest.mark.parametrize("whose", ["blue", "red"])
def test_young_gang_goes_before_old_pods_whatever_the_topology(whose, topology):
    racks = [node(f"node-{n}", rack="xy"[n // 2]) for n in range(4)]
    old = [solo(whose, f"old-{n}", n, age=86_400) for n in (0, 1)]
    work = old, running("red", "young", 2, 3, age=5)
    train = waiting("blue", "train", 2, priority=5, topology=topology)
    cluster = given(racks, queue("red"), queue("blue", 32), *work, train)
    assert cluster.evicted() == ["young-0", "young-1"]
