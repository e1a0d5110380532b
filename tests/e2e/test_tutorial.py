"""`make playground`, in which each command of docs/tutorial.md prints what the page says."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM
from urllib.request import ProxyHandler, build_opener

import pytest

from testbed.programs import NEEDED
from testbed.waiting import wait_until

ROOT = Path(__file__).parents[2]
VARYING = {
    r"/\S*/testbed-\w+": "FOLDER",
    r"127\.0\.0\.1:\d+": "ADDRESS",
    r"(?<=-\d-)[a-z0-9]{5}\b": "SUFFIX",
    r"\bnode-[0-3]\b": "NODE",
    r"\b(\d+m)?\d+s( \(x\d+ over \w+\))?": "AGE",
    r" from default namespace": "",  # which an older kubectl does not say
}


def steps():
    """Each command of the page's console blocks, with the output that is shown below it."""
    blocks = re.findall(r"(?s)```console\n(.*?)```", (ROOT / "docs/tutorial.md").read_text())
    return [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", "".join(blocks))[1:]]


def steady(text):
    for pattern, word in VARYING.items():
        text = re.sub(pattern, word, text)
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines())


def matches(shown, printed):
    """A line of three dots stands for any lines."""
    pattern = "(.*\n)*".join(map(re.escape, steady(shown).split("...\n")))
    return re.fullmatch(pattern, steady(printed))


class Playground:
    def __init__(self, folder, search_path):
        self.folder, self.output = folder / "tmp", folder / "output"
        self.folder.mkdir()
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "examples.playground"],
                cwd=ROOT,
                env={"PATH": search_path, "TMPDIR": str(self.folder)},
                stdout=output,
                stderr=output,
            )

    def wait_for(self, check):
        assert wait_until(lambda: self.process.poll() is not None or check(), 120)
        assert self.process.poll() is None, self.output.read_text()

    def children(self):
        """By process id, since every program's command line names the playground's folder."""
        found = {}
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if f"{self.folder}/".encode() in (line := path.read_bytes()):
                    found[int(path.parent.name)] = line
        return found

    def stops_cleanly_on(self, signal):
        assert self.children()
        self.process.send_signal(signal)
        assert self.process.wait(60) == 0, self.output.read_text()
        assert wait_until(lambda: not self.children(), 5), self.children()
        assert list(self.folder.iterdir()) == []


@pytest.fixture
def playground(programs, tmp_path):
    playground = Playground(tmp_path, programs.search_path)
    yield playground
    playground.process.terminate()
    playground.process.wait(60)
    for pid in playground.children():
        os.kill(pid, SIGKILL)


def follow(export, command, shown):
    printed = []

    def prints_it():
        done = subprocess.run(
            ["sh", "-ec", f"{export}\n{command}"],
            cwd=ROOT,
            env={"PATH": os.defpath},  # The export line has to be enough.
            capture_output=True,
            text=True,
            timeout=60,
        )
        printed.append(done.stdout + done.stderr)
        return done.returncode == 0 and matches(shown, printed[-1])

    # As the page says, a question may have to be asked again. A change is made once.
    patience = 0 if command.split()[1] in ("apply", "delete") else 40
    assert wait_until(prints_it, patience, 0.3), f"$ {command}\n{printed[-1]}\nnot:\n{shown}"


def test_each_command_of_the_tutorial_prints_what_the_page_says(playground):
    (first, welcome), *others = steps()
    assert first == "make playground" and others
    playground.wait_for(lambda: "Ctrl-C" in playground.output.read_text())
    printed = playground.output.read_text()
    assert steady(printed) == steady(welcome)

    export = re.search(r"(?m)^export .*", printed)[0]
    for command, shown in others:
        follow(export, command, shown)
    status_page = re.search(r"status page is at (\S+)", printed)[1]
    with build_opener(ProxyHandler({})).open(status_page, timeout=10) as reply:
        assert b"<title>gang-extender</title>" in reply.read()
    playground.stops_cleanly_on(SIGINT)


@pytest.mark.parametrize("signal", [SIGTERM, SIGHUP], ids=lambda signal: signal.name)
def test_playground_that_is_stopped_while_it_starts_leaves_nothing(playground, signal):
    playground.wait_for(lambda: list(playground.folder.glob("*/apiserver.crt")))
    playground.stops_cleanly_on(signal)


def test_playground_names_a_program_that_it_lacks(programs, tmp_path):
    for name in NEEDED:
        (tmp_path / name).symlink_to(programs[name])
    playground = Playground(tmp_path, str(tmp_path))
    assert playground.process.wait(60) == 1
    assert "kubectl is in neither $K8S_BIN nor PATH" in playground.output.read_text()
