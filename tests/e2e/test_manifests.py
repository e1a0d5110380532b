"""`kubectl apply -k manifests/` on the real API server, and what it installs at work."""

import copy
import os
from itertools import product

from testbed import crds
from testbed.objects import (
    members,
    node,
    nodes,
    pod_group,
    priority_class,
    resource,
    volcano_group,
)
from testbed.waiting import wait_until
from tests.e2e.replica import NAMESPACE, SCHEDULER_PORT, install, kubectl, may, replica
from tests.manifests.shipped import MANIFESTS, granted, needed

EXTENDER_ROLE = resource("rbac.authorization.k8s.io/v1", "ClusterRole", "gang-extender")
READ_LEASE = ("get", "coordination.k8s.io", "leases")
POD_GROUPS, QUEUES = "podgroups.scheduling.x-k8s.io", "gangqueues.gang-extender.io"
READING, WRITING = {"get", "list", "watch"}, {"create", "update", "patch", "delete"}


def phase(cluster, group):
    return cluster.get(group).get("status", {}).get("phase")


def test_readmes_example_starts_whole_or_not_at_all_for_an_editor_of_its_namespace(bare):
    bare.start_controller_manager("clusterrole-aggregation", "job")
    install(bare)
    kubectl(bare, "create", "rolebinding", "team", "--clusterrole=edit", "--user=researcher")
    assert wait_until(lambda: may(bare, "researcher", "create", POD_GROUPS, "", "default"), 30)
    with replica(bare, "only") as pod:
        pod.start_scheduler()
        pod.start_extender()
        bare.start_scheduler()  # It would bind 7 pods that named no scheduler.
        bare.create(node("room-for-7", cpu="1750m"))
        bare.wait_for_scheduler()
        pod.becomes("active")

        kubectl(bare, "apply", "--as=researcher", "-f", MANIFESTS.parent / "examples/job.yaml")
        assert wait_until(lambda: len(bare.named("train")) == 8, 30)
        for member in bare.named("train"):
            bare.refused(member, "gang default/train", within=20)
        assert wait_until(lambda: "7 of 8 members fit" in pod.ask("GET", "/gangs")[1], 8)
        bare.expect("train", 0)
        bare.create(node("room-for-1", cpu="250m"))
        bare.expect("train", 8)
        assert "train" in kubectl(bare, "get", "podgroups", "--as=researcher")


def test_people_get_pod_groups_with_their_usual_role_and_the_extender_only_to_read(bare):
    def verbs(user, what, name="", namespace=""):
        return {verb for verb in READING | WRITING if may(bare, user, verb, what, name, namespace)}

    bare.start_controller_manager("clusterrole-aggregation")
    install(bare)
    for role in "view", "edit", "admin":
        kubectl(bare, "create", "clusterrolebinding", role, "--clusterrole", role, "--user", role)
    for user, allowed in ("view", READING), *((u, READING | WRITING) for u in ("edit", "admin")):
        assert wait_until(lambda u=user, a=allowed: verbs(u, POD_GROUPS, "", "ml") == a, 30), user
        for what in QUEUES, f"{QUEUES}/status", f"{POD_GROUPS}/status":
            assert verbs(user, what) == READING, (user, what)

    viewer = "--role=gang-scheduler-viewer", "--user=ada", f"--namespace={NAMESPACE}"
    kubectl(bare, "create", "rolebinding", "ada", *viewer)
    leases = "leases.coordination.k8s.io"
    assert wait_until(lambda: verbs("ada", "pods/proxy", "any:8889", NAMESPACE) == {"get"}, 8)
    assert verbs("ada", "pods", "", NAMESPACE) == {"list"}
    assert verbs("ada", leases, "gang-scheduler", NAMESPACE) == {"get"}
    assert not verbs("ada", leases, "other", NAMESPACE) | verbs("ada", "pods/proxy", "any", "ml")


