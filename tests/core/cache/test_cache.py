"""The cache may lag a call, be relisted, or not be there yet."""

from msgspec.structs import replace

from extender.core.api.events import BindCall, FilterCall, Mode, ModeChanged, Observed
from extender.core.api.records import Pod
from extender.core.api.settings import Settings
from tests.core.given import Cluster, gang, given, group, node, nodes, occupants, pod


def test_pod_in_the_call_counts_before_the_watch_shows_it():
    cluster = given(nodes(1), gang("train", 1, minimum=2))
    assert cluster.filter(pod("train-1", "train")).nodes == ["node-0"]


def test_pod_in_the_call_wins_only_if_it_is_no_older():
    cluster = given(nodes(1), group("train", 2), pod("x", "train", version=5))
    assert cluster.filter(pod("x", version=4)).refusal
    assert cluster.filter(pod("x", version=6)).nodes == ["node-0"]


def test_late_call_does_not_bring_a_deleted_member_back():
    cluster = given(nodes(1), gang("train", 2))
    late = cluster.pod("train-1")
    assert "not known" in cluster.delete(late).filter(late).error
    assert "1 of 2" in cluster.filter("train-0").refusal


def test_pod_that_the_watch_never_shows_is_forgotten():
    cluster = given(nodes(1), group("train", 2))
    cluster.filter(pod("ghost", "train"))
    assert cluster.engine.view.records(Pod) == []
    assert cluster.wait(61).pod("ghost") is None


def test_pod_that_the_watch_does_not_show_is_believed_while_calls_keep_naming_it():
    cluster = given(nodes(1))
    assert all(cluster.wait(30).filter(pod("solo")).nodes for _ in range(5))


def test_same_name_with_a_new_uid_is_a_new_pod_whatever_the_watch_still_says_of_the_old():
    old = pod("web", gpus=8, node="node-0", version=1)
    cluster = given(nodes(1), old)
    cluster.filter(pod("web", uid="new", version=9))
    cluster.put(replace(old, terminating=True, version=2)).delete(old)
    assert cluster.pod("web").uid == "new"
    assert cluster.put(gang("train", 1, gpus=8)).plan("train") == ["node-0"]


def test_pending_changes_are_settled_before_an_answer():
    cluster = given(nodes(1), occupants(1), gang("train", 1, gpus=8))
    cluster.send(Observed(gone=occupants(1)))
    assert cluster.filter(pod("solo", gpus=8)).refusal


def test_pod_seen_before_its_node_takes_room_there():
    cluster = given(occupants(1)).put(nodes(1), gang("train", 1, gpus=8))
    assert cluster.plan("train") == []


def test_new_version_alone_is_no_change():
    cluster = given(pod("solo", version=1)).engine.view
    assert cluster.is_current(pod("solo", version=2))
    assert not cluster.is_current(pod("solo", version=2, node="node-0"))


def test_before_the_first_sync_only_calls_that_need_the_cache_wait():
    cluster = Cluster(Settings())
    ours, theirs = pod("ours"), pod("theirs", scheduler="other")
    assert cluster.engine.must_wait(FilterCall(ours, ["n"]))
    assert "try again" in cluster.filter(ours, ["n"]).error
    assert "try again" in cluster.bind(ours, "n")
    assert not cluster.engine.must_wait(FilterCall(theirs, ["n"]))
    assert cluster.filter(theirs, ["n"]).nodes == ["n"]
    assert not cluster.engine.must_wait(BindCall(9, "default", "theirs", theirs.uid, "n"))
    assert cluster.bind(theirs, "n") == ""


def test_standby_does_nothing_and_takes_over_from_its_cache():
    cluster = given(nodes(1))
    cluster.send(ModeChanged(Mode.STANDBY))
    cluster.effects.clear()
    cluster.put(gang("train", 1, refusal="no room")).wait(100)
    assert "standby" in cluster.filter("train-0").error
    assert cluster.effects == []
    cluster.send(ModeChanged(Mode.ACTIVE))
    assert cluster.woken() == ["train-0"]


def test_older_watch_event_does_not_let_a_member_past_its_gang():
    cluster = given(nodes(1), gang("train", 1, minimum=2))
    assert cluster.filter(pod("late", "train", version=7)).nodes == ["node-0"]
    assert cluster.put(pod("late", version=5)).bind("late", "node-0") is None
    assert cluster.bound() == {}


def test_node_and_a_pod_nominated_to_it_may_come_in_one_step():
    cluster = given(nodes(1), pod("a", nominated="node-0"))
    cluster.put(pod("b", gpus=8, nominated="late"), node("late"))
    assert cluster.filter(pod("solo", gpus=8)).nodes == ["node-0"]
