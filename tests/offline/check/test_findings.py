import pytest

from extender.core.api.settings import Placement
from extender.offline.check.findings import Outcome
from tests.offline.check.written import NODES, gang, outcomes, text
from tests.offline.manifests.written import (
    GPU,
    manifest,
    pod,
    pod_group,
    priority_class,
    template,
    workload,
)

LEGACY = "pod-group.scheduling.sigs.k8s.io"


def test_gang_that_fits_is_shown_node_by_node(checked):
    findings = checked(*NODES, *gang("train", 3, minimum=2))
    assert findings.fits
    assert text(findings).splitlines() == [
        "gang default/train: fits, with 2 members on 2 nodes",
        "  node-0: train-0",
        "  node-1: train-1",
        "  beyond the minimum, and so not placed: 1 member",
        "",
        "1 gang: 1 would start",
    ]


def test_gang_that_does_not_fit_is_told_what_is_short_and_who_holds_it(checked):
    findings = checked(*NODES, pod("occupant", gpus=3, nodeName="node-1"), *gang("train", 2))
    [verdict] = findings.gangs
    assert (findings.fits, verdict.short, verdict.plan) == (False, {GPU: 3}, {})
    assert f"short by: 3 {GPU}\n  held by pod default/occupant: 3 {GPU}" in text(findings)


@pytest.mark.parametrize(
    ("requests", "short"),
    [
        ({"cpu": "64001m"}, "1m cpu"),
        ({"cpu": 66}, "2 cpu"),
        ({"memory": "1536Mi"}, "1.5Gi memory"),
        ({"memory": 2**30 + 1}, "1.01Gi memory"),
    ],
)
def test_what_is_short_is_written_as_a_quantity(checked, requests, short):
    containers = [{"resources": {"requests": requests}}]
    assert f"short by: {short}\n" in text(checked(*NODES, *gang("g", 1, containers=containers)))


def test_gangs_compete_by_priority_and_then_in_the_order_of_the_files(checked):
    assert outcomes(checked(*NODES, *gang("z", 2), *gang("a", 2))) == {"z": "fits", "a": "waits"}
    urgent = [priority_class("high", 9), *gang("a", 2, priorityClassName="high")]
    assert outcomes(checked(*NODES, *gang("z", 2), *urgent)) == {"z": "waits", "a": "fits"}


@pytest.mark.parametrize(
    ("groups", "metadata"),
    [
        ([pod_group("g", 2)], {"labels": {"scheduling.x-k8s.io/pod-group": "g"}}),
        ([pod_group("g", 2, "scheduling.sigs.k8s.io/v1alpha1")], {"labels": {LEGACY: "g"}}),
        ([], {"labels": {f"{LEGACY}/name": "g", f"{LEGACY}/min-available": "2"}}),
        (
            [pod_group("g", 2, "scheduling.volcano.sh/v1beta1")],
            {"annotations": {"scheduling.k8s.io/group-name": "g"}},
        ),
        (
            [],
            {
                "labels": {"kueue.x-k8s.io/pod-group-name": "g"},
                "annotations": {"kueue.x-k8s.io/pod-group-total-count": "2"},
            },
        ),
    ],
)
def test_every_dialect_is_checked(checked, groups, metadata):
    job = workload("Job", "j", template(gpus=8, metadata=metadata), parallelism=2)
    assert outcomes(checked(*NODES, *groups, job)) == {"g": "fits"}
    assert outcomes(checked(NODES[0], *groups, job)) == {"g": "waits"}


@pytest.mark.parametrize(
    ("manifests", "reason"),
    [
        ([pod_group("g", 2)], "0 of 2 members exist"),
        ([pod("p", "g")], "its PodGroup does not exist"),
        ([pod_group("g", 2), pod("p", "g", nodeName="node-0")], "1 of 2 members exist"),
        (gang("g", 2, schedulingGates=[{"name": "kueue"}]), "not counting 2 with scheduling gates"),
        (gang("g", 2, nodeSelector={"pool": "gpu"}), "rules out 2 nodes"),
        ([pod_group("g", 1, minResources={"cpu": 500}), pod("p", "g")], "minResources"),
    ],
)
def test_gang_that_would_wait_has_the_reason(checked, manifests, reason):
    findings = checked(*NODES, *manifests)
    assert not findings.fits
    assert reason in findings.gangs[0].reason


