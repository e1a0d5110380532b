"""`simulate --recording`."""

import dataclasses
import json
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from msgspec.structs import replace

from extender.cli import main
from extender.core.api.records import Owner, Phase, Rare, RunTime, Taint
from extender.core.api.settings import Settings
from extender.offline.simulate import driver
from extender.offline.simulate.extended import WithExtender
from extender.recording.recorder import Recorder
from testbed.objects import gang_queue
from tests.core.constrained import HOST, READABLE, apart_from, app, bound_disk, near, spread, using
from tests.core.given import RACK, gang, members, node, nodes, occupants, pod, urgent
from tests.core.teams import of, queue
from tests.offline.simulate.recordings import scheduling_time
from tests.offline.simulate.traces import crowded
from tests.recording.recorded import Recorded, RecordedEngine

TESTS = Path(__file__).parents[2]
RELEASED = [sorted(each.glob("*.gz")) for each in sorted(TESTS.glob("offline/recordings/*"))]


class Night(Recorded):
    def start(self, *names):
        """kube-scheduler tries the pods, and the watch shows those that were bound."""
        self.schedule(*names)
        return self.put([self.pod(name) for name in names if self.pod(name).node])

    def submit(self, records):
        return self.put(records).start(*(each.name for each in records if hasattr(each, "shape")))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


def invoke(*arguments):
    return CliRunner().invoke(main, ["simulate", *map(str, arguments)], catch_exceptions=False)


def simulate(*arguments):
    return json.loads(invoke("--json", "--recording", *arguments).stdout)


def waits(*arguments, side="simulated"):
    found = {e["job"]: e[f"{side}_wait_s"] for e in simulate(*arguments)["recording"]["by_job"]}
    return {k.removeprefix("default/"): None if v is None else round(v) for k, v in found.items()}


def one_after_the_other(path, **settings):
    with Night(path, nodes(2), **settings) as night:
        night.submit(gang("a", 2, gpus=8)).wait(10).submit(gang("b", 2, gpus=8)).wait(60)
        night.delete("a-0", "a-1").start("b-0", "b-1").wait(30).delete("b-0", "b-1")
    return path


@pytest.mark.parametrize("files", RELEASED, ids=lambda files: files[0].parent.name)
def test_real_recording_gives_each_wait_to_within_what_scheduling_took(files):
    in_order = sorted(files, key=lambda each: len(each.name))
    jobs = [e for e in simulate(*files)["recording"]["by_job"] if e["recorded_wait_s"] is not None]
    assert sum(each["is_gang"] for each in jobs) >= 3
    differences = sorted(abs(e["recorded_wait_s"] - e["simulated_wait_s"]) for e in jobs)
    assert differences[-1] <= scheduling_time(in_order) + 0.3
    assert differences[-2] < 0.5  # One gang's binds were parked behind a slow volume.


def test_unchanged_it_gives_the_recorded_waits(path):
    one_after_the_other(path)
    assert waits(path) == waits(path, side="recorded") == {"a": 0, "b": 60}
    assert simulate(path)["gpu_hours"] == pytest.approx(16 * 100 / 3600, abs=0.01)


def test_added_nodes_shorten_the_wait(path):
    one_after_the_other(path)
    assert waits(path, "--add-nodes", "node-0=1") == {"a": 0, "b": 60}
    assert waits(path, "--add-nodes", "node-0=1", "--add-nodes", "node-1=1") == {"a": 0, "b": 0}


def test_added_node_has_its_own_name_and_the_agents_of_its_original(path):
    agent = pod("agent", gpus=1, node="a", owner=Owner("DaemonSet", "agent", "set"))
    with Night(path, node("a"), agent) as night:
        night.put(apart_from("x", app("x", gang("apart", 2))), gang("whole", 1, gpus=8)).wait(9)
        night.put(node("a"))
    assert waits(path, "--add-nodes", "a=1") == {"apart": 0, "whole": None}


def test_recorded_settings_apply_unless_a_flag_is_given(path):
    one_after_the_other(path, reserve_after=5.0, preemption=False)
    settings = simulate(path, "--reserve-after", "off")["settings"]
    assert (settings["reserve_after"], settings["preemption"]) == (None, False)


def test_queues_of_a_file_replace_the_recorded_ones(path, tmp_path):
    with Night(path, nodes(2), queue("red", limit=8)) as night:
        night.submit(of("red", gang("a", 1, gpus=8))).submit(of("red", gang("b", 1, gpus=8)))
        night.wait(50).delete("a-0").start("b-0")
    assert waits(path) == {"a": 0, "b": 50}
    assert [each["queue"] for each in simulate(path)["by_queue"]] == ["red"]
    file = tmp_path / "queues.yaml"
    file.write_text(yaml.safe_dump(gang_queue("red", at_most=16, namespaces=["default"])))
    assert waits(path, "-f", file) == {"a": 0, "b": 0}


def test_pods_that_were_running_keep_their_room_and_are_no_jobs(path):
    with Night(path, nodes(1), occupants(1)) as night:
        night.submit([pod("solo", gpus=8)]).wait(40).delete("occupant-0").start("solo")
    assert waits(path) == {"solo": 40}
    assert simulate(path)["recording"]["already_running"] == 1


