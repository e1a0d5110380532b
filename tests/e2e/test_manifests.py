"""`kubectl apply -k manifests/` on the real API server, and what it installs at work."""

import copy
import os
import re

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
from tests.e2e.replica import NAMESPACE, install, kubectl, replica
from tests.e2e.scraping import samples
from tests.manifests.shipped import MANIFESTS, granted, needed, read

EXTENDER_ROLE = resource("rbac.authorization.k8s.io/v1", "ClusterRole", "gang-extender")
READ_LEASE = ("get", "coordination.k8s.io", "leases")


def phase(cluster, group):
    return cluster.get(group).get("status", {}).get("phase")


def test_installed_scheduler_schedules_reports_and_preempts_under_its_account(bare):
    install(bare)
    with replica(bare, "only") as pod:
        pod.start_scheduler()
        pod.start_extender()
        pod.becomes("active")
        assert wait_until(lambda: pod.passes("readinessProbe") and pod.passes("livenessProbe"), 20)
        assert pod.ask("POST", "/bind")[0] == 404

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


def test_alerts_use_only_series_that_the_extender_serves(idle):
    idle.start_extender()
    served = samples(idle)
    [alerts] = read("alerts.yaml")
    for rule in alerts["groups"][0]["rules"]:
        selectors = re.findall(r"(\w+_\w+)(?:\{(.*?)\})?", rule["expr"])
        assert selectors, rule["alert"]
        for name, matchers in selectors:
            labels = dict(re.findall(r'(\w+)="(.*?)"', matchers))
            found = any(s.name == name and labels.items() <= s.labels.items() for s in served)
            assert found, f"{rule['alert']}: /metrics has no {name} with {labels}"