def test_running_and_ended_gangs_are_only_counted(checked):
    findings = checked(
        *NODES,
        *(pod_group("running", 1), pod("a", "running", nodeName="node-0"), pod("b", "running")),
        *(pod_group("done", 1), pod("c", "done", nodeName="node-0", status={"phase": "Succeeded"})),
        pod_group("gone", 1, status={"phase": "Finished"}),
    )
    assert (findings.fits, text(findings)) == (True, "3 gangs: 1 running, 2 ended")


def test_replacement_completes_a_split_gang(checked):
    members = [pod("a", "g", gpus=8, nodeName="node-0"), pod("b", "g", gpus=8)]
    findings = checked(*NODES, pod_group("g", 2), *members)
    assert (findings.fits, findings.gangs[0].plan) == (True, {"b": "node-1"})


def test_eviction_is_reported_but_is_no_fit(checked):
    victim = [pod_group("low", 1), pod("low-0", "low", gpus=8, nodeName="node-0")]
    files = [*NODES, *victim, *gang("high", 2, priority=9)]
    findings = checked(*files)
    assert (findings.fits, outcomes(findings)) == (False, {"high": "waits", "low": "evicted"})
    assert "would start after evicting 1 pod: default/low-0" in text(findings)
    assert "gang default/low: would lose 1 member to gang default/high" in text(findings)
    assert "evicting" not in text(checked(*files, preemption=False))
    budget = manifest("policy/v1", "PodDisruptionBudget", "b", spec={"selector": {}})
    assert "evicting" not in text(checked(*files, budget))


def test_every_scheduler_name_is_ours_unless_some_are_given(checked):
    files = [*NODES, *gang("g", 2, schedulerName="volcano")]
    assert checked(*files).fits
    [verdict] = checked(*files, scheduler_names=("other",)).gangs
    assert verdict.outcome is Outcome.WAITS
    assert "--scheduler-name" in verdict.reason


@pytest.mark.parametrize(("placement", "nodes"), [(Placement.PACK, 1), (Placement.SPREAD, 2)])
def test_settings_bear_on_the_plan(checked, placement, nodes):
    [verdict] = checked(*NODES, *gang("g", 2, gpus=1), placement=placement).gangs
    assert len(set(verdict.plan.values())) == nodes


def test_what_was_not_judged_read_or_placed_is_said(checked):
    claims = gang("g", 1, resourceClaims=[{"name": "gpu"}])
    others = [manifest("v1", "Service", "s"), pod("solo"), pod("native", workloadRef={"name": "w"})]
    report = text(checked(*NODES, *claims, *others))
    assert "  not judged: device claims" in report
    assert "skipped: 1 Service" in report
    assert "in no gang, and so not placed: 1 pending pod" in report
    assert "own gang scheduling: 1 pending pod" in report


def test_files_without_nodes_or_gangs_say_so(checked):
    without_nodes = checked(*gang("g", 1))
    assert not without_nodes.fits
    assert "the files hold no Node" in text(without_nodes)
    assert text(checked(*NODES)) == "the files hold no gang"


def test_job_that_names_no_gang_is_one_with_gang_jobs(checked):
    job = workload("Job", "train", template(gpus=8, schedulerName="gangs"), parallelism=3)
    assert outcomes(checked(*NODES, job)) == {}
    [verdict] = checked(*NODES, job, gang_jobs=True).gangs
    assert (verdict.name, verdict.outcome, verdict.minimum) == ("default/train", Outcome.WAITS, 3)


def test_annotation_makes_a_gang_of_a_deployment(checked):
    pods = template(gpus=8, metadata={"annotations": {"gang-extender.io/min-members": "2"}})
    assert outcomes(checked(*NODES, workload("Deployment", "web", pods, replicas=3))) == {
        "web": Outcome.FITS
    }


def test_pods_in_a_dialect_that_is_not_read_get_one_note(checked):
    pods = template(metadata={"annotations": {"armadaproject.io/gangId": "g"}})
    notes = checked(*NODES, workload("Job", "train", pods, parallelism=20)).notes
    [note] = (each for each in notes if "armadaproject.io/gangId" in each)
    assert note.startswith("pod default/train-0, ")
