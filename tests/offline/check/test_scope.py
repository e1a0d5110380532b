import pytest

from extender.offline.errors import InputError
from tests.offline.check.written import NODES, gang, outcomes, text
from tests.offline.manifests.gang_workloads import (
    leader_worker_set,
    pytorch_job,
    ray_job,
    stored,
    whole_node,
)
from tests.offline.manifests.written import node, pod, pod_group, workload


def test_one_gang_is_answered_for_but_still_competes_with_the_others(checked):
    findings = checked(*NODES, *gang("theirs", 2), *gang("mine", 1), only="default/mine")
    assert (findings.fits, outcomes(findings)) == (False, {"mine": "waits"})


def test_workload_s_name_stands_for_all_its_gangs(checked):
    written = *NODES, leader_worker_set(2, replicas=2)
    findings = checked(*written, only="default/train")
    assert outcomes(findings) == {"train-0": "fits", "train-1": "waits"}
    assert checked(*written, only="default/train-0").fits


def test_notes_on_other_workloads_are_left_out(checked):
    assert checked(*NODES, *gang("mine", 1), pytorch_job(2), only="default/mine").notes == []


@pytest.mark.parametrize("theirs", [ray_job(), pytorch_job(10**6), pytorch_job(-1)])
def test_somebody_else_s_workload_in_a_dump_is_only_noted(checked, theirs):
    mine = *NODES, *gang("mine", 2)
    findings = checked(stored(theirs), *mine, only="default/mine")
    assert findings.fits
    assert "left out: " in text(findings)
    for written, only in (stored(theirs), None), (stored(theirs), "default/train"):
        with pytest.raises(InputError, match="default/train"):
            checked(written, *mine, only=only)
    with pytest.raises(InputError, match="default/train"):
        checked(theirs, *mine, only="default/mine")


def test_other_work_that_is_suspended_in_the_cluster_stays_so(checked):
    def half(name):
        return stored(workload("Job", name, whole_node("theirs"), suspend=True))

    files = *NODES, pod_group("theirs", 2), half("a"), half("b"), *gang("mine", 2)
    assert outcomes(checked(*files)) == {"theirs": "fits", "mine": "waits"}
    assert outcomes(checked(*files, only="default/mine")) == {"mine": "fits"}
    for name in "default/theirs", "default/a":
        assert outcomes(checked(*files, only=name)) == {"theirs": "fits"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("default/trian", r"did you mean default/train\?"),
        ("default/zzz", "they hold default/eval, default/train"),
        ("default/plain", "Job default/plain: its pods are in no gang"),
    ],
)
def test_name_of_no_gang_is_unusable(checked, name, message):
    with pytest.raises(InputError, match=message):
        checked(*gang("train", 1), *gang("eval", 1), workload("Job", "plain"), only=name)


def test_holders_that_are_not_named_are_counted(checked):
    holders = [pod(f"p{n}", gpus=1, nodeName="n") for n in range(16)]
    findings = checked(node("n", 16), *holders, *gang("mine", 1, gpus=16))
    assert text(findings).count("held by") == 3
    assert "  and 13 more\n" in text(findings)
