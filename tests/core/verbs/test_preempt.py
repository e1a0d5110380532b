"""kube-scheduler's own preemption, as it asks through the preempt verb."""

from tests.core.given import gang, given, nodes, occupants, on, pod, urgent


def test_scheduler_may_not_evict_for_a_member_that_waits_for_its_gang():
    cluster = given(nodes(1), occupants(1), urgent(2))
    assert cluster.preempt("urgent-0", node_0=["occupant-0"]) == {}


def crowded():
    pair, trio = gang("pair", 2, gpus=8, on=on(1, 2)), gang("trio", 3, gpus=8, on=on(3, 4, 5))
    return given(nodes(6), occupants(1), pair, trio, pod("vip", gpus=8, priority=10))


def test_ordinary_pod_is_sent_to_a_loner():
    steered = crowded().preempt("vip", node_0=["occupant-0"], node_1=["pair-0"])
    assert steered == {"node_0": ["occupant-0"]}


def test_ordinary_pod_breaks_the_smallest_gang_and_the_rest_follows_its_victim():
    cluster = crowded()
    assert cluster.preempt("vip", node_3=["trio-0"], node_1=["pair-0"]) == {"node_1": ["pair-0"]}
    assert cluster.wait().evicted() == []
    assert cluster.change("pair-0", terminating=True).evicted() == ["pair-1"]


def test_loner_on_the_same_node_is_taken_instead_of_a_member():
    pair = gang("pair", 2, gpus=4, on=on(0, 1))
    cluster = given(nodes(2), pair, occupants(1, gpus=4), pod("vip", gpus=4, priority=10))
    assert cluster.preempt("vip", node_0=["pair-0"]) == {"node_0": ["occupant-0"]}


def test_parked_member_gives_way_without_being_deleted():
    cluster = given(nodes(2), gang("train", 2, gpus=8), pod("vip", gpus=8, priority=10))
    assert cluster.schedule("train-0").preempt("vip", node_0=["train-0"]) == {}
    assert "vip of higher priority" in cluster.answer("train-0")


def test_nobody_is_evicted_from_a_node_that_a_reservation_would_keep_the_pod_off():
    cluster = given(
        nodes(1), occupants(1, gpus=4), urgent(1, gpus=4), pod("vip", gpus=8, priority=5)
    )
    assert cluster.preempt("vip", node_0=["occupant-0"]) == {}


def test_second_preemptor_is_sent_to_the_gang_that_is_already_doomed():
    cluster = crowded().put(pod("second", gpus=8, priority=10))
    assert cluster.preempt("vip", node_3=["trio-0"])
    assert cluster.preempt("second", node_1=["pair-0"], node_4=["trio-1"]) == {"node_4": ["trio-1"]}


def test_gang_goes_whole_if_two_preemptors_take_its_one_spare_member():
    vips = [pod(name, gpus=8, priority=10) for name in ("first", "second")]
    cluster = given(nodes(3), gang("elastic", 3, 2, gpus=8, on=on(0, 1, 2)), vips)
    assert cluster.preempt("first", node_0=["elastic-0"])
    assert cluster.preempt("second", node_1=["elastic-1"])
    assert cluster.change("elastic-0", terminating=True).evicted() == []
    assert cluster.change("elastic-1", terminating=True).evicted() == ["elastic-2"]


def test_candidate_without_victims_does_not_displace_one_that_splits_a_gang():
    cluster = given(nodes(3), gang("pair", 2, gpus=8, on=on(1, 2)), pod("solo", gpus=8, priority=9))
    assert cluster.preempt("solo", node_0=[], node_1=["pair-0"]) == {"node_1": ["pair-0"]}
