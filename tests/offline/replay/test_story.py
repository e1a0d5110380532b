from extender.core.api.effects import Deallocate, Report, Step
from extender.core.api.events import Observed, Tick
from extender.core.api.records import Readable, Ref, Volume
from extender.offline.timeline.history import Timeline
from tests.core.given import START, gang, given, group, nodes, occupants, pod
from tests.recording.recorded import Recorded, contention, replay, report


def story(path, name):
    result = report(path, "--gang", name)
    assert result["differences"] == []
    return result["story"]


def test_story_runs_from_creation_to_binding_and_says_who_held_the_room(tmp_path):
    path = contention(tmp_path / "run.jsonl")
    chapters = {each["step"]: each for each in story(path, "default/b")}
    assert " ".join(chapters) == "Created Joined Complete Waiting Planned Released Bound"
    assert chapters["Waiting"]["refusals"] == 2
    assert sorted(chapters["Bound"]["pods"]) == ["b-0 on node-0", "b-1 on node-1"]
    text = replay(path, "--gang", "b").stdout
    assert "short of nvidia.com/gpu" in text
    assert "gang default/a held 16 nvidia.com/gpu (running)" in text


def test_like_refusals_are_one_chapter_until_the_room_changes_hands(tmp_path):
    path = tmp_path / "run.jsonl"
    with Recorded(path, nodes(1), occupants(1), gang("a", 1, gpus=8)) as cluster:
        for _ in range(5):
            cluster.wait(20).filter("a-0")
        cluster.put(pod("usurper", gpus=8, node="node-0")).delete("occupant-0")
        cluster.wait(20).filter("a-0")
    refused = [each for each in story(path, "a") if each["refusals"]]
    assert [(each["refusals"], each["holders"][0]["name"]) for each in refused] == [
        (5, "pod default/occupant-0"),
        (1, "pod default/usurper"),
    ]


def test_part_that_begins_mid_story_says_how_the_gang_stood(tmp_path):
    path = tmp_path / "run.jsonl"
    with Recorded(path, nodes(1), occupants(1), gang("a", 1, gpus=8), part_bytes=1) as cluster:
        cluster.flush()
        cluster.wait(20).send(Tick())
        cluster.send(Tick())
    created, _, found = story(max(tmp_path.iterdir()), "a")
    assert created["time"] == "1970-01-12T13:46:40.000Z"
    assert found["message"].startswith("waiting when the recording starts; 0 of 1 members fit")
    assert found["holders"][0]["name"] == "pod default/occupant-0"


def test_unknown_gang_is_exit_2_with_the_names_that_are_close(tmp_path):
    with Recorded(path := tmp_path / "run.jsonl", nodes(1), gang("train", 1)):
        pass
    done = replay(path, "--gang", "default/trian")
    assert done.exit_code == 2
    assert "no gang default/trian in the recording; it has default/train" in done.stderr


def told_after_its_creation(event, effects):
    timeline = Timeline("ml/train")
    timeline.observe(given(group("train", 1, "ml")).engine, START + 1, event, effects)
    [run] = timeline.runs.of("ml/train")
    return [(each.step, each.pods) for each in run.chapters[1:]]


def test_claims_that_are_given_back_together_are_one_chapter():
    given_back = [("ml/train", "a"), ("ml/other", "b"), ("ml/train", "c")]
    effects = [Deallocate(key, Ref("ml", name, name), 1) for key, name in given_back]
    event = Observed(put=[Readable("Volume")], gone=[Volume("disk")])
    assert told_after_its_creation(event, effects) == [("Deallocated", ["a", "c"])]


def test_warning_about_a_pod_is_no_part_of_the_story_of_a_gang_of_its_name():
    assert told_after_its_creation(Tick(), [Report("ml/train", Step.NOT_A_GANG, "alone")]) == []


def test_story_of_a_directly_bound_gang_says_so_and_where_each_member_went(tmp_path):
    path = tmp_path / "run.jsonl"
    with Recorded(path, nodes(2), occupants(1), direct_bind=True) as cluster:
        cluster.put(gang("a", 2, gpus=8)).wait(5).delete("occupant-0").wait(5)
    chapters = {each["step"]: each for each in story(path, "a")}
    assert " ".join(chapters) == "Created Joined Complete Waiting Planned Released Bound"
    assert chapters["Released"]["message"] == "binding 2 members directly"
    assert sorted(chapters["Bound"]["pods"]) == ["a-0 on node-0", "a-1 on node-1"]


def test_story_of_a_gang_that_is_bound_directly_on_taking_over_begins_with_its_creation(tmp_path):
    with Recorded(path := tmp_path / "run.jsonl", nodes(1), gang("a", 2), direct_bind=True) as run:
        run.wait(1)
    steps = " ".join(each["step"] for each in story(path, "a"))
    assert steps == "Created Joined Complete Planned Released Bound"
