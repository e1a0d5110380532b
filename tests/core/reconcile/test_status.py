"""PodGroup status follows the members, and is written only when it changes."""

from msgspec.structs import replace

from extender.core.api.effects import WriteStatus
from extender.core.api.records import Dialect, GroupStatus, Membership, Owner, Phase
from tests.core.given import START, gang, given, group, nodes, pod


def written(cluster):
    return [each.status for each in cluster.wait(1).take(WriteStatus)]


def phases(cluster):
    return [status.phase for status in written(cluster)]


def test_status_follows_a_run_to_its_end_and_stays_when_the_pods_are_cleaned_up():
    cluster = given(nodes(1), gang("train", 2))
    assert written(cluster) == [GroupStatus("Pending")]
    cluster.schedule("train-0", "train-1")
    assert written(cluster) == [GroupStatus("Scheduling", started=START + 1)]
    cluster.change("train-0", phase=Phase.RUNNING).change("train-1", phase=Phase.RUNNING)
    assert written(cluster) == [GroupStatus("Running", running=2, started=START + 1)]
    assert phases(cluster.change("train-0", phase=Phase.SUCCEEDED)) == ["Running"]
    cluster.change("train-1", phase=Phase.SUCCEEDED)
    assert written(cluster) == [GroupStatus("Finished", succeeded=2, started=START + 1)]
    assert written(cluster.delete("train-0").delete("train-1")) == []


def test_gang_is_failed_until_a_replacement_comes():
    cluster = given(nodes(1), gang("train", 2, on=["node-0"] * 2, phase=Phase.RUNNING))
    assert phases(cluster.change("train-0", phase=Phase.FAILED)) == ["Running", "Failed"]
    assert phases(cluster.put(pod("new", "train"))) == ["Pending"]


def test_true_status_is_not_written_again_and_a_false_one_is_corrected():
    true = group("train", 2, status=GroupStatus("Pending"))
    cluster = given(nodes(1), true, pod("train-0", "train"))
    assert written(cluster) == []
    assert phases(cluster.put(replace(true, status=GroupStatus("Running")))) == ["Pending"]


def test_no_status_is_written_for_other_schedulers_or_when_turned_off():
    assert written(given(nodes(1), gang("train", 1, scheduler="other"))) == []
    assert written(given(nodes(1), gang("train", 1), status=False)) == []


def test_volcano_group_is_let_in_before_it_has_pods_but_only_on_request():
    volcano = group("torch", 1, dialect=Dialect.VOLCANO)
    assert written(given(nodes(1), volcano)) == []
    cluster = given(nodes(1), volcano, volcano_status=True)
    assert phases(cluster) == ["Inqueue"]
    cluster.put(pod("worker", memberships=(Membership(Dialect.VOLCANO, "torch"),))).schedule(
        "worker"
    )
    assert phases(cluster) == ["Running"]
    assert phases(cluster.change("worker", phase=Phase.SUCCEEDED)) == ["Completed"]


def test_run_whose_first_member_was_cleaned_up_early_still_ends_finished():
    cluster = given(nodes(1), gang("job", 2, on=["node-0"] * 2, phase=Phase.RUNNING))
    cluster.change("job-0", phase=Phase.SUCCEEDED).delete("job-0")
    last = written(cluster.change("job-1", phase=Phase.SUCCEEDED))[-1]
    assert (last.phase, last.succeeded) == ("Finished", 2)


def test_app_whose_driver_failed_is_not_finished_by_an_executor():
    driver = pod("driver", "app", node="node-0", phase=Phase.FAILED)
    owner = Owner("Pod", "driver", driver.uid)
    executor = pod("x", "app", node="node-0", phase=Phase.SUCCEEDED, owner=owner)
    assert phases(given(nodes(1), group("app", 1), driver, executor)) == ["Failed"]
