"""`simulate` with a column of queues."""

import json

import pytest
import yaml
from click.testing import CliRunner

from extender.cli import main
from testbed.objects import GPU, gang_queue, volcano_queue

HEADER = "job,submit_s,duration_s,workers,gpus_per_worker,queue"
BORROWING = "big,0,1000,2,8,red", "owed,100,50,1,8,Blue"


@pytest.fixture
def run(tmp_path):
    def simulate(jobs, *queues, flags=("--json",)):
        files = {
            "--nodes": "name,gpus,model\na,8,H100\nb,8,A100",
            "--jobs": "\n".join((HEADER, *jobs)),
            **({"-f": yaml.safe_dump_all(queues)} if queues else {}),
        }
        for flag, content in files.items():
            (path := tmp_path / flag.strip("-")).write_text(content)
            flags = (*flags, flag, str(path))
        return CliRunner().invoke(main, ["simulate", *flags], catch_exceptions=False)

    return simulate


def by_queue(result, field):
    return {each["queue"]: each[field] for each in json.loads(result.stdout)["by_queue"]}


def test_guarantee_is_reclaimed_whichever_namespaces_the_queues_list(run):
    queues = gang_queue("red", 8, namespaces=["same"]), gang_queue("blue", 8, namespaces=[])
    result = run(BORROWING, gang_queue("red", 0, namespaces=["same"]), queues[1])
    assert by_queue(result, "mean_wait_s") == {
        "blue": pytest.approx(0, abs=1),
        "red": pytest.approx(50, abs=1),
    }
    assert by_queue(result, "lost_gpu_hours")["red"] == pytest.approx(16 * 100 / 3600, abs=0.01)
    assert "GPU hours lost" in run(BORROWING, *queues, flags=()).stdout


def test_minimum_runtime_counts_from_the_start_and_not_from_the_submission(run):
    jobs = "first,0,500,2,8,red", "second,1,9000,2,8,red", "owed,600,50,1,8,blue"
    result = run(jobs, gang_queue("red", minRuntime="10m"), gang_queue("blue", 8))
    assert by_queue(result, "max_wait_s")["blue"] == pytest.approx(500, abs=2)


def test_without_a_file_the_column_only_groups_the_report(run):
    assert by_queue(run(BORROWING), "max_wait_s") == {"blue": 900, "red": 0}
    assert by_queue(run(["solo,0,1,1,8,"]), "jobs") == {}


def test_job_without_a_queue_is_in_the_one_that_catches_all_or_else_in_none(run):
    jobs = "solo,0,1,1,8,", "american,0,1,1,8,NA"
    assert by_queue(run(jobs, gang_queue("na")), "jobs") == {"": 1, "na": 1}
    assert by_queue(run(jobs, gang_queue("rest", namespaces=["*"])), "jobs") == {"rest": 2}


def test_pool_is_the_nodes_of_a_model_whatever_its_label(run):
    pool = {"name": "fast", "nodeSelector": {"example.com/card": "H100"}, "limit": {GPU: 0}}
    lost = {"name": "lost", "nodeSelector": {"zone": "a"}}
    report = json.loads(run(BORROWING[:1], gang_queue("red", pools=[pool, lost])).stdout)
    assert "limit of 0 nvidia.com/gpu in pool fast" in report["never_fit"][0]["reason"]
    assert [each.partition(";")[0] for each in report["notes"]] == [
        "pool lost of queue red has no node"
    ]


def test_another_projects_queue_is_found_by_its_name(run):
    queues = volcano_queue("red"), volcano_queue("blue", deserved={GPU: 8})
    result = run(BORROWING, *queues, flags=("--json", "--queues-from", "volcano"))
    assert by_queue(result, "evictions") == {"volcano/blue": 0, "volcano/red": 1}


@pytest.mark.parametrize(
    ("queues", "cause"),
    [
        ([gang_queue("red"), gang_queue("blues")], "line 3: queue 'Blue' is not in"),
        ([gang_queue("red"), gang_queue("blue", parent="red")], "line 2: queue red has children"),
        ([volcano_queue("red")], "holds no GangQueue; not read without --queues-from volcano"),
    ],
)
def test_queue_that_cannot_run_the_job_is_unusable_input(run, queues, cause):
    result = run(BORROWING, *queues)
    assert result.exit_code == 2
    assert cause in result.stderr
