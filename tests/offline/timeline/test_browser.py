"""The page, opened as a file in a real browser."""

import re

import pytest
from click.testing import CliRunner

from extender.cli import main
from tests.core.given import gang, nodes, pod
from tests.offline.timeline.nights import Extender, preempted, restarted, rotated
from tests.recording.recorded import replay
from tests.server.teams import queue, work

SHIFT = 8
CHART = ".chart .track"
WHOLE = "50% on average, at most 16"
BUSY = "100% on average, at most 16"
IDLE = "0% on average, at most 0"


@pytest.fixture
def show(tab, tmp_path):
    def show(files, command=("replay",), **screen):
        arguments = [*command, *map(str, files), "--html", str(page := tmp_path / "page.html")]
        assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
        tab.open(page.as_uri(), **screen)
        tab.wait_for(".chart small", "on average")
        return tab

    yield show
    assert tab.complaints() == []
    assert all(url.endswith("/page.html") for url in tab.requests())


@pytest.fixture
def halves(tmp_path):
    """For 100 s. Both nodes are used until 50, and `b` waits from 20 until it is deleted at 40."""
    with Extender(path := tmp_path / "run.jsonl", nodes(2), gang("a", 2, gpus=8)) as night:
        night.start("a", 2).until(20).put(gang("b", 1, gpus=8)).until(40).delete("b-0")
        night.until(50).delete("a-0", "a-1").until(100)
    return [path]


def captions(tab):
    return tab.texts(".chart small")


def test_pointing_at_a_chart_gives_the_figures_of_that_moment(show, halves):
    tab = show(halves)
    tab.hover(CHART, 0.305)
    time, gpus, cpus, waiting = tab.texts("#moment div")
    assert time.startswith("1970-01-12 13:47:10.")
    assert gpus == "nvidia.com/gpu: 16 of 16 in use, 0 reserved"
    assert (cpus, waiting) == ("cpu: 2 of 128 in use, 0 reserved", "gangs waiting: 1")
    tab.hover("#queue .track", 0.8)
    assert tab.texts("#moment div")[1] == "nvidia.com/gpu: 0 of 16 in use, 0 reserved"
    tab.point("h1")
    assert tab.texts("#moment") == []


def test_captions_and_figures_follow_the_zoom(show, halves):
    tab = show(halves)
    assert captions(tab)[::2] == [WHOLE, "at most 1 at once"]
    tab.drag(CHART, 0.45, 0.65)
    assert captions(tab)[::2] == ["25% on average, at most 16", "at most 0 at once"]
    assert tab.texts("summary .name") == ["default/a"]
    tab.hover(CHART, 0.3)
    assert tab.texts("#moment div")[1].startswith("nvidia.com/gpu: 0 of 16")
    tab.click("#reset")
    assert captions(tab)[0] == WHOLE


def test_zoom_and_figures_work_by_keyboard(show, halves):
    tab = show(halves)
    tab.tab_to(CHART)
    for _ in range(13):
        tab.press("ArrowLeft")
    assert tab.texts("#moment div")[-1] == "gangs waiting: 1"
    tab.press("+")
    tab.press("+")
    assert captions(tab)[0] == BUSY
    for _ in range(3):
        tab.send("Input.dispatchKeyEvent", type="keyDown", key="ArrowRight", modifiers=SHIFT)
    assert captions(tab)[0] == IDLE
    tab.press("-")
    assert captions(tab)[0] not in (IDLE, WHOLE)
    tab.press("0")
    assert captions(tab)[0] == WHOLE


@pytest.mark.parametrize(
    ("moves", "caption"),
    [
        ([[0.6], [0.7], [0.8], [0.9]], IDLE),
        ([[0.2, 0.3], [0.15, 0.5], [0.1, 0.7], [0.1, 0.9]], BUSY),
    ],
    ids=["drag", "pinch"],
)
def test_zoom_works_by_touch(show, halves, moves, caption):
    tab = show(halves, width=390)
    tab.touch(CHART, *moves)
    tab.wait_for(".chart small", caption)
    assert captions(tab)[0] == caption


