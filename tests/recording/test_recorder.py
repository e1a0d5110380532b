import gzip
import json
import os
import signal
import stat
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import msgspec
import pytest

from extender.core.api.events import FilterCall, Observed
from extender.protocol.requests import read_offer
from extender.recording import recorder, writer
from extender.recording.crashes import MAX_MESSAGE
from extender.recording.errors import RecordingError
from extender.recording.reader import Handled, Restart
from extender.recording.schema.lines import SLOTS, Gap
from tests.core.given import gang, nodes, occupants, pod
from tests.recording.recorded import Recorded, read, replay, report

MORE_THAN_A_PIPE_HOLDS = 100_000


@pytest.fixture(autouse=True)
def prompt_writer(monkeypatch):
    monkeypatch.setattr(writer, "FLUSH_SECONDS", 0.002)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.jsonl"


def files(path):
    return sorted(path.parent.iterdir())


def entries(path):
    found = (each for each in read(path) if isinstance(each, Handled))
    return [plain((each.at, each.event, each.reply, each.effects)) for each in found]


def plain(value):
    """Equal for equal content, whether a sequence is a list or a tuple."""
    if isinstance(value, msgspec.Struct):
        return type(value), plain(msgspec.structs.astuple(value))
    return [plain(each) for each in value] if isinstance(value, list | tuple) else value


def run_gangs(cluster, count):
    for index in range(count):
        cluster.run_gang(f"job{index}")
        cluster.flush()


def in_a_process(script, *arguments):
    line = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    root = Path(__file__).parents[2]
    return subprocess.run(line, cwd=root, capture_output=True, text=True, timeout=60)


def test_every_event_reads_back_with_its_time_and_answer(path):
    with Recorded(path, nodes(20), occupants(250, per_node=25, gpus=0)) as cluster:
        cluster.put(gang("a", 2, gpus=8), pod("solo", gpus=8))
        cluster.schedule("solo", "a-0", "a-1").scores("solo")
        cluster.delete(occupants(250, per_node=25, gpus=0))
    assert entries(path) == plain(cluster.handled)


def test_offers_read_back_right_when_there_are_more_of_them_than_slots(path):
    names = [each.name for each in nodes(40)]
    with Recorded(path, nodes(40), gang("a", 1, gpus=8), pod("solo", gpus=8)) as cluster:
        for turn in range(10 * SLOTS):
            cluster.filter("solo", names[: 12 + turn * turn % 23])
    assert entries(path) == plain(cluster.handled)


def test_repeated_offer_that_passes_whole_is_spelt_out_once(path):
    with Recorded(path, nodes(500), pod("solo")) as cluster:
        cluster.flush()
        before = path.read_text().count('"node-499"')
        for _ in range(20):
            assert len(cluster.filter("solo").nodes) == 500
    assert path.read_text().count('"node-499"') == before + 1


def test_large_cluster_is_spread_over_short_lines(path):
    with Recorded(path, nodes(50), occupants(5000, per_node=100, gpus=0), part_bytes=1) as cluster:
        cluster.flush()
        cluster.put(pod("solo"))
    assert len(files(path)) == 2
    assert (
        max(len(line) for part in files(path) for line in part.read_bytes().splitlines()) < 50_000
    )
    assert len(read(files(path)[1])[0].snapshot.records) == 5051


def test_recording_is_private(path):
    Recorded(path).recorder.close()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_each_part_replays_alone_and_together_they_hold_every_event(path):
    with Recorded(path, nodes(2), part_bytes=8000) as cluster:
        run_gangs(cluster, 10)
    assert len(files(path)) > 3
    assert [replay(part).exit_code for part in files(path)] == [0] * len(files(path))
    numbers = [each.n for each in read(*files(path)) if isinstance(each, Handled)]
    assert numbers == list(range(1, len(cluster.handled) + 1))


def test_only_the_latest_parts_are_kept(path):
    with Recorded(path, nodes(2), part_bytes=8000, parts=2) as cluster:
        run_gangs(cluster, 10)
    assert len(files(path)) == 2
    assert read(*files(path))[-1].n == len(cluster.handled)


