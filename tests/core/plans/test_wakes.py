"""A refused pod is woken when that can help, and a gang that only waits costs no API write."""

from extender.core.api.effects import SetTimer, Step
from tests.core.given import gang, given, group, members, node, nodes, occupants, pod


def test_refused_members_are_woken_by_the_last_one_and_that_one_is_not():
    cluster = given(nodes(1), gang("train", 2, minimum=3)).schedule("train-0", "train-1")
    assert cluster.put(pod("train-2", "train")).woken() == ["train-0", "train-1"]


def test_member_is_woken_for_a_new_cause_but_not_for_a_new_count():
    cluster = given(nodes(1), gang("train", 1, minimum=3, gpus=8)).schedule("train-0")
    assert cluster.put(pod("train-1", "train", gpus=8)).woken() == []
    assert cluster.put(pod("train-2", "train", gpus=8)).woken() == ["train-0"]
    assert cluster.put(node("late")).woken() == []


def test_waiting_gang_keeps_its_text_and_causes_no_effect_while_others_come_and_go():
    cluster = given(nodes(3), occupants(2), gang("train", 4, gpus=8))
    text = cluster.filter("train-0").refusal
    cluster.effects.clear()
    for name in ("occupant-0", "occupant-1"):
        assert cluster.delete(name).wait(5).filter("train-0").refusal == text
    cluster.wait(3600).take(SetTimer)
    assert cluster.effects == []


def test_after_a_restart_refused_members_are_known_by_their_condition():
    told = "0/1 nodes are available: 1 gang default/train: 1 of 2 members exist."
    pods = [pod("train-0", "train", refusal=told), pod("train-1", "train")]
    assert given(nodes(1), group("train", 2), pods).woken() == ["train-0"]


def test_after_a_restart_a_member_is_woken_only_if_its_cause_has_changed():
    told = "0/1 nodes are available: 1 gang default/train: 1 of 3 members exist."
    assert given(nodes(1), group("train", 3), members("train", 2, refusal=told)).woken() == []
    assert given(nodes(1), members("train", 2, refusal=told)).woken() == ["train-0", "train-1"]


def test_after_a_restart_a_pod_that_a_reservation_kept_out_is_woken():
    ours = pod("ours", refusal="1 the room is reserved for gang default/train.")
    assert given(nodes(1), ours, pod("theirs", refusal="1 Insufficient cpu.")).woken() == ["ours"]


def test_parked_sibling_wakes_those_that_have_not_come_a_bounded_number_of_times():
    cluster = given(nodes(1), gang("train", 20, refusal="affinity to a sibling"))
    cluster.woken()
    woken = []
    for index in range(19):
        woken += cluster.schedule(f"train-{index}").wait(1).woken()
    assert woken.count("train-1") == 1
    assert woken.count("train-19") == 8


def test_spare_member_is_woken_when_the_plan_stalls():
    cluster = given(nodes(3), gang("train", 3, minimum=2, gpus=8)).schedule("train-0")
    cluster.filter("train-2", [])
    assert cluster.wait(1).woken() == ["train-2"]


def test_refusal_by_the_extender_before_us_that_shows_late_is_woken_too():
    cluster = given(nodes(1), gang("train", 2), pod("solo")).schedule("train-1").wait(1)
    cluster.change("train-0", refusal="1 gang default/train: 1 of 2 members exist.")
    cluster.change("solo", refusal="1 the room is reserved for gang default/other.")
    assert cluster.wait(1).woken() == ["solo", "train-0"]


def test_changed_count_of_gated_members_is_no_new_report():
    cluster = given(nodes(1), gang("train", 5, gated=True))
    for index in range(4):
        cluster.change(f"train-{index}", gated=False)
    assert cluster.steps() == [Step.WAITING]
