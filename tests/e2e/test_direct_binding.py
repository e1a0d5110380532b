"""`--direct-bind`: which gangs skip the barrier, and that kube-scheduler's late view harms none."""

import json
import math
from datetime import UTC, datetime

import pytest

from testbed import claims
from testbed.objects import (
    GROUP_LABEL,
    labelled,
    members,
    nodes,
    occupants,
    pod,
    pod_group,
    required,
    resource,
)
from testbed.rig import run
from testbed.waiting import wait_until
from tests.e2e.proxy import Proxy
from tests.e2e.scraping import metric, parks
from tests.soak.checks import check_apart, check_room


@pytest.fixture
def direct(idle):
    idle.start("--direct-bind")
    return idle


@pytest.fixture
def watch(idle, monkeypatch):
    """kube-scheduler's watch of pods, whose `lag` a test may set."""
    with Proxy(idle) as proxy:
        fault = proxy.harm(r"^GET /api/v1/pods\?.*watch=true")
        monkeypatch.setattr(idle, "kubeconfig", proxy.kubeconfig(idle.token))
        idle.start("--direct-bind")
        assert fault.hits
        yield fault
        fault.lag = 0


def releases(rig, binding):
    return metric(rig, "gang_extender_releases_total", binding=binding)


def way(rig, gang):
    told = json.loads(rig.ask("GET", f"/gangs/default/{gang}")[1])
    return told["binding"], told["barrier_because"]


def scheduled(rig):
    events = (e for e in rig.events() if e["source"].get("component") == "gang-extender")
    return sorted((e["type"], e["message"]) for e in events if e["reason"] == "Scheduled")


def shunning(gang):
    return required("podAntiAffinity", {GROUP_LABEL: gang})


def test_gang_is_bound_directly_and_events_metric_explain_and_replay_say_so(direct):
    direct.create(*nodes(3), *members("train", 3, gpus=8), pod_group("train", 3))
    direct.expect("train", 3)
    assert wait_until(lambda: len(scheduled(direct)) == 3, 8)
    assert scheduled(direct) == [
        ("Normal", f"Successfully assigned default/{name} to {node}")
        for name, node in sorted(direct.placed("train").items())
    ]
    assert (releases(direct, "direct"), releases(direct, "barrier")) == (1, 0)
    told = run("explain", "default/train", "--url", direct.url, "--json")
    assert json.loads(told.stdout)["binding"] == "direct"

    def story():
        done = run("replay", "--json", "--gang", "default/train", *direct.recordings)
        return json.loads(done.stdout or "{}")

    assert wait_until(lambda: "Bound" in [each["step"] for each in story().get("story", ())], 15)
    assert story()["differences"] == []


def test_gangs_with_an_unbound_volume_or_a_device_claim_go_through_the_barrier(direct):
    direct.create(*nodes(2), claims.device_class(), claims.device_slice("node-0", 2))
    direct.create(pod_group("disks", 2), *claims.behind_a_slow_volume("disks", 2))
    parks(direct, 1)
    assert way(direct, "disks") == ("barrier", "pod disks-0 has a volume that is not bound")
    claims.provision(direct)
    direct.expect("disks", 2, within=15)

    direct.create(claims.device_claim("gpus", claims.exactly(2)), pod_group("devices", 2))
    direct.create(*members("devices", 2, resourceClaims=claims.sharing("gpus")))
    direct.expect("devices", 2, within=20)
    assert claims.allocated_claims(direct) == ["gpus"]
    assert (releases(direct, "direct"), releases(direct, "barrier")) == (0, 2)
    assert scheduled(direct) == []


def test_members_with_affinity_to_an_unlike_sibling_do_not_wait_for_the_sweep(direct):
    followers = members("train", 3, gpus=2, affinity=required("podAffinity", {"role": "leader"}))
    direct.create(*nodes(3), pod_group("train", 4), *followers)
    direct.refused(followers[-1], "affinity")
    direct.create(labelled(pod("train-leader", "train", gpus=2), {"role": "leader"}))
    direct.expect("train", 4)
    assert len(set(direct.placed("train").values())) == 1


