"""The plan meets kube-scheduler's offers, and prioritize's scores."""

from extender.core.api.effects import Wake
from extender.core.api.records import Ref, Topology
from extender.core.api.settings import Placement
from tests.core.given import RACK, gang, given, group, node, nodes, occupants, pod


def test_member_is_sent_to_its_planned_node_alone():
    assert given(nodes(3), gang("train", 2, gpus=8)).filter("train-1").nodes == ["node-1"]


def test_member_trades_nodes_with_a_like_one_that_has_not_come():
    cluster = given(nodes(2), gang("train", 2, gpus=8))
    assert cluster.filter("train-0", ["node-1"]).nodes == ["node-1"]
    assert cluster.filter("train-1").nodes == ["node-0"]


def test_member_moves_to_spare_room_but_not_into_another_gangs():
    cluster = given(nodes(3), gang("a", 1, gpus=8), gang("b", 1, gpus=8))
    assert cluster.filter("a-0", ["node-1"]).nodes == ()
    assert cluster.filter("a-0", ["node-1", "node-2"]).nodes == ["node-2"]


def test_unlike_members_are_planned_anew_around_the_offer():
    pods = [pod("big", "train", gpus=8), pod("small", "train", gpus=4)]
    cluster = given(nodes(2), group("train", 2), pods)
    assert cluster.filter("small", ["node-0"]).nodes == ["node-0"]
    assert cluster.filter("big").nodes == ["node-1"]


def test_move_that_would_undo_the_rest_of_the_plan_is_not_made():
    pods = [pod("big", "train", gpus=8), pod("small", "train", gpus=2)]
    cluster = given(node("large"), node("little", gpus=2), group("train", 2), pods)
    assert cluster.filter("small", ["large"]).nodes == ()


def test_like_member_beyond_the_minimum_stands_in_for_one_that_has_not_come():
    cluster = given(nodes(2), gang("train", 3, minimum=2, gpus=8)).schedule("train-2", "train-0")
    assert sorted(cluster.bound()) == ["train-0", "train-2"]


def test_one_offer_without_the_node_does_not_end_the_plan_but_a_second_does():
    cluster = given(nodes(2), occupants(1), gang("train", 1, gpus=8))
    assert "planned node" in cluster.filter("train-0", ["node-0"]).refusal
    assert cluster.wait(0.3).woken() == ["train-0"]
    assert "backing off" in cluster.filter("train-0", ["node-0"]).refusal


def test_what_was_learnt_shapes_the_next_plan_until_it_expires():
    cluster = given(nodes(2), occupants(1), gang("train", 1, gpus=8))
    for _ in range(2):
        cluster.wait(0.3).filter("train-0", ["node-0"])
    assert cluster.wait(10).plan("train") == []
    assert "kube-scheduler's own filters rules out 1 node" in cluster.explain("train").reason
    assert cluster.wait(60).plan("train") == ["node-1"]


def test_offer_of_a_node_undoes_what_was_learnt_of_it():
    cluster = given(nodes(2), occupants(1), gang("train", 1, gpus=8))
    for _ in range(2):
        cluster.wait(0.3).filter("train-0", ["node-0"])
    cluster.wait(10).filter("train-0", ["node-1"])
    assert cluster.wait().plan("train") == ["node-1"]


def test_members_with_volumes_are_planned_where_they_were_offered():
    first, second = (pod(name, "train", gpus=8, unjudged=("volumes",)) for name in "ab")
    cluster = given(nodes(2), group("train", 2), first)
    cluster.filter(first, ["node-1"])
    assert cluster.filter(second).nodes == ["node-0"]


def sampled_cluster():
    racked = [node("a-0", rack="a"), node("b-0", rack="b")]
    cluster = given(racked, nodes(150), gang("train", 1, topology=Topology(required=RACK)))
    return cluster, [f"node-{index}" for index in range(100)]


def test_absence_from_a_sample_gets_the_planned_node_nominated():
    cluster, sample = sampled_cluster()
    for _ in range(3):
        assert cluster.filter("train-0", sample).refusal
        assert cluster.wait(0.3).take(Wake) == [Wake(Ref.to(cluster.pod("train-0")), "a-0")]


def test_node_that_was_nominated_in_vain_is_ruled_out():
    cluster, sample = sampled_cluster()
    cluster.filter("train-0", sample)
    cluster.wait(0.3).change("train-0", nominated="a-0").filter("train-0", sample)
    assert cluster.plan("train") == ["b-0"]


