import json

import pytest
from click.testing import CliRunner

from extender.cli import main
from tests.offline.manifests.written import GPU, node, pod, pod_group, save


def run(*arguments, **details):
    return CliRunner().invoke(
        main, ["check", *map(str, arguments)], catch_exceptions=False, **details
    )


@pytest.fixture
def job(tmp_path):
    return save(tmp_path / "job.yaml", pod_group("g", 1), pod("p", "g", gpus=8))


@pytest.mark.parametrize(("gpus", "status"), [(8, 0), (7, 1)])
def test_exit_status_says_whether_every_gang_fits(tmp_path, job, gpus, status):
    nodes = save(tmp_path / "nodes.yaml", node("n", gpus))
    assert run("-f", nodes, "-f", job).exit_code == status
    assert run("-f", nodes, job).exit_code == status
    assert run("-f", tmp_path, "--json").exit_code == status
    assert run("-f", "-", "-f", job, input=nodes.read_bytes()).exit_code == status


def test_json_has_the_documented_fields(job):
    assert json.loads(run("-f", "-", job, "--json", input=json.dumps(node("n"))).stdout) == {
        "fits": True,
        "gangs": [
            {
                "name": "default/g",
                "outcome": "fits",
                "reason": "",
                "minimum": 1,
                "placed": 0,
                "pending": 1,
                "plan": {"p": "n"},
                "short": {},
                "holders": [],
                "suggestions": [],
                "evicts": [],
                "unjudged": [],
            }
        ],
        "skipped": {},
        "notes": [],
    }


def test_bad_value_is_one_line_on_standard_error(tmp_path):
    path = save(tmp_path / "job.yaml", pod("p", gpus="lots"))
    done = run("-f", path, "--json")
    assert (done.exit_code, done.stdout) == (2, "")
    cause = f'{GPU} limit "lots" is not a quantity'
    assert done.stderr == f"Error: {path}, line 1: Pod default/p: {cause}\n"


def test_no_file_is_a_usage_error():
    done = run()
    assert done.exit_code == 2
    assert "-f FILE" in done.stderr


def test_names_cannot_steer_the_terminal(job):
    done = run("-f", "-", job, input=json.dumps(node("n\x1b[2J")), color=True)
    assert "n\\x1b[2J: p" in done.stdout
