import json

import pytest
from click.testing import CliRunner

from extender.cli import main
from tests.offline.manifests.written import GPU, node, pod, pod_group, save, template, workload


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
                "more_holders": 0,
                "suggestions": [],
                "evicts": [],
                "unjudged": [],
                "queue": "",
                "reclaims": False,
                "closest_domain": "",
                "starts_in": None,
                "undeclared": [],
            }
        ],
        "skipped": {},
        "notes": [],
        "queues": [],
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


STORED = {"resourceVersion": "7"}
TWO_GANGS = {"annotations": {"scheduling.k8s.io/group-name": "other"}}


def stored(manifest):
    return manifest | {"metadata": manifest["metadata"] | STORED}


@pytest.mark.parametrize(("gpus", "status"), [(0, 0), (1, 1)])
def test_running_pod_with_odd_gang_labels_takes_its_room_and_spoils_no_dump(
    tmp_path, job, gpus, status
):
    odd = stored(pod("odd", "theirs", gpus=gpus, nodeName="n", metadata=TWO_GANGS))
    done = run(save(tmp_path / "dump.yaml", node("n"), odd), job)
    assert done.exit_code == status
    assert "dump.yaml" in done.stdout
    assert "Pod default/odd: it names different gangs" in done.stdout


def test_gang_whose_stored_pod_group_is_invalid_waits_as_it_does_in_the_cluster(tmp_path, job):
    dump = save(tmp_path / "dump.yaml", node("n"), stored(pod_group("x", 0)), pod("x-0", "x"))
    done = run(dump, job)
    assert done.exit_code == 1
    assert "gang default/g: fits" in done.stdout
    assert "gang default/x: its PodGroup is invalid" in done.stdout


def test_stored_workload_with_odd_gang_labels_spoils_no_dump(tmp_path, job):
    old = workload("ReplicaSet", "old", template("theirs", metadata=TWO_GANGS), replicas=0)
    assert run(save(tmp_path / "dump.yaml", node("n"), stored(old)), job).exit_code == 0


@pytest.mark.parametrize(
    "bad",
    [
        pod("new", "g", metadata=TWO_GANGS),
        pod_group("new", 0),
        stored(pod("edited", overhead={"cpu": "lots"})),
        stored(pod_group("edited", "two")),
    ],
)
def test_bad_value_that_no_cluster_has_taken_is_unusable(tmp_path, job, bad):
    done = run(save(tmp_path / "dump.yaml", node("n"), bad), job)
    assert done.exit_code == 2
    assert bad["metadata"]["name"] in done.stderr


def test_too_many_items_are_one_line_and_status_2():
    done = run("-", input=json.dumps({"kind": "List", "items": [{}] * 1_000_000}))
    assert (done.exit_code, done.stdout) == (2, "")
    assert done.stderr == (
        "Error: standard input, line 1: more than the limit of 1,000,000 objects in all files\n"
    )


def test_running_out_of_memory_is_not_taken_for_a_verdict(job, monkeypatch):
    def exhausted(*_arguments):
        raise MemoryError

    monkeypatch.setattr("extender.offline.manifests.load", exhausted)
    done = run(job)
    assert (done.exit_code, done.stderr) == (2, "Error: the input does not fit in memory\n")


def test_nodes_are_listed_in_counting_order(tmp_path):
    nodes = node("rack-10-a"), node("rack-2-a")
    gang = pod_group("g", 2), workload("Job", "w", template("g", gpus=8), parallelism=2)
    report = run(save(tmp_path / "all.yaml", *nodes, *gang)).stdout
    assert report.index("rack-2-a") < report.index("rack-10-a")


def test_gang_decides_the_report_the_json_and_the_exit_status(tmp_path, job):
    dump = save(tmp_path / "dump.yaml", node("n"), pod_group("big", 1), pod("q", "big", gpus=9))
    assert run(dump, job).exit_code == run(dump, job, "--gang", "default/big").exit_code == 1
    done = run(dump, job, "--gang", "default/g")
    assert (done.exit_code, "big" in done.stdout) == (0, False)
    found = json.loads(run(dump, job, "--gang", "default/g", "--json").stdout)
    assert (found["fits"], [each["name"] for each in found["gangs"]]) == (True, ["default/g"])


def test_gang_that_runs_is_named_when_it_is_asked_about(tmp_path):
    dump = save(tmp_path / "dump.yaml", node("n"), pod_group("g", 1), pod("p", "g", nodeName="n"))
    done = run(dump, "--gang", "default/g")
    assert (done.exit_code, done.stdout.splitlines()[0]) == (0, "gang default/g: running")


@pytest.mark.parametrize("name", ["g", "ml/g", "default/gg", ""])
def test_unknown_gang_is_status_2(job, name):
    done = run(job, "--gang", name)
    assert (done.exit_code, done.stdout) == (2, "")
    assert f'no gang "{name}"' in done.stderr
    assert "default/g" in done.stderr.partition(";")[2]
