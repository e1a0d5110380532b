from extender.core.api.effects import Deallocate, Report, Step
from extender.core.api.events import Observed, Tick
from extender.core.api.records import Readable, Ref, Volume
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.offline.replay.story import Story
from tests.core.given import gang, nodes, occupants, pod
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


def test_claims_that_are_given_back_together_are_one_chapter():
    told, engine = Story("ml/train"), Engine(Settings())
    given_back = [("ml/train", "a"), ("ml/other", "b"), ("ml/train", "c")]
    effects = [Deallocate(key, Ref("ml", name, name), 1) for key, name in given_back]
    told.observe(engine, 1.0, Observed(put=[Readable("Volume")], gone=[Volume("disk")]), effects)
    assert [(each.step, each.pods) for each in told.chapters] == [("Deallocated", ["a", "c"])]


def test_warning_about_a_pod_is_no_part_of_the_story_of_a_gang_of_its_name():
    told = Story("ml/train")
    told.observe(Engine(Settings()), 1.0, Tick(), [Report("ml/train", Step.NOT_A_GANG, "alone")])
    assert told.chapters == []
