import pytest

from extender.core.api.records import QueueSource
from extender.offline.errors import InputError
from testbed.objects import GPU, QUEUE_LABEL, elastic_quota, gang_queue, labelled, volcano_queue
from tests.offline.check.written import NODES, gang, outcomes, text
from tests.offline.manifests.written import pod, pod_group


def ours(name="red", *amounts, **spec):
    return gang_queue(name, *amounts, namespaces=["default"], **spec)


def borrower(minutes_ago=0):
    """A gang of queue blue on both nodes."""
    meta = {"namespace": "blue", "creationTimestamp": "2026-01-01T00:00:00Z"}
    status = {"phase": "Running", "startTime": f"2026-01-01T00:{59 - minutes_ago:02}:00Z"}
    group = pod_group("old", 2)
    group["metadata"] |= meta
    pods = (
        pod(f"old-{n}", "old", status, gpus=8, nodeName=f"node-{n}", metadata=meta) for n in "01"
    )
    return group, *pods, pod("clock", metadata={"creationTimestamp": "2026-01-01T00:59:00Z"})


def test_gang_over_its_limit_waits(checked):
    findings = checked(*NODES, ours("red", 0, 8), *gang("a", 1), *gang("b", 1))
    assert outcomes(findings) == {"a": "fits", "b": "waits"}
    assert "past its limit of 8" in findings.gangs[1].reason
    assert "in queue red" in text(findings)
    assert findings.queues[0].used[GPU] == 8


def test_gang_that_names_another_teams_queue_waits(checked):
    group, job = gang("a", 1)
    group["metadata"]["labels"] = {}
    findings = checked(*NODES, gang_queue("blue"), labelled(group, {QUEUE_LABEL: "blue"}), job)
    assert "queue blue does not list namespace default" in findings.gangs[0].reason


@pytest.mark.parametrize(("minutes_ago", "reclaims"), [(11, True), (9, False)])
def test_reclaim_is_shown_once_the_minimum_runtime_is_over(checked, minutes_ago, reclaims):
    queues = ours("red", 16), gang_queue("blue", minRuntime="10m")
    findings = checked(*NODES, *queues, *borrower(minutes_ago), *gang("a", 1))
    old, new = findings.gangs
    assert (new.reclaims, "to reclaim" in text(findings)) == (reclaims, reclaims)
    assert old.reason == ("would lose 2 members to gang default/a of queue red" if reclaims else "")


def test_ordinary_pod_that_would_reclaim_is_not_called_a_gang(checked):
    refused = {"conditions": [{"type": "PodScheduled", "status": "False"}]}
    notebook = pod("notebook", status=refused, gpus=1)
    [old] = checked(*NODES, ours("red", 16), gang_queue("blue"), *borrower(), notebook).gangs
    assert old.reason == "would lose 2 members to pod default/notebook of queue red"


def test_faults_and_overcommitment_are_noted(checked):
    notes = checked(*NODES, ours(parent="gone"), gang_queue("blue", 17)).notes
    assert [each.split(":")[0] for each in notes] == [
        "queue blue is overcommitted",
        "queue red is not valid",
    ]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"minRuntime": "1d"}, "GangQueue red: minRuntime"),
        ({"limits": {}}, "spec.limits is none of the fields parent,"),
    ],
)
def test_mistake_in_a_written_queue_is_unusable_input(checked, spec, cause):
    with pytest.raises(InputError, match=cause):
        checked(ours(**spec))


def test_other_projects_queues_count_only_on_request(checked):
    files = (
        *NODES,
        elastic_quota("team", max={GPU: 0}),
        volcano_queue("q", weight=-1),
        *gang("a", 1),
    )
    findings = checked(*files)
    assert (findings.fits, findings.skipped) == (True, {"ElasticQuota": 1, "Queue": 1})
    assert "not read without --queues-from volcano: 1 Queue" in findings.notes
    assert not checked(*files, queues_from=(QueueSource.ELASTIC_QUOTA,)).fits
