"""The core scenarios again, on the oldest Kubernetes that is supported."""

import os

import pytest

import testbed.programs
from testbed import crds
from testbed.objects import HOSTNAME, labelled, members, nodes, pod, pod_group
from testbed.rig import Rig
from tests.e2e import (
    test_constraints,
    test_faults,
    test_gangs,
    test_manifests,
    test_preemption,
    test_upgrade,
    test_workloads,
)

OLDEST = "1.29.4"


@pytest.fixture(scope="module")
def programs():
    try:
        return testbed.programs.install(OLDEST)
    except testbed.programs.Unavailable as error:
        reason = f"no Kubernetes {OLDEST}: {error}"
    if os.environ.get("REQUIRE_K8S"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


@pytest.fixture(scope="module")
def shared(programs):
    with Rig(programs=programs, audit=True, record=True) as rig:
        assert rig.call("GET", "/version")["gitVersion"].startswith(f"v{OLDEST}")
        for crd in crds.ALL:
            rig.install_crd(crd)
        yield rig


def test_wake_reaches_members_that_failed_on_affinity_to_a_sibling(rig):
    """Newer schedulers ignore a patch of such a pod."""
    term = {"labelSelector": {"matchLabels": {"role": "leader"}}, "topologyKey": HOSTNAME}
    beside_leader = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    followers = members("train", 3, gpus=2, affinity=beside_leader)
    rig.create(*nodes(3), pod_group("train", 4), *followers)
    rig.refused(followers[-1], "affinity")
    rig.create(labelled(pod("train-leader", "train", gpus=2), {"role": "leader"}))
    rig.expect("train", 4, within=15)


def test_missing_device_api_is_told_once_and_leaves_volumes_judged(rig):
    rig.create(*nodes(2))
    test_upgrade.create_gang_with_a_claim(rig, "lost", exists=False)
    test_upgrade.create_gang_with_a_claim(rig, "train")
    rig.expect("train", 2, within=15)
    assert "a claim is not ready" in test_upgrade.reason(rig, "lost")
    [line] = test_upgrade.complaints(rig)
    assert "does not serve" in line and line.endswith("unjudged: device claims")


@pytest.mark.parametrize(
    "scenario",
    [
        test_gangs.test_pod_group_may_be_created_after_its_pods,
        test_gangs.test_interleaved_gangs_do_not_deadlock,
        test_constraints.test_gang_that_anti_affinity_rules_out_holds_up_nobody_and_starts_once_it_can,
        test_preemption.test_victim_gang_goes_whole_and_no_more_than_needed,
        test_preemption.test_ordinary_pod_preempts_a_loner_before_a_gang,
        test_workloads.test_pod_group_status_follows_the_members,
        test_faults.test_scheduler_may_restart_while_members_wait,
        test_gangs.test_gang_larger_than_any_thread_pool_starts_on_a_sampled_cluster,
    ],
)
def test_scenario_holds(scenario, rig):
    scenario(rig)


def test_manifests_install_a_working_scheduler(bare):
    test_manifests.test_installed_scheduler_schedules_reports_and_preempts_under_its_account(bare)
