import pytest

from extender.core.api.events import FilterCall
from extender.core.engine import Engine
from tests.core.given import gang, nodes, pod
from tests.recording.recorded import Recorded, contention, replay, report


def break_engine(monkeypatch, error):
    handle = Engine.handle

    def fragile(self, event, now):
        if isinstance(event, FilterCall) and event.pod.name == "poison":
            raise error.with_traceback(None)
        return handle(self, event, now)

    monkeypatch.setattr(Engine, "handle", fragile)


@pytest.fixture
def runs(tmp_path):
    """One that crashes at its fifth call, and a later one with ten calls."""
    with Recorded(crashed := tmp_path / "run.jsonl", nodes(20), gang("a", 2)) as cluster:
        cluster.schedule("a-0", "a-1")
        call = FilterCall(pod("poison"), [each.name for each in nodes(20)])
        cluster.recorder.record_crash(cluster.now, call, KeyError("node-7"))
    return crashed, contention(tmp_path / "later.jsonl")


def test_crash_that_happens_again_is_shown_with_its_place_and_later_runs_replay(runs, monkeypatch):
    break_engine(monkeypatch, KeyError("in other words"))
    last = len(runs[0].read_text().splitlines())
    done, result = replay(*runs), report(*runs)
    assert (done.exit_code, result["calls"], result["differences"]) == (0, 15, [])
    assert f"run.jsonl, line {last}: the engine crashed with KeyError" in done.stderr
    assert "FilterCall default/poison crashed the recorded engine" in done.stdout
    assert "recorded: KeyError: 'node-7'" in done.stdout
    assert "crashes too, with KeyError: 'in other words'" in done.stdout
    [crash] = result["crashes"]
    assert (crash["event"], crash["pod"], crash["line"]) == ("FilterCall", "default/poison", last)
    [place] = crash["traceback"]
    assert place.endswith("in fragile") and place in done.stdout


def test_crash_that_is_mended_is_a_difference(runs):
    done, result = replay(*runs), report(*runs)
    assert (done.exit_code, done.stdout.count("replayed: no crash")) == (1, 1)
    [difference], [crash] = result["differences"], result["crashes"]
    assert (difference["decision"], difference["replayed"]) == ("crash", "no crash")
    assert (crash["recorded"], crash["replayed"]) == ("KeyError: 'node-7'", None)


def test_crash_with_another_type_of_error_is_a_difference(runs, monkeypatch):
    break_engine(monkeypatch, ValueError())
    [difference] = report(*runs)["differences"]
    assert difference["replayed"] == "crashed with ValueError"


def test_story_and_page_tell_what_came_before_a_crash(runs, monkeypatch, tmp_path):
    break_engine(monkeypatch, KeyError())
    done = replay(runs[0], "--gang", "a", "--html", tmp_path / "page.html")
    assert "Released" in done.stdout
    assert "the engine crashed with KeyError" in (tmp_path / "page.html").read_text()


def test_crash_that_is_not_in_the_recording_is_unusable_input(tmp_path, monkeypatch):
    with Recorded(path := tmp_path / "run.jsonl", nodes(1), pod("poison")) as cluster:
        cluster.filter("poison")
    assert report(path)["crashes"] == []
    break_engine(monkeypatch, KeyError())
    done = replay(path)
    assert (done.exit_code, "the engine cannot take this event" in done.stderr) == (2, True)


def test_event_after_a_crash_is_damage(tmp_path):
    with Recorded(path := tmp_path / "run.jsonl", nodes(1), pod("solo")) as cluster:
        cluster.recorder.record_crash(cluster.now, FilterCall(pod("solo"), []), KeyError())
        cluster.filter("solo")
    done = replay(path)
    assert (done.exit_code, "stands where a state should" in done.stderr) == (2, True)
