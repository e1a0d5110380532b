"""The history, as `replay --gang` prints it."""

from copy import copy
from itertools import groupby

import pytest
from msgspec.structs import replace

from extender.core.api.events import EvictionFailed, FilterCall, Mode, ModeChanged
from extender.core.api.records import Owner, Phase
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.offline.timeline import story
from extender.offline.timeline.history import Timeline
from tests.core.given import START, Cluster, gang, group, members, nodes, occupants, pod, urgent
from tests.offline.timeline.nights import Extender, blocked, preempted, restarted, rotated
from tests.recording.recorded import replay, report


def told(files, name="train"):
    result = report(*files, "--gang", name)
    assert result["differences"] == []
    return result


def runs(files, name="train"):
    """How long each waited and ran, in whole seconds."""
    found = told(files, name)["runs"]
    return [(e["waited_s"] and round(e["waited_s"]), round(e["ran_s"])) for e in found]


def chapters(files, step, name="train"):
    return [each for each in told(files, name)["story"] if each["step"] == step]


@pytest.mark.parametrize("stops", [True, False], ids=["clean", "killed"])
def test_wait_goes_on_across_a_restart(tmp_path, stops):
    files = restarted(tmp_path, stops)
    assert runs(files) == [(33, 7)]
    [resumed] = chapters(files, "Resumed")
    assert resumed["message"] == "still waiting after a restart or a failover"
    assert len(chapters(files, "Joined")) == 1


def test_wait_that_began_before_the_files_counts_from_creation_and_has_its_reason(tmp_path):
    last = rotated(tmp_path)[-1:]
    assert runs(last) == [(60, 0)]
    [found] = chapters(last, "Found")
    assert "short of nvidia.com/gpu" in found["message"]
    assert found["holders"][0]["name"] == "pod default/occupant-0"


def test_wait_that_began_before_the_extender_counts_from_creation(tmp_path):
    assert runs(restarted(tmp_path)[1:]) == [(33, 7)]


def test_rotation_leaves_no_trace_but_a_missing_part_does(tmp_path):
    parts = rotated(tmp_path)
    assert [each["step"] for each in told(parts)["story"]][2:] == ["Complete", "Waiting"]
    with_hole = [*parts[:-2], parts[-1]]
    [resumed] = chapters(with_hole, "Resumed")
    assert resumed["message"].startswith("still waiting after a gap in the recording; 0 of 1")
    assert runs(parts) == runs(with_hole) == [(60, 0)]


def test_story_is_the_same_wherever_a_part_begins():
    def story_with(engine_of):
        cluster, timeline = Cluster(Settings()), Timeline()
        engine, handle = cluster.engine, cluster.engine.handle

        def observed(event, now):
            reply, effects = handle(event, now)
            timeline.observe(engine_of(engine), now, event, effects, reply)
            return reply, effects

        engine.handle = observed
        cluster.put(nodes(1), occupants(1)).send(ModeChanged(Mode.ACTIVE))
        cluster.wait(10).put(group("train", 2)).put(of_job("one")).put(of_job("two")).wait(10)
        cluster.delete("occupant-0").wait(5).schedule("one-0", "one-1").wait(10).put(urgent(1))
        cluster.send(ModeChanged(Mode.STOPPING))
        cluster.delete("one-0", "one-1")
        return [(run.chapters, run.spans) for run in timeline.runs]

    assert story_with(copy) == story_with(lambda engine: engine)


def test_split_gang_that_waited_before_the_files_has_its_wait_and_reason(tmp_path):
    cluster = nodes(2), occupants(1), gang("train", 2, gpus=8, on=["node-1"])
    [*_, last] = rotated(tmp_path, *cluster)
    assert runs([last]) == [(60, 0)]
    [found] = chapters([last], "Found")
    assert found["message"].startswith("split when the recording starts; ")
    assert found["holders"][0]["name"] == "pod default/occupant-0"


def test_leader_whose_files_begin_after_a_standbys_has_not_failed_over(tmp_path):
    with Extender(standby := tmp_path / "standby", blocked(), at=1, mode=Mode.STANDBY) as other:
        other.until(70)
    resumed, *_ = chapters([standby, rotated(tmp_path)[-1]], "Resumed")
    assert resumed["message"].startswith("still waiting after a gap in the recording; 0 of 1")