def test_tap_gives_the_figures_and_nothing_is_wider_than_a_phone(show, halves):
    tab = show(halves, width=360)
    tab.click("summary .name")
    tab.touch(CHART, [0.3])
    tab.wait_for("#moment", "16 of 16 in use")
    assert tab.run("document.documentElement.scrollWidth") == 360


def test_time_that_is_not_recorded_has_no_figures_and_is_in_no_average(show, tmp_path):
    tab = show(restarted(tmp_path))
    tab.hover(CHART, 25 / 40)
    assert tab.texts("#moment div")[1] == "nvidia.com/gpu: not recorded"
    assert captions(tab)[0] == "100% on average, at most 8"
    tab.drag(CHART, 22 / 40, 28 / 40)
    assert captions(tab)[0] == "not recorded"


def test_wait_that_spans_a_clean_restart_is_whole(show, tmp_path):
    tab = show(restarted(tmp_path))
    assert tab.texts(".waited") == ["33 s"]
    assert "Longest wait 33 s" in tab.texts("dl div")


def test_wait_that_began_before_the_files_has_its_length_and_reason(show, tmp_path):
    tab = show(rotated(tmp_path)[-1:])
    tab.click("summary .name")
    assert tab.texts(".waited") == ["60 s"]
    tab.wait_for("tr", "waiting when the recording starts; 0 of 1 members fit; short of nvidia")


def test_runs_of_one_name_have_a_row_each(show, tmp_path):
    tab = show(preempted(tmp_path))
    tab.type("#search", "train")
    assert [each[-5:] for each in tab.texts("summary .name")] == ["run 1", "run 2"]
    assert [round(float(each.removesuffix(" s"))) for each in tab.texts(".waited")] == [10, 40]
    assert tab.run("document.querySelectorAll('summary .evicted').length") == 1


def reclaimed(folder):
    queues = queue("red", 0), queue("default", 8)
    with Extender(path := folder / "run.jsonl", nodes(1), *queues) as night:
        night.put(work("red", "train", 1, on=["node-0"])).until(10)
        night.put(pod("notebook", gpus=1, refusal="full")).until(20)
    return [path]


@pytest.mark.parametrize(
    ("night", "name", "news"),
    [
        (preempted, "default/train", ["gang default/urgent held 8", "Evicted to make room"]),
        (restarted, "default/train", ["pod default/occupant-0 held 8", "Resumed"]),
        (reclaimed, "red/train", ["in queue red", "queue default reclaims"]),
    ],
)
def test_page_tells_word_for_word_what_replay_gang_does(show, tmp_path, night, name, news):
    files = night(tmp_path)
    tab = show(files)
    tab.type("#search", name)
    tab.run("document.querySelectorAll('details').forEach(each => each.open = true)")
    tab.wait_for("tr", news[-1])
    printed = replay(*files, "--gang", name).stdout.splitlines()[:-1]
    lines = [re.sub(r"T(\S{12})Z", r" \1", " ".join(each.split())) for each in printed if each]
    assert tab.texts("caption, tr") == lines
    assert all(each in "".join(lines) for each in news)


def test_simulated_recording_leads_with_its_waits_beside_the_recorded_ones(show, tmp_path):
    with Extender(path := tmp_path / "run.jsonl", nodes(1)) as night:
        for name in "ab":
            night.put(gang(name, 1, gpus=8)).start(name).put(night.pod(f"{name}-0"))
        night.until(60).delete("a-0").start("b").put(night.pod("b-0")).until(90)
    tab = show([path], ("simulate", "--add-nodes", "node-0=1", "--recording"))
    assert re.fullmatch(r"Gangs: mean wait 0 s recorded: 30 s", tab.texts("dl div")[0])
    assert not any("Not ended" in each for each in tab.texts("p"))
    tab.click(".assumptions summary")
    tab.wait_for("p", "Not ended in the recording")