def test_earlier_runs_and_strangers_files_are_neither_overwritten_nor_deleted(path):
    theirs = {path: b"mine", path.with_name("run.jsonl.000004.gz"): gzip.compress(b"old")}
    for name, content in theirs.items():
        name.write_bytes(content)
    with Recorded(path, nodes(2), part_bytes=8000, parts=1) as cluster:
        run_gangs(cluster, 5)
    *old, new = files(path)
    assert {name: name.read_bytes() for name in old} == theirs
    assert replay(new).exit_code == 0


def test_file_that_took_the_name_of_an_old_part_is_not_deleted(path):
    with Recorded(path, nodes(2), part_bytes=8000, parts=3) as cluster:
        while len(files(path)) < 3:
            run_gangs(cluster, 1)
        path.unlink()
        path.write_text("notes")
        run_gangs(cluster, 10)
    assert path.read_text() == "notes"


def test_state_larger_than_a_part_does_not_rotate_for_ever(path):
    with Recorded(path, nodes(500), pod("solo"), part_bytes=1000) as cluster:
        for _ in range(30):
            cluster.filter("solo", ["node-0"])
            cluster.flush()
    assert len(files(path)) == 2


def test_recording_goes_on_in_a_new_part_when_its_file_is_deleted(path):
    with Recorded(path, nodes(2)) as cluster:
        path.unlink()
        run_gangs(cluster, 3)
    [part] = files(path)
    assert read(part)[-1].n == len(cluster.handled)


@pytest.mark.parametrize(("name", "cause"), [("no/run.jsonl", "No such file"), (".", "a folder")])
def test_file_that_cannot_be_created_is_named(tmp_path, name, cause):
    with pytest.raises(RecordingError, match=f"cannot record to {tmp_path}.*{cause}"):
        Recorded(tmp_path / name)


def test_slow_disk_leaves_a_marked_gap_and_what_follows_replays(path, monkeypatch, caplog):
    monkeypatch.setattr(recorder, "BACKLOG_BYTES", MORE_THAN_A_PIPE_HOLDS)
    os.mkfifo(pipe := path.with_name("pipe"))
    with Recorded(pipe, nodes(2)) as cluster:
        for index in range(100):  # Nobody reads the pipe, so the writer is stuck.
            cluster.run_gang(f"unseen{index}")
        assert len(cluster.bound()) == 200
        copier = threading.Thread(target=lambda: path.write_bytes(pipe.read_bytes()))
        copier.start()
        cluster.flush()
        run_gangs(cluster, 3)
    copier.join()
    items = read(path)
    [gap] = (each for each in items if isinstance(each, Gap))
    assert (cluster.recorder.gaps, cluster.recorder.dropped) == (1, gap.dropped)
    assert sum(isinstance(each, Handled) for each in items) + gap.dropped == len(cluster.handled)
    assert isinstance(items[items.index(gap) + 1], Restart)
    assert "too slow" in caplog.text and "resumed" in caplog.text
    done = replay(path)
    assert done.exit_code == 0
    assert f"{gap.dropped:,} events" in done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_disk_that_stays_full_is_one_gap_and_stops_nothing(caplog):
    with Recorded("/dev/full", nodes(2)) as cluster:
        run_gangs(cluster, 10)
    assert len(cluster.bound()) == 20
    assert (cluster.recorder.gaps, cluster.recorder.dropped) == (1, len(cluster.handled))
    assert caplog.text.count("No space left") == 1


def test_write_that_fails_half_way_leaves_no_torn_line(path):
    done = in_a_process(
        """
        import resource, sys
        from tests.core.given import nodes
        from tests.recording.recorded import Recorded

        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        with Recorded(sys.argv[1], nodes(2)) as cluster:
            for limit in (usual[0], 12_000, 12_000, 12_000, usual[0], usual[0]):
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
                cluster.wait(100).run_gang("job")
                cluster.flush()
        print(len(cluster.handled), cluster.recorder.dropped)
        """,
        path,
    )
    handled, dropped = map(int, done.stdout.split())
    items = read(path)
    assert 0 < dropped == sum(each.dropped for each in items if isinstance(each, Gap))
    assert items[-1].n == handled
    assert report(path)["events"] == handled - dropped
    assert report(path)["differences"] == []


