"""Both forms of `make demo`."""

import os
import subprocess
import sys
from pathlib import Path
from shutil import copytree

ROOT = Path(__file__).parents[2]
REASON = "gang default/llama: 1 of 3 members fit; short of nvidia.com/gpu"


def demo(folder, **environment):
    done = subprocess.run(
        [sys.executable, "-m", "examples.demo"],
        cwd=folder,
        env={**os.environ, "COLUMNS": "100", **environment},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return " ".join(done.stdout.split())


def assert_in_order(text, *phrases):
    for phrase in phrases:
        assert phrase in text
        text = text.partition(phrase)[2]


def test_demo_shows_the_deadlock_then_both_jobs_finishing_then_its_replay(programs):
    assert_in_order(
        demo(ROOT, K8S_BIN=programs.search_path),
        "bert 2 of 3 placed",
        "llama 2 of 3 placed",
        "Deadlock",
        f"llama 0 of 3 placed {REASON}",
        "bert finished llama finished",
        "gang-extender replay",
        "no differences",
    )


def test_demo_without_the_programs_says_so_and_sends_captured_calls(tmp_path):
    """If answers have changed on purpose, renew the bundle: python -m examples.demo.capture"""
    for folder in ("examples", "manifests", "testbed"):  # away from an install in .k8s/
        copytree(ROOT / folder, tmp_path / folder)
    assert_in_order(
        demo(tmp_path, K8S_BIN="", PATH=str(tmp_path)),
        "No real control plane",
        REASON,
        "bound bert-",
        "bound llama-",
        "gang-extender replay",
        "no differences",
    )
