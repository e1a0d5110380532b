import gzip
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from extender.recording import memory, writer
from extender.recording.encoder import EntryEncoder
from extender.recording.schema.lines import Line
from tests.core.given import gang, nodes, occupants, pod
from tests.recording.recorded import Recorded, contention, read, replay, report, rewrite

RECORDINGS = Path(__file__).parents[1] / "recordings"
FIXTURES = sorted(RECORDINGS.iterdir())
LATEST_RUN = max(folder for folder in FIXTURES if "-" not in folder.name)
"""Made by record_real_run. A folder with a suffix holds some other run of its version."""
FORMAT_1 = {
    "0.1.0": {"run.jsonl.gz": 147, "run.jsonl.000002.gz": 200},
    "0.1.0-parked-binds": {"run.jsonl.gz": 511, "run.jsonl.000002.gz": 278},
}
"""The events in each part."""
COMMAND = (sys.executable, "-m", "extender", "replay")


@pytest.fixture
def recording(tmp_path):
    return contention(tmp_path / "run.jsonl")


@pytest.fixture
def parts(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "FLUSH_SECONDS", 0.002)
    with Recorded(tmp_path / "run.jsonl", nodes(2), part_bytes=8000) as cluster:
        for index in range(8):
            cluster.run_gang(f"job{index}")
            cluster.flush()
    return sorted(tmp_path.iterdir())


def test_unchanged_engine_decides_the_same(recording):
    done = replay(recording)
    assert (done.exit_code, done.stderr) == (0, "")
    assert "10 scheduler calls" in done.stdout and "no differences" in done.stdout
    assert report(recording).items() >= {"calls": 10, "differences": [], "note": None}.items()


def test_changed_setting_is_reported_with_time_pod_both_answers_and_reason(recording):
    result = report(recording, "--scheduler-name", "other")
    refused = next(each for each in result["differences"] if each["decision"] == "filter")
    assert refused["time"] == "1970-01-12T13:46:40.100Z"
    assert refused["pod"] == "default/a-0"
    assert refused["recorded"].startswith("passed node-")
    assert "--scheduler-name" in refused["replayed"]
    assert "OtherScheduler" in refused["reason"]
    assert '"FilterCall"' in recording.read_text().splitlines()[refused["line"] - 1]
    done = replay(recording, "--scheduler-name", "other")
    assert done.exit_code == 1
    assert "--scheduler-name other in place of default-scheduler" in done.stdout
    assert "no longer follows" in done.stdout and "no longer follows" in result["note"]


def test_recorded_settings_apply_unless_overridden(tmp_path):
    recording = contention(tmp_path / "run.jsonl", status=False)
    assert replay(recording, "--lookup", "selector").exit_code == 0
    assert {each["decision"] for each in report(recording, "--status")["differences"]} == {"status"}


def test_way_of_binding_changes_by_its_flag_and_not_by_the_environment(recording, monkeypatch):
    monkeypatch.setenv("GANG_EXTENDER_DIRECT_BIND", "1")
    assert replay(recording).exit_code == 0
    assert replay(recording, "--direct-bind").exit_code == 1
    monkeypatch.setenv("GANG_EXTENDER_SCHEDULER_NAME", "other")
    assert replay(recording).exit_code == 1


def test_rewording_and_the_order_of_nodes_and_effects_make_no_difference(tmp_path):
    with Recorded(path := tmp_path / "run.jsonl", nodes(3), pod("solo")) as cluster:
        cluster.put(gang("big", 4, gpus=8), gang("a", 2)).schedule("solo", "big-0", "a-0", "a-1")
        assert cluster.bind("big-0", "node-0")

    def reword(line):
        reply, effects = line.get("reply", {}), line.get("effects", [])
        reply.get("nodes", []).reverse()
        effects.reverse()
        for each in (reply, *effects):
            each.update(dict.fromkeys(each.keys() & {"refusal", "error"}, "in other words"))

    rewrite(path, reword)
    assert path.read_text().count("in other words") == 2
    assert report(path)["differences"] == []


@pytest.mark.parametrize(
    ("kind", "change", "decision", "pod_name"),
    [
        ("Filtered", {"cause": "Other"}, "filter", "a-0"),
        ("Filtered", {"nodes": ["elsewhere"]}, "filter", "a-0"),
        ("Bind", {"node": "elsewhere"}, "bind", "a-0"),
        ("Answer", {"error": "no"}, "answer", "a-0"),
        ("Wake", {"nominate": "elsewhere"}, "wake", "b-0"),
        ("WriteStatus", {"status": {"phase": "Other"}}, "status", "a"),
    ],
)
def test_each_kind_of_decision_is_compared(recording, kind, change, decision, pod_name):
    def alter(line):
        for each in (line.get("reply", {}), *line.get("effects", ())):
            each.update(change if each.get("type") == kind else {})

    rewrite(recording, alter)
    differences = report(recording)["differences"]
    assert {each["decision"] for each in differences} == {decision}
    assert f"default/{pod_name}" in {each["pod"] for each in differences}


