"""A gang after its start: retries, scaling and second runs; and gangs that need no PodGroup."""

import time

from testbed.api import ApiError
from testbed.objects import (
    GPU,
    annotated,
    binding_policy,
    indexed_job,
    labelled,
    members,
    node,
    nodes,
    occupants,
    owned,
    pod,
    pod_group,
    priority_class,
    resource,
    template,
    volcano_group,
    volcano_pod,
)
from testbed.waiting import wait_until

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


def set_status(rig, status, pods):
    for item in pods:
        rig.patch(item, {"status": status})


def all_refused(rig, prefix, count, because):
    assert wait_until(lambda: len(rig.named(prefix)) == count, 30)
    for item in rig.named(prefix):
        rig.refused(item, because)


def test_job_whose_last_wave_is_below_the_minimum_completes(idle):
    idle.start_controller_manager("job")
    idle.start()
    job = indexed_job("work", 5)
    job["spec"]["parallelism"] = 4
    idle.create(*nodes(1), pod_group("work", 4), job)
    idle.expect("work", 4, within=30)

    def completes():
        set_status(idle, {"phase": "Succeeded"}, map(pod, idle.placed("work")))
        return "completionTime" in idle.get(job)["status"]

    assert wait_until(completes, 25, 0.3)


def test_second_job_on_a_running_pod_group_needs_its_own_minimum(idle):
    idle.start_controller_manager("job")
    idle.start()
    idle.create(*nodes(3), pod_group("nightly", 2), indexed_job("first", 2, "nightly", gpus=8))
    idle.expect("first", 2, within=30)
    idle.create(indexed_job("second", 2, "nightly", gpus=8))
    all_refused(idle, "second", 2, "default/nightly")
    idle.create(node("late"))
    idle.expect("second", 2)