def test_installed_scheduler_schedules_reports_and_preempts_under_its_account(bare):
    install(bare)
    with replica(bare, "only") as pod:
        pod.start_scheduler()
        pod.start_extender()
        pod.becomes("active")
        assert wait_until(lambda: pod.passes("readinessProbe") and pod.passes("livenessProbe"), 20)
        # pods/proxy reaches these two ports, with no credential.
        for method, verb in product(("GET", "POST"), ("filter", "prioritize", "bind", "preempt")):
            assert pod.ask(method, f"/{verb}")[0] == 404
        for path in "/metrics", "/configz", "/debug/flags/v", "/debug/pprof/profile":
            assert pod.ask("GET", path, SCHEDULER_PORT, "HTTPS")[0] == 403

        train, gang = (
            pod_group("train", 2),
            members("train", 2, gpus=8, schedulerName="gang-scheduler"),
        )
        bare.create(*nodes(2), train, gang[0])
        bare.refused(gang[0], "default/train", within=20)
        assert wait_until(lambda: "Waiting" in kubectl(bare, "describe", "podgroup/train"), 8)
        bare.create(gang[1])
        bare.expect("train", 2)
        assert wait_until(lambda: phase(bare, train) == "Scheduling", 8)

        urgently = {"schedulerName": "scheduler-plugins-scheduler", "priorityClassName": "high"}
        bare.create(priority_class("high", 100), pod_group("urgent", 2))
        bare.create(*members("urgent", 2, gpus=8, **urgently))
        bare.expect("urgent", 2, within=15)
        bare.expect("train", 0)
        assert wait_until(lambda: any(e["reason"] == "Evicted" for e in bare.events()), 8)

        assert [call.line for call in pod.network.calls if call.status in (401, 403)] == []
        # The account has kube-scheduler's roles too, which must not hide a gap in the extender's.
        asked = {needed(call.line) for call in pod.network.seen(agent="gang-extender")}
        assert asked - granted(bare.get(EXTENDER_ROLE)) == {READ_LEASE}


def test_pods_pass_the_restricted_standard_and_spread_over_the_usable_nodes(bare):
    linux = {"kubernetes.io/os": "linux"}
    closed = [{"key": "control-plane", "effect": "NoSchedule"}]
    bare.create(node("huge", cpu="640", labels=linux), node("closed", labels=linux, taints=closed))
    install(bare)
    bare.start_controller_manager("deployment", "replicaset")
    bare.start_scheduler()

    def hosts():
        return sorted(bare.placed(namespace=NAMESPACE).values())

    assert wait_until(lambda: hosts() == ["huge", "huge"], 30), bare.events(NAMESPACE)
    bare.create(node("small", cpu="1", labels=linux))
    bare.stays("gang-scheduler", 2, seconds=0.5, namespace=NAMESPACE)
    kubectl(bare, "delete", "pods", "--all", "--namespace", NAMESPACE, "--wait=false")
    assert wait_until(lambda: "small" in hosts(), 20), hosts()


def test_overlay_keeps_a_crd_that_is_there_and_may_turn_on_volcano_status(bare, tmp_path):
    theirs = copy.deepcopy(crds.PLUGINS)
    theirs["spec"]["names"]["shortNames"] = ["theirs"]
    bare.install_crd(theirs)
    bare.install_crd(crds.VOLCANO)
    before = bare.get(theirs)["spec"]
    base = os.path.relpath(MANIFESTS, tmp_path)
    overlay = f"resources: [{base}/scheduler]\ncomponents: [{base}/volcano-status]\n"
    (tmp_path / "kustomization.yaml").write_text(overlay)
    kubectl(bare, "apply", "-k", tmp_path)
    assert bare.get(theirs)["spec"] == before

    with replica(bare, "only") as pod:
        pod.start_scheduler()
        pod.start_extender()
        bare.create(group := volcano_group("train", 2))
        assert wait_until(lambda: phase(bare, group) == "Inqueue", 30)