def test_event_that_cannot_be_encoded_is_a_gap_which_is_marked_even_at_the_end(path):
    with Recorded(path, nodes(2)) as cluster:
        cluster.send(FilterCall(pod("half-a-character-\ud800"), ["node-0"]))
    gap = read(path)[-1]
    assert (gap.dropped, cluster.recorder.gaps) == (1, 1)
    assert "UnicodeEncodeError" in gap.reason


def test_under_gevent_the_file_is_written_while_no_greenlet_yields_and_survives_a_kill(path):
    done = in_a_process(
        """
        from gevent import monkey
        monkey.patch_all()
        import os, sys, time
        from tests.core.given import nodes
        from tests.recording.recorded import Recorded

        cluster = Recorded(sys.argv[1], nodes(2))
        cluster.run_gang("job")
        print(len(cluster.handled), flush=True)
        until = time.monotonic() + 20
        while cluster.recorder._writer.pending and time.monotonic() < until:
            pass
        os.kill(os.getpid(), 9)
        """,
        path,
    )
    assert done.returncode == -signal.SIGKILL, done.stderr
    assert report(path)["events"] == int(done.stdout)


@pytest.mark.parametrize("between", [",", ", ", ",\n", ",\r"])
def test_offer_reads_back_however_its_request_was_laid_out(path, between):
    names = [each.name for each in nodes(20)]
    request = {"Pod": {"metadata": {"name": "solo"}}, "NodeNames": names}
    offer = read_offer(json.dumps(request, separators=(between, ":")).encode())
    with Recorded(path, nodes(20), pod("solo")) as cluster:
        cluster.send(FilterCall(pod("solo"), offer.names))
    assert entries(path) == plain(cluster.handled)


def test_gap_at_the_end_is_marked_if_the_disk_catches_up_at_the_last_moment(path, monkeypatch):
    monkeypatch.setattr(recorder, "BACKLOG_BYTES", MORE_THAN_A_PIPE_HOLDS)
    os.mkfifo(pipe := path.with_name("pipe"))
    copier = threading.Thread(target=lambda: path.write_bytes(pipe.read_bytes()))
    stop = writer.Writer.stop

    def unblock_and_stop(self, seconds):
        copier.start()
        return stop(self, seconds)

    monkeypatch.setattr(writer.Writer, "drain", lambda *_: None)  # As if its time had run out.
    monkeypatch.setattr(writer.Writer, "stop", unblock_and_stop)
    with Recorded(pipe, nodes(2)) as cluster:
        while not cluster.recorder.dropped:
            cluster.run_gang("job")
    copier.join()
    gap = read(path)[-1]
    assert isinstance(gap, Gap)
    assert gap.dropped == cluster.recorder.dropped


def test_like_pods_share_their_shape_when_read_back(path):
    Recorded(path, gang("a", 2, gpus=8)).recorder.close()
    _, first, second = read(path)[1].event.put
    assert first.shape is second.shape


def test_memberships_are_stored_as_claims_and_defaults_are_left_out(path):
    Recorded(path, gang("a", 1)).recorder.close()
    _, member = json.loads(path.read_text().splitlines()[2])["event"]["put"]
    assert member["claims"] == [{"dialect": "scheduler-plugins", "name": "a"}]
    assert not member.keys() & {"memberships", "topology", "phase", "owner", "scheduler"}


def test_crash_on_a_long_list_is_recorded_whatever_its_message_and_no_state_follows(path):
    listed = Observed(put=nodes(250))
    with Recorded(path) as cluster:
        cluster.recorder._writer.wants_state = True
        cluster.recorder.record_crash(cluster.now, listed, ValueError("\ud800" + "x" * 10**6))
    last = read(path)[-1]
    assert (last.event.put, last.crash.error) == (listed.put, "ValueError")
    assert last.crash.message == r"\ud800" + "x" * (MAX_MESSAGE - 1)