def test_rolling_update_replaces_a_gang_one_member_at_a_time(idle):
    idle.start_controller_manager("deployment", "replicaset")
    idle.start()
    pods = template("web", gpus=8)
    spec = {"replicas": 2, "selector": {"matchLabels": pods["metadata"]["labels"]}}
    web = resource("apps/v1", "Deployment", "web", spec={**spec, "template": pods})
    idle.create(*nodes(3), pod_group("web", 2), web)

    def runs(version):
        set_status(idle, READY, map(pod, idle.placed("web")))
        versions = [item["metadata"]["labels"].get("version") for item in idle.named("web")]
        return versions == [version] * 2 and len(idle.placed("web")) == 2

    assert wait_until(lambda: runs(None), 30, 0.2)
    idle.patch(web, {"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}})
    assert wait_until(lambda: runs("2"), 15, 0.2)


def test_room_of_members_that_all_fail_is_kept_until_their_job_has_failed_for_good(idle):
    idle.start_controller_manager("job")
    idle.start()
    job = indexed_job("train", 2, gpus=8)
    idle.create(*nodes(2), pod_group("train", 2), job)
    idle.expect("train", 2, within=30)
    idle.create(pod_group("next", 1), *members("next", 1, gpus=8))
    set_status(idle, {"phase": "Failed"}, idle.named("train"))
    idle.stays("next", 0, seconds=3)
    idle.patch(job, {"spec": {"backoffLimit": 0}})
    idle.expect("next", 1, within=15)


def test_retry_joins_its_run_after_a_finished_member_has_gone_and_we_have_restarted(rig):
    gang = owned(members("train", 3), "run-1")
    rig.create(*nodes(1), pod_group("train", 3), *gang)
    rig.expect("train", 3)
    rig.patch(gang[0], {"status": {"phase": "Succeeded"}})
    rig.delete(gang[0])
    rig.patch(gang[1], {"status": {"phase": "Failed"}})
    rig.create(*owned([pod("retry-1", "train")], "run-1"))
    rig.expect("retry", 1)
    rig.kill("extender")
    rig.start_extender()
    rig.patch(pod("retry-1"), {"status": {"phase": "Failed"}})
    rig.create(*owned([pod("retry-2", "train")], "run-1"))
    rig.expect("retry", 2)


def test_gang_that_shrinks_lets_go_of_its_room_and_can_grow_again(rig):
    gang = owned(members("ray", 3, gpus=8), "cluster-1")
    group = pod_group("ray", 3, minResources={GPU: "24"}, scheduleTimeoutSeconds=3)
    rig.create(*nodes(3), group, *gang)
    rig.expect("ray", 3)
    rig.delete(*gang[1:])
    rig.create(pod("solo", gpus=8))
    rig.expect("solo", 1, within=15)
    rig.create(*owned([pod("again", "ray", gpus=8)], "cluster-1"))
    rig.expect("again", 1)


def test_editing_a_running_gangs_pod_group_neither_jumps_the_line_nor_takes_room(rig):
    polite = {**priority_class("polite", 50), "preemptionPolicy": "Never"}
    tenants, group = occupants(2), pod_group("low", 1)
    rig.create(*nodes(3), polite, *tenants, group, pod("low-0", "low", gpus=8))
    rig.expect("low", 1)
    rig.create(pod_group("high", 2), *members("high", 2, gpus=8, priorityClassName="polite"))
    rig.patch(group, {"spec": {"minMember": 3}})
    rig.create(pod("low-1", "low", gpus=8), pod("low-2", "low", gpus=8))
    rig.stays("low", 1)
    rig.delete(*tenants)
    rig.expect("high", 2)
    rig.patch(group, {"spec": {"minResources": {"cpu": "10000"}}})
    time.sleep(1)
    rig.create(pod("solo"))
    rig.expect("solo", 1)


def test_job_is_a_gang_by_its_annotation_or_else_by_gang_jobs(idle):
    idle.start_controller_manager("job")
    idle.start("--gang-jobs")
    elastic, plain = indexed_job("elastic", 3, "", gpus=8), indexed_job("plain", 2, "", gpus=8)
    annotated(elastic["spec"]["template"], {"gang-extender.io/min-members": "2"})
    idle.create(*nodes(1), elastic, plain)
    all_refused(idle, "elastic", 3, "default/elastic")
    all_refused(idle, "plain", 2, "default/plain")
    idle.patch(plain, {"spec": {"parallelism": 1}})
    idle.expect("plain", 1)
    idle.create(node("late-0"), node("late-1"))
    idle.expect("elastic", 2)


def test_two_jobs_do_not_take_half_of_a_resource_quota_each(idle):
    idle.start("--volcano-status")
    hard = {"cpu": "4"}
    quota = resource("v1", "ResourceQuota", "team", spec={"hard": hard})
    idle.create(*nodes(1), quota)
    idle.patch(quota, {"status": {"hard": hard, "used": {"cpu": "0"}}})
    first, second = (volcano_group(name, 3, minResources={"cpu": "3"}) for name in "ab")

    def is_let_in(group):
        return idle.get(group).get("status", {}).get("phase", "Pending") != "Pending"

    time.sleep(0.5)  # quotas and PodGroups come by different watches
    idle.create(first, second)
    assert wait_until(lambda: is_let_in(first), 8)
    pods = [volcano_pod(f"a-{index}", "a") for index in range(3)]
    idle.create(*pods)
    idle.expect("a", 3)
    assert not wait_until(lambda: is_let_in(second), 1)
    idle.delete(*pods, first)
    idle.patch(quota, {"status": {"used": {"cpu": "0"}}})
    assert wait_until(lambda: is_let_in(second), 8)


def test_urgent_workers_preempt_although_their_launcher_has_no_priority(rig):
    rig.create(*nodes(2), priority_class("high", 100), *occupants(2))
    rig.create(volcano_group("mpi", 3, priorityClassName="high"), volcano_pod("mpi-main", "mpi"))
    for index in range(2):
        rig.create(volcano_pod(f"mpi-{index}", "mpi", gpus=8, priorityClassName="high"))
    rig.expect("mpi", 3, within=15)


def test_members_are_nominated_while_their_victims_leave(rig):
    """An autoscaler buys a node for each unschedulable pod that has no nomination."""
    victims = occupants(2, terminationGracePeriodSeconds=300)
    rig.create(*nodes(2), priority_class("high", 100), *victims)
    rig.create(pod_group("urgent", 2), *members("urgent", 2, gpus=8, priorityClassName="high"))

    def nominated():
        return {item["status"].get("nominatedNodeName") for item in rig.named("urgent")}

    assert wait_until(lambda: nominated() == {"node-0", "node-1"}, 15), nominated()
    time.sleep(1)
    writes = len(rig.extender_writes())
    assert not wait_until(lambda: nominated() != {"node-0", "node-1"}, 3)
    assert rig.extender_writes()[writes:] == []
    rig.delete(*victims)
    rig.expect("urgent", 2)


def test_unready_pod_is_evicted_if_its_budget_allows_that(idle):
    idle.start_controller_manager("disruption-controller")
    idle.start()
    labels = {"app": "web"}
    sick = labelled(pod("sick", gpus=8, nodeName="only"), labels)
    terms = {"minAvailable": 1, "unhealthyPodEvictionPolicy": "AlwaysAllow"}
    terms["selector"] = {"matchLabels": labels}
    budget = resource("policy/v1", "PodDisruptionBudget", "web", spec=terms)
    idle.create(node("only"), priority_class("high", 100), sick, budget)
    idle.patch(sick, {"status": {**READY, "conditions": [{"type": "Ready", "status": "False"}]}})
    assert wait_until(lambda: idle.get(budget)["status"].get("expectedPods"), 20)
    idle.create(pod_group("urgent", 2), *members("urgent", 2, gpus=4, priorityClassName="high"))
    idle.expect("urgent", 2, within=15)


def is_denied(rig, name):
    target = {"kind": "Node", "name": "node-0"}
    path = f"/api/v1/namespaces/default/pods/{name}/binding?dryRun=All"
    try:
        rig.call("POST", path, resource("v1", "Binding", name, target=target))
    except ApiError as error:
        return "site policy" in str(error)
    return False


def test_gang_whose_bindings_are_denied_stops_evicting(rig):
    rig.create(*binding_policy("lock", "!object.metadata.name.startsWith('locked')"))
    rig.create(*nodes(2), priority_class("high", 100), pod("low-0", gpus=8), pod("low-1", gpus=8))
    rig.expect("low", 2)
    assert wait_until(lambda: is_denied(rig, "locked-0"), 10)
    rig.create(pod_group("locked", 2), *members("locked", 2, gpus=8, priorityClassName="high"))
    made = 2
    for tick in range(40):  # a controller replaces the victims, and an autoscaler is at work
        if len(rig.named("low")) < 2:
            rig.create(pod(f"low-{made}", gpus=8))
            made += 1
        if tick % 5 == 0:
            rig.create(node(f"cpu-{tick}", gpus=0))
        time.sleep(0.3)
    assert made == 4
