import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from extender.cli import main
from extender.core.engine import Engine

ROOT = Path(__file__).parents[2]
NODES, JOBS = ROOT / "examples/trace/nodes.csv", ROOT / "examples/trace/jobs.csv"
HEADER = "job,submit_s,duration_s,workers,gpus_per_worker\n"


def run(*flags, jobs=JOBS, **details):
    arguments = ["simulate", "--nodes", NODES, "--jobs", jobs, *flags]
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **details)


def test_json_is_labelled_and_accounts_for_every_job():
    report = json.loads(run("--json").stdout)
    assert report["simulated"] is True
    assert (report["jobs"], report["finished"], report["baseline"]) == (80, 79, None)
    assert [each["job"] for each in report["never_fit"]] == ["too-big"]
    rows = [line.split(",") for line in JOBS.read_text().splitlines()[1:-1]]
    gpu_seconds = sum(int(row[2]) * int(row[3]) * int(row[4]) for row in rows)
    assert report["gpu_hours"] == pytest.approx(gpu_seconds / 3600, abs=0.001)
    assert 0 < report["mean_wait_s"] < report["max_wait_s"]


def test_flags_of_serve_apply():
    default, off = (json.loads(run("--json", *x).stdout) for x in ([], ["--reserve-after", "off"]))
    assert off["settings"]["reserve_after"] is None
    assert default["max_wait_s"] < off["max_wait_s"]


def test_result_does_not_depend_on_the_hash_seed():
    command = [sys.executable, "-c", "from extender.cli import main; main()", "simulate"]
    command += ["--nodes", NODES, "--jobs", JOBS, "--json", "--baseline"]
    first, second = (
        subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"
    )
    assert first == second


def test_names_stay_text_in_the_page_and_on_the_terminal(tmp_path):
    jobs = HEADER + "<img src=x>,0,10,1,8\n<b>\x1b[2J,0,10,99,8\n"
    result = run("--html", tmp_path / "page.html", jobs="-", input=jobs)
    page = (tmp_path / "page.html").read_text()
    assert "Simulated" in page and "&lt;img src=x&gt;" in page
    assert "<img" not in page and "Job &lt;b&gt;" in page
    assert "Job <b>\\x1b[2J can never fit" in result.stdout


def test_page_does_not_replace_a_trace(tmp_path):
    jobs = tmp_path / "jobs.csv"
    jobs.write_text(HEADER + "a,0,1,1,1\n")
    assert run("--html", jobs, jobs=jobs).exit_code == 2
    assert jobs.read_text().startswith(HEADER)


def test_unusable_input_is_one_line_and_status_2(tmp_path):
    result = run(jobs="-", input=HEADER + "a,0,soon,1,1\n")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr == (
        "Error: standard input, line 2: duration_s is 'soon', which is not a number\n"
    )
    assert run(jobs=tmp_path / "absent.csv").exit_code == 2


def test_longer_jobs_cost_the_engine_no_more_events(monkeypatch):
    handle, seen = Engine.handle, []
    monkeypatch.setattr(Engine, "handle", lambda *call: seen.append(call) or handle(*call))

    def events(seconds):
        seen.clear()
        jobs = f"{HEADER}a,0,{seconds},8,8\nwaits,1,{seconds},8,8\nnever,2,{seconds},99,8\n"
        assert json.loads(run("--json", jobs="-", input=jobs).stdout)["finished"] == 2
        return len(seen)

    assert events(10**8) == events(10**5) > 0