def test_deallocations_are_compared(recording):
    claim = {"namespace": "default", "name": "gpus", "uid": "uid"}
    effect = {"type": "Deallocate", "gang": "default/a", "claim": claim, "version": 7}
    rewrite(recording, lambda line: line.get("effects", []).append(effect))
    first, *_ = report(recording)["differences"]
    assert (first["decision"], first["pod"]) == ("deallocate", "default/gpus")
    assert (first["recorded"], first["replayed"]) == ("given back by default/a", "nothing")


def test_another_scheduler_configuration_is_pointed_out(recording, tmp_path):
    managed = "[{managedResources: [{name: a.io/x, ignoredByScheduler: true}]}]"
    config = tmp_path / "config.yaml"
    config.write_text(f"kind: KubeSchedulerConfiguration\nextenders: {managed}")
    flag = "--scheduler-config", str(config)
    assert "Replayed with another --scheduler-config" in replay(recording, *flag).stdout
    [profile] = report(recording, *flag)["changed_settings"]["profiles"]["replayed"]
    assert profile["ignored_resources"] == ["a.io/x"]


def test_evictions_are_compared(tmp_path):
    with Recorded(path := tmp_path / "run.jsonl", nodes(1), occupants(1)) as cluster:
        cluster.put(gang("urgent", 1, gpus=8, priority=10))
    differences = report(path, "--preemption", "off")["differences"]
    [eviction] = (each for each in differences if each["decision"] == "evict")
    assert (eviction["pod"], eviction["replayed"]) == ("default/occupant-0", "nothing")
    assert eviction["reason"] == "only in the recording: gang default/urgent: evicting 1 pod"


def test_scores_and_preempt_replies_are_compared(tmp_path):
    with Recorded(path := tmp_path / "run.jsonl", nodes(2), occupants(1, gpus=4)) as cluster:
        cluster.put(pod("solo", gpus=1), gang("few", 1, minimum=2)).scores("solo")
        assert cluster.preempt("few-0", node_0=["occupant-0"]) == {}

    def allow(line):
        if line.get("reply", {}).get("type") == "Steered":
            line["reply"]["candidates"] = line["event"]["candidates"]

    rewrite(path, allow)
    differences = report(path, "--placement", "spread")["differences"]
    assert [each["decision"] for each in differences] == ["prioritize", "preempt"]


def test_text_shows_the_first_differences_and_counts_the_rest(parts):
    total = len(report(*parts, "--scheduler-name", "other")["differences"])
    text = replay(*parts, "--scheduler-name", "other").stdout
    assert text.count("recorded:") == 20
    assert f"{total - 20} more are left out" in text


def test_files_may_come_in_any_order_and_from_several_runs(parts, tmp_path):
    later = contention(tmp_path / "another.jsonl")
    whole = report(later, *reversed(parts))
    assert whole == report(*parts, later)
    assert (whole["calls"], whole["differences"], whole["warnings"]) == (8 * 4 + 10, [], [])


def test_missing_and_repeated_parts_are_pointed_out(parts):
    done = replay(parts[0], parts[0], parts[2])
    assert done.exit_code == 0
    assert "skipped, since it is the same part" in done.stderr
    assert f"{parts[2]}: the files given lack" in done.stderr


def test_cut_off_file_replays_with_a_warning_that_names_the_line(recording):
    whole, last = report(recording), len(recording.read_bytes().splitlines())
    recording.write_bytes(recording.read_bytes()[:-7])
    done = replay(recording, "--json")
    assert (done.exit_code, json.loads(done.stdout)["events"]) == (0, whole["events"] - 1)
    assert f"run.jsonl, line {last}: cut off" in done.stderr


def test_damage_after_a_difference_is_exit_2_with_no_half_report(recording):
    *head, last = recording.read_text().splitlines(keepends=True)
    recording.write_text("".join((*head, "???\n", last)))
    done = replay(recording, "--json", "--scheduler-name", "other")
    assert (done.exit_code, done.stdout) == (2, "")
    assert f"run.jsonl, line {len(head) + 1}: damaged" in done.stderr


@pytest.mark.parametrize(("name", "cause"), [("absent", "No such file"), (".", "Is a directory")])
def test_file_that_cannot_be_opened_is_named(tmp_path, name, cause):
    done = replay(tmp_path / name)
    assert done.exit_code == 2
    assert f"{tmp_path / name}: {cause}" in done.stderr


def test_names_from_a_file_cannot_steer_the_terminal(tmp_path):
    with Recorded(path := tmp_path / "run.jsonl", nodes(1), gang("\x1b]0;x\a", 1)) as cluster:
        cluster.filter("\x1b]0;x\a-0")
    text = replay(path, "--scheduler-name", "other").stdout
    assert "\x1b" not in text and r"default/\x1b]0;x\x07-0" in text