def failover(folder, standby_starts):
    """The leader is killed at 20 s. The standby takes over at 35, and `train` starts at 50."""
    first = [*nodes(1), *occupants(1)]
    train = gang("train", 1, gpus=8, created=START + 10)
    with Extender(leader := folder / "leader.jsonl", first, at=2) as one:
        one.until(10).put(train).start("train").until(20)
    standby = folder / "standby.jsonl"
    with Extender(standby, first, at=standby_starts, mode=Mode.STANDBY) as two:
        two.until(10).put(train).until(15).until(35).become(Mode.ACTIVE)
        two.until(50).delete("occupant-0").start("train").until(60)
    return leader, standby


@pytest.mark.parametrize("standby_starts", [1, 3])
def test_story_follows_whichever_replica_leads(tmp_path, standby_starts):
    files = failover(tmp_path, standby_starts)
    assert runs(files) == [(40, 10)]
    steps = " ".join(each["step"] for each in told(files)["story"])
    assert steps == (
        "Created Joined Complete Waiting Resumed Complete Waiting Planned Released Bound"
    )
    assert told(files)["warnings"] == []


def test_plain_replay_of_replicas_holds_one_engine_at_a_time(tmp_path, monkeypatch):
    files, engines, handle = failover(tmp_path, 1), [], Engine.handle
    monkeypatch.setattr(Engine, "handle", lambda *call: engines.append(call[0]) or handle(*call))
    assert report(*files)["differences"] == []
    assert len(list(groupby(engines))) == 2


def test_period_begins_with_the_earliest_event_of_any_replica(tmp_path):
    with Extender(standby := tmp_path / "standby", blocked(), at=1, mode=Mode.STANDBY):
        pass
    assert report(standby, rotated(tmp_path)[-1])["from"] == report(standby)["from"]


def test_joined_files_that_go_back_in_time_say_what_the_story_leaves_out(tmp_path):
    leader, standby = failover(tmp_path, 1)
    (joined := tmp_path / "joined").write_bytes(standby.read_bytes() + leader.read_bytes())
    assert runs([joined]) == [(40, 10)]
    [warning] = told([joined])["warnings"]
    assert "overlaps another extender's recording" in warning


def test_plan_that_a_crash_took_along_is_a_wait_again(tmp_path):
    cluster = [*nodes(1), *gang("train", 1, gpus=8)]
    with Extender(first := tmp_path / "first.jsonl", cluster) as one:
        one.until(5).recorder.record_crash(one.now, FilterCall(pod("poison"), []), KeyError())
    with Extender(second := tmp_path / "second.jsonl", cluster, at=20) as two:
        two.until(25).start("train").until(30)
    [run] = report(first, second, "--gang", "train")["runs"]
    assert (round(run["waited_s"]), round(run["ran_s"])) == (25, 5)


def after_a_break(folder, *records):
    with Extender(first := folder / "first.jsonl", blocked()) as one:
        one.until(20)
    with Extender(second := folder / "second.jsonl", nodes(1), *records, at=100) as two:
        two.until(110)
    return first, second


def test_gang_that_was_bound_out_of_sight_waited_until_its_binding(tmp_path):
    files = after_a_break(tmp_path, gang("train", 1, gpus=8, on=["node-0"], waited=45))
    assert runs(files) == [(45, 65)]
    assert chapters(files, "Bound")[0]["pods"] == ["train-0 on node-0"]


def test_gang_that_went_out_of_sight_waited_until_it_was_last_seen(tmp_path):
    files = after_a_break(tmp_path)
    assert runs(files) == [(20, 0)]
    assert len(chapters(files, "Left")) == len(chapters(files, "Deleted")) == 1


def test_gang_that_was_made_anew_out_of_sight_is_another_run(tmp_path):
    again = members("train", 1, gpus=8, uid="again", created=START + 90)
    files = after_a_break(tmp_path, occupants(1), group("train", 1), again)
    assert runs(files) == [(20, 0), (20, 0)]


def test_extender_that_stops_before_its_lists_ends_no_wait(tmp_path):
    files = restarted(tmp_path)
    with Extender(brief := tmp_path / "brief.jsonl", at=25, mode=Mode.STOPPING):
        pass
    assert runs([*files, brief]) == [(33, 7)]


def test_wait_of_a_gang_that_was_found_running_is_unknown(tmp_path):
    with Extender(path := tmp_path / "run.jsonl", nodes(1), gang("train", 1, on=["node-0"])) as one:
        one.until(30)
    assert runs([path]) == [(None, 30)]