def test_nodes_come_and_go_as_they_did(path):
    with Night(path, nodes(2)) as night:
        night.delete(node("node-1")).submit(gang("a", 2, gpus=8)).wait(25)
        night.put(node("late")).start("a-0", "a-1")
    assert waits(path) == {"a": 25}


@pytest.mark.parametrize(
    "kept_to_the_busy_node",
    [
        lambda: [pod("solo", gpus=8, selector={RACK: "a"})],
        lambda: [near("db", pod("solo", gpus=8))],
        lambda: [apart_from("web", pod("solo", gpus=8), RACK)],
        lambda: [*READABLE, *bound_disk("solo", "a", RACK), using("volume", pod("solo", gpus=8))],
    ],
    ids=["selector", "affinity", "anti-affinity", "volume"],
)
def test_ordinary_pod_keeps_its_constraints(path, kept_to_the_busy_node):
    tainted = node("c", rack="a", taints=(Taint("off", "NoSchedule"),))
    neighbours = app("db", pod("db", node="a")), app("web", pod("web", node="b"))
    busy = pod("busy", gpus=8, node="a")
    with Night(path, node("a", rack="a"), node("b", rack="b"), tainted, *neighbours, busy) as night:
        night.put(kept_to_the_busy_node()).wait(30).delete("busy").start("solo").wait(5).put(
            tainted
        )
    assert waits(path) == {"solo": 30}


@pytest.mark.parametrize("tie", [near, spread, lambda name, pods: apart_from(name, pods, HOST)])
def test_members_that_bear_on_each_other_pass_the_barrier(path, tie):
    machines = [node(f"n{i}", rack=f"r{i % 2}") for i in range(4)]
    with Night(path, machines) as night:
        night.put(tie("x", app("x", gang("tied", 4, gpus=4)))).wait(9).put(machines)
    assert waits(path) == {"tied": 0}


def test_evicted_gang_and_its_replacement_are_one_job(path):
    with Night(path, nodes(2)) as night:
        night.submit(gang("low", 2, gpus=8)).wait(20).submit(urgent(2)).wait(0.1)
        assert night.evicted() == ["low-0", "low-1"]
        night.delete("low-0", "low-1").start("urgent-0", "urgent-1")
        night.put([replace(each, uid=f"{each.uid}-again") for each in members("low", 2, gpus=8)])
        night.wait(29.6).delete("urgent-0", "urgent-1").start("low-0", "low-1")
        night.wait(100).delete("low-0", "low-1")
    assert waits(path) == waits(path, side="recorded") == {"low": 30, "urgent": 0}
    assert simulate(path)["evictions"] == 1
    assert waits(path, "--preemption", "off") == {"low": 0, "urgent": 80}


def test_what_followed_from_a_start_moves_with_it(path):
    with Night(path, nodes(1), occupants(1)) as night:
        night.submit(gang("spark", 1, gpus=4)).wait(100).delete("occupant-0").start("spark-0")
        night.wait(10).submit([pod("executor", "spark", gpus=4)]).wait(10)
        night.change("executor", phase=Phase.SUCCEEDED).change("spark-0", phase=Phase.SUCCEEDED)
    assert waits(path) == {"spark": 100}
    sooner = simulate(path, "--add-nodes", "node-0=1")
    assert (sooner["max_wait_s"], sooner["gpu_hours"]) == (0, pytest.approx(120 / 3600, abs=0.002))


def test_gang_that_now_runs_later_keeps_its_pod_group_and_delays_its_next_run(path, tmp_path):
    again = [replace(each, uid=f"{each.uid}-again") for each in gang("b", 1, gpus=8)]
    with Night(path, nodes(2)) as night:
        night.submit(gang("a", 1, gpus=8)).submit(first := gang("b", 1, gpus=8)).wait(10)
        night.delete(first).wait(10).submit(again).wait(10).delete(again).wait(69.5).delete("a-0")
    file = tmp_path / "queues.yaml"
    file.write_text(yaml.safe_dump(gang_queue("default", at_most=8)))
    assert waits(path, "-f", file) == {"a": 0, "b": 100, "b#2": 0}


def test_gate_is_lifted_when_it_was(path):
    with Night(path, nodes(1)) as night:
        night.put(pod("solo", gated=True)).wait(15).change("solo", gated=False).start("solo")
    assert waits(path) == {"solo": 15}


def test_pod_that_was_kept_out_of_held_room_takes_another_node_that_comes_free(path):
    hour, big = Rare(run_time=RunTime(3600)), {"size": "big"}
    tenants = [pod("long", gpus=8, node="node-0", rare=hour), pod("short", gpus=8, node="other")]
    with Night(path, nodes(2, labels=big), node("other"), tenants, reserve_after=5) as night:
        night.submit(gang("wide", 2, gpus=8, selector=big)).wait(10)
        night.submit([pod("solo", gpus=8, created=int(night.now))]).wait(20)
        night.delete("short").start("solo").wait(60)
    assert waits(path, side="recorded")["solo"] == waits(path)["solo"] == 20


