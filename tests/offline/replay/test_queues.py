from extender.core.api.effects import Evict, Report, Step
from extender.core.api.records import Ref
from extender.subjects import subject_of
from tests.core.given import given, nodes, pod
from tests.recording.recorded import Recorded, replay, report, rewrite
from tests.server.teams import queue, work


def over_the_limit(path):
    with Recorded(path, nodes(2), queue("red", 0, 8), work("red", "train", 2)) as cluster:
        cluster.wait(5).put(queue("red", 0, 16)).wait(5)
    return path


def test_story_tells_of_the_queue_its_changes_and_the_autoscaler(tmp_path):
    result = report(over_the_limit(tmp_path / "run.jsonl"), "--gang", "red/train")
    assert result["differences"] == []
    assert [each["message"] for each in result["story"] if each["step"] == "Queue"] == [
        f"in queue red; guarantee 0 nvidia.com/gpu; limit {n} nvidia.com/gpu" for n in (8, 16)
    ]
    assert "NoScaleUp" in [each["step"] for each in result["story"]]


def test_status_of_a_queue_and_the_mark_are_decisions(tmp_path):
    def falsify(line):
        for effect in line.get("effects", ()):
            if effect["type"] == "DelayScaleUp":
                effect["is_delayed"] = not effect["is_delayed"]
            elif effect["type"] == "WriteQueueStatus":
                effect["status"]["waiting"] = 7

    rewrite(path := over_the_limit(tmp_path / "run.jsonl"), falsify)
    found = {(each["decision"], each["pod"]) for each in report(path)["differences"]}
    assert found >= {("queue-status", "red"), ("scale-up", "red/train-0")}


def test_changed_sources_of_queues_are_named(tmp_path):
    text = replay(over_the_limit(tmp_path / "run.jsonl"), "--queues-from", "volcano").stdout
    assert "--queues-from volcano in place of none" in text


def test_pod_that_reclaims_has_no_story_as_a_gang(tmp_path):
    path, queues = tmp_path / "run.jsonl", [queue("red", 0), queue("blue", 8)]
    with Recorded(path, nodes(1), queues, work("red", "train", 1, on=["node-0"])) as cluster:
        cluster.put(pod("notebook", namespace="blue", gpus=1, refusal="full")).wait(1)
        [order] = cluster.take(Evict)
        assert subject_of(order, cluster.engine.view) == "pod"
    assert replay(path, "--gang", "blue/notebook").exit_code == 2
    assert "queue blue reclaims" in replay(path, "--gang", "red/train").stdout


def test_gang_with_the_name_of_its_own_member_is_a_gang():
    view = given(nodes(1), leader := pod("serve", "serve")).engine.view
    assert subject_of(Report("default/serve", Step.PREEMPTING, "", Ref.to(leader)), view) == "gang"