def test_gang_that_is_evicted_and_comes_again_has_two_runs(tmp_path):
    files = preempted(tmp_path)
    assert runs(files) == [(10, 20), (40, 30)]
    assert [each["evictions"] for each in told(files)["runs"]] == [1, 0]
    holders = {e["run"]: e["holders"][0]["name"] for e in chapters(files, "Waiting")}
    assert holders == {1: "pod default/occupant-0", 2: "gang default/urgent"}


def test_eviction_that_the_api_server_refuses_ends_no_run(tmp_path):
    with Extender(path := tmp_path / "run.jsonl", nodes(1), gang("train", 1, gpus=8)) as night:
        night.start("train").until(10).put(urgent(1))
        night.send(EvictionFailed("default/urgent", ("uid-train-0",), "a budget forbids it"))
        night.delete("urgent-0").until(30)
    assert runs([path]) == [(0, 30)]
    assert told([path])["runs"][0]["evictions"] == 0
    assert chapters([path], "Spared")[0]["pods"] == ["train-0"]


def of_job(job, **details):
    owner = Owner("Job", job, job)
    return [pod(f"{job}-{index}", "train", gpus=4, owner=owner, **details) for index in range(2)]


def test_run_that_waits_while_an_earlier_one_runs_is_kept_apart(tmp_path):
    with Extender(path := tmp_path / "run.jsonl", nodes(1), group("train", 2)) as night:
        night.put(of_job("one")).start("one", 2).until(10).put(of_job("two")).until(40)
        night.put([replace(night.pod(f"one-{n}"), phase=Phase.SUCCEEDED) for n in range(2)])
        night.start("two", 2).until(60)
    assert runs([path]) == [(0, 40), (30, 20)]
    assert [each["run"] for each in chapters([path], "Released")] == [1, 2]


def test_runs_that_wait_together_are_kept_apart_though_their_pods_come_one_by_one(tmp_path):
    cluster = nodes(1), occupants(1), group("train", 2)
    with Extender(path := tmp_path / "run.jsonl", *cluster) as night:
        first, second = of_job("two", created=START + 10)
        night.put(of_job("one")).until(10).put(first).until(12).put(second)
        night.until(20).delete("occupant-0").start("one", 2).until(50)
        night.put([replace(night.pod(f"one-{n}"), phase=Phase.SUCCEEDED) for n in range(2)])
        night.start("two", 2).until(60)
    assert runs([path]) == [(20, 30), (40, 10)]
    joined = [(each["run"], each["pods"]) for each in chapters([path], "Joined")]
    assert joined == [(1, ["one-0", "one-1"]), (2, ["two-0", "two-1"])]


def test_launcher_and_workers_with_a_job_each_are_one_run(tmp_path):
    with Extender(path := tmp_path / "run.jsonl", nodes(2), group("train", 3)) as night:
        for member in (of_job("launcher")[0], *of_job("worker")):
            night.put(member)
        night.until(10).start("launcher").start("worker", 2).until(30)
    assert runs([path]) == [(10, 20)]


def test_member_that_is_replaced_begins_no_run(tmp_path):
    with Extender(path := tmp_path / "run.jsonl", nodes(2), gang("train", 2, gpus=8)) as night:
        night.start("train", 2).until(10).delete("train-1")
        night.put(pod("train-2", "train", gpus=8)).until(15).schedule("train-2").until(30)
    assert runs([path]) == [(5, 25)]


def test_gang_that_is_deleted_with_a_plan_waits_no_longer(tmp_path):
    with Extender(path := tmp_path / "run.jsonl", nodes(1), gang("train", 1)) as night:
        gone = night.until(5).pod("train-0")
        night.delete(gone).filter(gone)
        night.until(50)
    assert runs([path]) == [(5, 0)]


def test_holders_beyond_the_first_ten_are_counted(tmp_path):
    cluster = nodes(12), occupants(12), gang("train", 12, gpus=8)
    with Extender(path := tmp_path / "run.jsonl", *cluster):
        pass
    [waiting] = chapters([path], "Waiting")
    assert waiting["more_holders"] == 12 - len(waiting["holders"]) > 0
    assert f"and {waiting['more_holders']} more" in replay(path, "--gang", "train").stdout


def test_page_abridges_a_long_story_and_says_so(tmp_path):
    with Extender(path := tmp_path / "run.jsonl", nodes(1), group("train", 99)) as night:
        for member in members("train", 60):
            night.put(member).filter(member)
    replay(path, "--html", page := tmp_path / "page.html")
    left_out = len(told([path])["story"]) - story.FIRST_CHAPTERS - story.LAST_CHAPTERS
    assert f"{left_out} steps are left out here" in page.read_text()