def test_result_depends_on_neither_hash_seed_nor_time_zone():
    def output(seed, zone, *flags):
        line = [*COMMAND, *sorted(LATEST_RUN.iterdir()), "--json", "--gang", "tune", *flags]
        environment = os.environ | {"PYTHONHASHSEED": seed, "TZ": zone}
        return subprocess.run(line, env=environment, capture_output=True).stdout

    places = (("1", "UTC"), ("2", "XXX-9"))
    [same] = {output(*place, "--placement", "spread") for place in places}
    assert json.loads(same)["differences"]


def test_recording_is_read_from_a_pipe_without_loading_the_server(recording):
    line = [sys.executable, "-X", "importtime", *COMMAND[1:], "-"]
    done = subprocess.run(line, input=gzip.compress(recording.read_bytes()), capture_output=True)
    assert b"10 scheduler calls" in done.stdout
    loaded = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert "msgspec" in loaded and not loaded & {"flask", "gevent", "kubernetes"}


def test_progress_bar_shows_on_a_terminal(recording):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    line = [*COMMAND, recording]
    subprocess.run(line, env=environment, stdout=subprocess.PIPE, stderr=terminal, check=True)
    os.write(terminal, b"\n")
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert b"Replaying" in shown


def holds(whole, part):
    """Whether every field of `part` is in `whole`, with the same value."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], part[key]) for key in part)
    if isinstance(part, list) and all(isinstance(each, str) for each in part):
        return sorted(whole) == sorted(part)  # Some are sets.
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("version", FIXTURES, ids=lambda folder: folder.name)
def test_real_run_of_every_version_opens_whole(version):
    run = sorted(version.iterdir())
    lines = [line for part in run for line in gzip.decompress(part.read_bytes()).splitlines()]
    for line in lines:
        understood = json.loads(msgspec.json.encode(msgspec.json.decode(line, type=Line)))
        assert holds(understood, json.loads(line)), line
    result = report(*run)
    assert result["warnings"] == []
    assert result["events"] == sum(json.loads(line)["type"] == "Entry" for line in lines)


@pytest.mark.parametrize("name", FORMAT_1)
def test_format_1_replays_with_no_difference_each_part_alone_and_together(name):
    events = {RECORDINGS / name / part: count for part, count in FORMAT_1[name].items()}
    assert set(events) == set((RECORDINGS / name).iterdir())
    for files in (*([part] for part in events), list(events)):
        result = report(*files)
        assert read(*files)[0].header.version == 1
        assert result["events"] == sum(events[part] for part in files)
        assert (result["differences"], result["warnings"]) == ([], [])


@pytest.mark.parametrize("name", FORMAT_1)
def test_entries_of_format_1_are_written_today_with_all_that_they_had(name):
    """Scripts may rely even on a field at its default, such as empty `effects`."""
    part = RECORDINGS / name / "run.jsonl.gz"
    lines = map(json.loads, gzip.decompress(part.read_bytes()).splitlines())
    entries = {line["n"]: line for line in lines if line["type"] == "Entry"}
    encoder = EntryEncoder()
    for item in read(part)[1:]:
        written = encoder.encode(item.n, item.at, item.event, item.reply, item.effects, None)
        assert holds(json.loads(written.splitlines()[-1]), entries[item.n]), item.n


def test_formats_may_be_joined_and_each_state_is_read_in_its_own(recording, tmp_path, monkeypatch):
    old = gzip.decompress((RECORDINGS / "0.1.0-parked-binds/run.jsonl.000002.gz").read_bytes())
    (joined := tmp_path / "joined").write_bytes(old + recording.read_bytes() + old)
    events, versions, restore = 2 * 278 + report(recording)["events"], [], memory.restore

    def noting(raw, version):
        versions.append(version)
        return restore(raw, version)

    monkeypatch.setattr(memory, "restore", noting)
    result = report(joined)
    assert (versions, result["events"], result["differences"]) == ([1, 2, 1], events, [])


def test_latest_real_run_is_decided_the_same():
    """After a deliberate change of a decision: python -m tests.offline.record_real_run"""
    result = report(*LATEST_RUN.iterdir())
    assert result["calls"] > 50
    assert result["differences"] == []


@pytest.mark.parametrize(
    "flags",
    [
        "--scheduler-name other",
        "--placement spread",
        "--placement scheduler",
        "--max-parked 3",
        "--preemption off --reserve-after 0",
        "--evict-broken-after 0",
        "--no-status --volcano-status",
    ],
)
def test_real_run_replays_to_its_end_under_any_setting(flags, tmp_path):
    run = list(LATEST_RUN.iterdir())
    result = report(*run, *flags.split(), "--gang", "tune", "--html", tmp_path / "page.html")
    assert result["events"] == report(*run)["events"]
    assert result["changed_settings"]