def test_nomination_is_withdrawn_with_the_plan():
    cluster = given(nodes(1), gang("train", 2)).change("train-0", nominated="node-0")
    assert cluster.take(Wake) == []
    assert [wake.nominate for wake in cluster.delete("train-1").take(Wake)] == [""]


def test_ordinary_pod_whose_whole_sample_is_reserved_is_sent_to_a_free_node():
    cluster = given(nodes(100), node("spare"), gang("train", 100, gpus=8), pod("solo", gpus=8))
    assert cluster.filter("solo", [f"node-{index}" for index in range(100)]).refusal
    assert [wake.nominate for wake in cluster.wait(0.3).take(Wake)] == ["spare"]


def test_scheduler_placement_passes_every_node_that_the_plan_allows():
    gangs = gang("a", 2, gpus=8), gang("b", 1, gpus=8)
    cluster = given(nodes(4), *gangs, placement=Placement.SCHEDULER)
    assert cluster.filter("a-0").nodes == ["node-0", "node-1", "node-3"]
    assert set(cluster.scores("a-0").values()) == {0}
    cluster.bind("a-0", "node-3")
    cluster.bind("a-1", "node-0")
    assert cluster.bound() == {"a-0": "node-3", "a-1": "node-0"}


def test_scores_put_the_planned_node_then_the_gangs_then_the_fuller_first():
    half = gang("train", 2, gpus=1, on=["node-1"])
    others = [pod("x", gpus=7, node="node-2"), pod("y", gpus=5, node="node-3")]
    scores = given(nodes(4), half, others).scores("train-1")
    assert 10 == scores["node-2"] > scores["node-1"] > scores["node-3"] > scores["node-0"] == 0


def test_spread_scores_the_emptier_node_higher():
    scores = given(nodes(2), occupants(1, gpus=4), placement=Placement.SPREAD).scores(
        pod("x", gpus=1)
    )
    assert scores["node-1"] > scores["node-0"]


def test_pod_that_outranks_a_plan_is_scored_away_from_it():
    busy = [pod(f"x{index}", gpus=4, node=f"node-{index}") for index in range(2)]
    scores = given(nodes(2), busy, gang("train", 1, gpus=4)).scores(pod("x", gpus=4, priority=1))
    assert scores["node-1"] > scores["node-0"]


def test_spare_member_with_a_useless_offer_cannot_end_the_plan():
    cluster = given(nodes(3), gang("train", 3, minimum=2, gpus=8), gang("z", 1, gpus=8))
    cluster.schedule("train-0")
    for _ in range(2):
        assert cluster.wait(0.3).filter("train-2", cluster.plan("z")).refusal
    assert cluster.answer("train-0") is None


def test_next_plans_count_on_members_that_have_not_been_waited_for_in_vain():
    cluster = given(nodes(3), gang("train", 3, minimum=1, gpus=8, timeout=1))
    chosen = []
    for rest in (2, 4, 8):
        chosen += [each.name for each in cluster.explain("train").members if each.planned]
        cluster.wait(1 + rest)
    assert chosen == ["train-0", "train-1", "train-2"]


def test_each_nomination_is_withdrawn_once():
    cluster = given(nodes(1), gang("train", 5, minimum=6, nominated="node-0"))
    for index in range(5):
        cluster.change(f"train-{index}", nominated="").put(pod(f"x{index}", "train", gated=True))
    assert len(cluster.woken()) == 5


def test_ordinary_pod_is_sent_again_to_a_node_that_it_once_lost_a_race_for():
    cluster = given(nodes(101), gang("train", 100, gpus=8), pod("solo", gpus=8))
    sample = cluster.plan("train")
    cluster.filter("solo", sample)
    assert cluster.wait(0.3).woken() == ["solo"]
    cluster.put(gang("small", 1, gpus=8)).filter("solo", sample)
    assert cluster.wait(1).delete("small-0").woken() == ["solo"]


def test_member_whose_sample_is_all_another_gangs_trades_nodes_with_it():
    cluster = given(nodes(101), gang("a", 100, gpus=8), gang("b", 1, gpus=8))
    (own,), sample = cluster.plan("b"), cluster.plan("a")
    (taken,) = cluster.filter("b-0", sample).nodes
    assert set(cluster.plan("a")) == set(sample) - {taken} | {own}


def test_no_node_is_traded_with_a_gang_that_has_a_topology():
    racked = gang("a", 100, gpus=8, topology=Topology(required=RACK))
    cluster = given(nodes(100, rack="a"), node("spare"), racked, gang("b", 1, gpus=8))
    assert cluster.filter("b-0", cluster.plan("a")).nodes == ()
