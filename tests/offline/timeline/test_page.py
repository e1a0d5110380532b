import base64
import hashlib
import re
from html.parser import HTMLParser
from itertools import pairwise

import pytest

from extender.offline.replay.run import Replay
from extender.offline.timeline import runs, series
from extender.offline.timeline.history import Timeline
from extender.offline.timeline.page import render
from extender.recording.source import Source
from tests.core.given import GPU, START, gang, nodes, pod
from tests.recording.recorded import Recorded, contention, replay


def timeline_of(path):
    timeline = Timeline()
    with Source(str(path)) as source:
        assert not list(Replay([source], {}, timeline))
    return timeline


def spans(timeline, name):
    [row] = timeline.runs.of(f"default/{name}")
    return [(each.state, round(each.start - START), round(each.end - START)) for each in row.spans]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text.append(data)


def test_gang_waits_then_is_reserved_then_runs(tmp_path):
    with Recorded(path := tmp_path / "run.jsonl", nodes(1), pod("x", gpus=8, node="node-0")) as run:
        run.wait(10).put(gang("a", 1, gpus=8)).wait(20)
        run.delete("x").wait(5).schedule("a-0").wait(40)
        run.delete("a-0").wait(9).put(pod("later"))
    timeline = timeline_of(path)
    assert spans(timeline, "a") == [("waiting", 10, 30), ("reserved", 30, 35), ("running", 35, 75)]
    assert timeline.runs.of("default/a")[0].waited == pytest.approx(25, abs=0.5)
    room = [(each.used, each.reserved) for each in timeline.room[GPU].points]
    assert room == [(8, 0), (0, 0), (0, 8), (8, 0), (0, 0)]


def test_gang_that_ran_before_the_recording_is_shown(tmp_path):
    with Recorded(path := tmp_path / "run.jsonl", nodes(1), gang("a", 1, on=["node-0"])) as run:
        run.wait(30).put(pod("later"))
    assert spans(timeline_of(path), "a") == [("running", 0, 30)]


def test_long_run_keeps_a_bounded_picture_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(series, "MAX_POINTS", 20)
    monkeypatch.setattr(runs, "MAX_RUNS", 5)
    with Recorded(path := tmp_path / "run.jsonl", nodes(2)) as cluster:
        for index in range(50):
            cluster.run_gang(f"job{index}")
        cluster.put(gang("late", 3, gpus=8)).wait(30).put(pod("later"))
    timeline = timeline_of(path)
    points = timeline.room[GPU].points
    assert (len(list(timeline.runs)), max(each.peak for each in points)) == (5 + 1, 16)
    assert len(points) <= 20
    used = sum(each.used * (after.at - each.at) for each, after in pairwise(points))
    assert used == pytest.approx(50 * 16, rel=0.05)
    assert (timeline.waiting.points[-1].used, round(max(timeline.runs.waits()))) == (1, 30)
    assert "Only the first 5 of 51 runs" in render(timeline, "long")


def test_page_needs_nothing_else_and_its_policy_admits_its_script(tmp_path):
    page = tmp_path / "page.html"
    assert replay(contention(tmp_path / "run.jsonl"), "--html", page).exit_code == 0
    html = page.read_text()
    assert {"default/a", "default/b", GPU, "gangs waiting"} <= set(Page(html).text)
    assert not Page(html).attributes & {"src", "href"}
    assert not re.search(r"https?:|url\(|@import", html)
    [script] = re.findall("<script>(.*)</script>", html, re.DOTALL)
    assert base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() in html


def test_names_stay_text(tmp_path):
    name = """"'><img src=x onerror=alert(1)><script>{{ 7 }}"""
    with Recorded(path := tmp_path / "<b>.jsonl", nodes(1), gang(name, 1)) as cluster:
        cluster.schedule(f"{name}-0")
    replay(path, "--html", tmp_path / "page.html")
    page = Page((tmp_path / "page.html").read_text())
    assert {f"default/{name}", "Replay of <b>.jsonl"} <= set(page.text)
    assert page.tags.count("script") == 1 and not {"img", "b"} & set(page.tags)


def test_timeline_that_saw_nothing_makes_a_page():
    assert "No gang was seen." in Page(render(Timeline(), "empty")).text


def test_page_replaces_an_earlier_page_but_never_a_recording(tmp_path):
    first, second = (contention(tmp_path / name) for name in ("one.jsonl", "two.jsonl"))
    before = first.read_bytes()
    done = replay("--html", first, second)
    assert (done.exit_code, first.read_bytes()) == (2, before)
    assert "one.jsonl: exists and is no HTML page" in done.stderr
    for recording in (first, second):
        assert replay(recording, "--html", tmp_path / "page.html").exit_code == 0
    assert "two.jsonl" in (tmp_path / "page.html").read_text()


def test_directly_bound_gang_goes_from_waiting_to_running(tmp_path):
    path, full = tmp_path / "run.jsonl", pod("x", gpus=8, node="node-0")
    with Recorded(path, nodes(1), full, direct_bind=True) as run:
        run.wait(10).put(gang("a", 1, gpus=8)).wait(20)
        run.delete("x").wait(40).delete("a-0").wait(9).put(pod("later"))
    assert spans(timeline_of(path), "a") == [("waiting", 10, 30), ("running", 30, 70)]


def test_gang_that_is_bound_directly_as_it_comes_waits_only_for_the_next_settling(tmp_path):
    with Recorded(path := tmp_path / "run.jsonl", nodes(1), direct_bind=True) as run:
        run.wait(10).put(gang("a", 2)).wait(20).put(pod("later"))
    timeline = timeline_of(path)
    assert spans(timeline, "a") == [("waiting", 10, 10), ("running", 10, 30)]
    assert timeline.runs.of("default/a")[0].waited == pytest.approx(0.02)