def test_pods_keep_off_members_that_kube_scheduler_has_not_seen(idle, watch):
    late = {"nodeSelector": {"open": "yes"}}
    rivals = [
        pod("rival-big", gpus=8, **late),
        pod("rival-shy", affinity=shunning("train"), **late),
    ]
    small = pod("small", **late)
    idle.create(*(fleet := nodes(2)), *rivals, small)
    idle.refused(small)

    watch.lag = math.inf
    idle.create(pod_group("train", 2), *members("train", 2, gpus=8))
    idle.expect("train", 2)
    for each in fleet:  # kube-scheduler now tries the three, on nodes that it believes empty.
        idle.patch(each, {"metadata": {"labels": {"open": "yes"}}})
    idle.expect("small", 1)
    assert wait_until(lambda: all("seen yet" in idle.why(p)["message"] for p in rivals), 8)
    idle.expect("rival", 0)

    watch.lag = 0
    idle.delete(*idle.named("train"))
    idle.expect("rival", 2, within=15)


def test_gang_that_loses_a_member_while_its_bindings_wait_is_not_bound(idle, monkeypatch):
    """Nor does an ordinary pod wait behind them."""
    with Proxy(idle) as proxy:
        slow = proxy.harm(r"^POST .*/pods/slow-.*/binding", delay=5)
        monkeypatch.setattr(idle, "extender_kubeconfig", proxy.kubeconfig(idle.token))
        idle.start("--direct-bind")
        idle.create(*nodes(2), *members("slow", 16), pod_group("slow", 16))
        assert wait_until(lambda: slow.hits == 16, 10)
        train = members("train", 3)
        idle.create(pod_group("train", 3), *train)
        assert wait_until(lambda: releases(idle, "direct") == 2, 4)
        idle.delete(train[0])
        idle.create(pod("solo"))
        idle.expect("solo", 1)
        assert idle.placed("slow") == {}
        idle.expect("slow", 16, within=15)
        idle.stays("train", 0)


def test_refusal_that_is_written_after_the_binding_leaves_the_gang_running(idle, monkeypatch):
    """It sets PodScheduled=False on a bound pod, which only a kubelet would put right."""
    with Proxy(idle) as proxy:
        late = proxy.harm(r"^PATCH .*/pods/train-0/status", delay=2)
        monkeypatch.setattr(idle, "kubeconfig", proxy.kubeconfig(idle.token))
        idle.start("--direct-bind")
        first, second = members("train", 2, gpus=8)
        idle.create(*nodes(2), pod_group("train", 2), first)
        assert wait_until(lambda: late.hits, 8)
        idle.create(second)
        idle.expect("train", 2)
        idle.refused(first)
        idle.create(pod("rival", gpus=8))
        idle.refused(pod("rival"))
        idle.stays("train", 2)
        assert json.loads(idle.ask("GET", "/gangs/default/train")[1])["state"] == "running"
        assert releases(idle, "direct") == 1


def test_pods_that_race_gangs_for_a_full_cluster_overbook_nothing(idle, watch):
    idle.create(*(fleet := nodes(4)), *occupants(4))
    for gang in "abc":
        idle.create(pod_group(gang, 2), *members(gang, 2, gpus=6))
        idle.create(pod(f"big-{gang}", gpus=4), pod(f"shy-{gang}", gpus=1, affinity=shunning(gang)))
    idle.refused(pod("shy-c"))
    watch.lag = 0.05

    def all_have_run():
        pods = idle.named("")
        check_room(fleet, pods)
        check_apart(pods)
        bound = [each for each in pods if each["spec"].get("nodeName")]
        waiting = {gang_of(each) for each in pods if each not in bound} - {None}
        idle.delete(*(each for each in bound if gang_of(each) not in waiting))
        return not pods

    # Only this deletes pods, and only after a look, so no overbooking escapes between two looks.
    assert wait_until(all_have_run, 60, step=1.5), idle.ask("GET", "/gangs")
    assert releases(idle, "direct") == 3


def gang_of(item):
    return item["metadata"].get("labels", {}).get(GROUP_LABEL)


def test_standby_binds_nothing_until_the_lease_is_its_own(idle):
    def held_by(host):
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        return {"holderIdentity": f"{host}_1", "renewTime": now, "leaseDurationSeconds": 600}

    lease = resource("coordination.k8s.io/v1", "Lease", "gangs", "default", spec=held_by("there"))
    idle.create(lease, *nodes(2), pod_group("train", 2), *members("train", 2, gpus=8))
    idle.start_extender("--direct-bind", "--follow-lease=default/gangs", "--lease-identity=here")
    idle.stays("train", 0)
    assert idle.extender_writes() == []
    idle.patch(lease, {"spec": held_by("here")})
    idle.expect("train", 2)