def test_it_says_what_it_made_of_work_that_had_not_ended_or_started(path):
    hour = Rare(run_time=RunTime(3600))
    with Night(path, nodes(1)) as night:
        night.submit(gang("runs", 1, gpus=8, rare=hour)).submit(gang("waits", 1, gpus=8))
        night.submit(gang("gives-up", 1, gpus=8)).wait(20).delete("gives-up-0")
    assert waits(path) == {"runs": 0, "waits": 3600, "gives-up": None}
    told = invoke("--recording", path).stdout
    assert "Not ended in the recording, or evicted: 1 job." in told
    assert "Never started in the recording: 2 jobs." in told
    assert "60 min (after the end)" in told
    assert simulate(path)["estimates"]["on_time"] == 1


def test_report_leads_with_jobs_that_started_in_both_and_marks_what_rests_on_assumed_ends(path):
    with Night(path, nodes(1)) as night:
        night.submit(gang("runs", 1, gpus=8, rare=Rare(run_time=RunTime(3600))))
        night.submit(gang("waits", 1, gpus=8)).wait(20)
    told = invoke("--recording", path).stdout
    lead, rest = told.split("The waits, GPU hours and estimates below rest on assumed ends")
    assert lead.splitlines()[3].startswith("Started in both")
    assert "30 min" not in lead
    assert "Mean wait 30 min" in " ".join(rest.split())
    more_room = invoke("--recording", path, "--add-nodes", "node-0=1").stdout
    assert "The GPU hours below rest on assumed ends" in more_room


def test_report_of_work_that_all_ended_assumes_nothing(path):
    with Night(path, nodes(1)) as night:
        night.submit(gang("a", 1, gpus=8)).wait(20).delete("a-0").wait(5)
    assert "assumed" not in invoke("--recording", path).stdout


def test_parts_may_come_in_any_order_and_twice(path):
    with Night(path, nodes(2), part_bytes=1) as night:
        night.submit(gang("a", 2, gpus=8)).submit(gang("b", 2, gpus=8)).flush()
        night.wait(60).delete("a-0", "a-1").flush()
        night.start("b-0", "b-1").flush()
    parts = sorted(path.parent.iterdir(), reverse=True)
    assert len(parts) > 1
    assert waits(*parts, path) == {"a": 0, "b": 60}


def test_runs_are_joined_across_a_restart(path):
    second = path.with_name("second.jsonl")
    with Night(path, nodes(2)) as night:
        night.submit(gang("a", 2, gpus=8)).submit(gang("b", 2, gpus=8))
    with Night(second, nodes(2), gang("b", 2, gpus=8)) as night:
        night.start("b-0", "b-1")
    entries = [json.loads(line) for line in second.read_text().splitlines()]
    for entry in (each for each in entries if "at" in each):
        entry["at"] += 45
    second.write_text("".join(json.dumps(each) + "\n" for each in entries))
    assert waits(second, path) == {"a": 0, "b": 45}
    assert "nothing is recorded for 4" in simulate(path, second)["notes"][0]


def test_page_shows_the_simulated_run(path, tmp_path):
    invoke("--recording", one_after_the_other(path), "--html", tmp_path / "page.html")
    assert "default/b" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--add-nodes", "nod-0=1"], "node 'nod-0' is not in the recording; did you mean node-0?"),
        (["--add-nodes", "node-0"], "is not a node's name and a count"),
        (["--add-nodes", "node-0=-1"], "is not a node's name and a count"),
        (["--add-nodes", "node-0=10001"], "more than the limit of 10,000 nodes"),
        (["--baseline"], "are for a trace"),
        (["absent.jsonl"], "absent.jsonl: No such file"),
    ],
)
def test_unusable_input_is_named(path, flags, cause):
    result = invoke("--recording", one_after_the_other(path), *flags)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_recording_without_nodes_is_unusable(path):
    with Night(path, pod("solo")):
        pass
    assert "the recording holds no node" in invoke("--recording", path).stderr


@pytest.mark.parametrize("seed", range(3))
def test_recording_of_a_crowded_night_gives_its_waits_again(path, seed, monkeypatch):
    class Recording(RecordedEngine):
        def __init__(self, settings):
            super().__init__(settings)
            self.handled, self.recorder = [], Recorder(path, self, part_bytes=1 << 30, parts=1)

    plain = crowded(seed, priorities=(0, 0, 0, 1))
    jobs = [dataclasses.replace(e, time_limit=int(2 * e.duration)) for e in plain.jobs]
    with monkeypatch.context() as patch:
        patch.setattr(driver, "Engine", Recording)
        run = WithExtender(dataclasses.replace(plain, jobs=jobs), Settings())
    run.play()
    run.driver.engine.recorder.close()
    expected = {f"trace/{name}": life.wait for name, life in run.lives.items()}
    assert max(expected.values()) > 1000
    assert waits(path, side="recorded") == pytest.approx(expected, abs=1)
    assert waits(path) == pytest.approx(expected, abs=1)
