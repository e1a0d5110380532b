"""Calls between the extender and the real API server are dropped, delayed and failed."""

import json
from contextlib import contextmanager

import pytest

from testbed.api import ApiError, address
from testbed.objects import members, nodes, occupants, pod, pod_group, resource
from testbed.waiting import wait_until
from tests.e2e.proxy import Proxy
from tests.e2e.scraping import metric

LAST_BINDING = "^POST .*/train-1/binding"


@pytest.fixture
def proxy(idle):
    """Only the extender goes through it."""
    with Proxy(idle) as proxy:
        idle.start("--kubeconfig", proxy.kubeconfig(idle.token), "--stale-after", 2)
        yield proxy


def gang(name, size, gpus=8):
    return pod_group(name, size), *members(name, size, gpus=gpus)


def state(rig, name):
    return json.loads(rig.ask("GET", f"/gangs/default/{name}")[1]).get("state")


def warnings(rig, name):
    """The messages by reason, as `kubectl describe` shows them on the object."""
    events = (event for event in rig.events() if event["involvedObject"]["name"] == name)
    return {event["reason"]: event["message"] for event in events if event["type"] == "Warning"}


def test_binding_that_fails_once_is_retried_and_nobody_hears_of_it(idle, proxy):
    faults = [
        proxy.harm("/train-0/binding", status=500, times=1),
        proxy.harm("/train-1/binding", status=429, times=1),
        proxy.harm("/train-2/binding", drops_call=True, times=1),
    ]
    idle.create(*nodes(3), *gang("train", 3))
    idle.expect("train", 3)
    assert [fault.hits for fault in faults] == [1, 1, 1]
    assert metric(idle, "gang_extender_bind_failures_total") == 0


def test_room_is_kept_while_a_binding_is_retried(idle, proxy):
    fault = proxy.harm(LAST_BINDING, status=503)
    idle.create(*nodes(2), *gang("train", 2))
    assert wait_until(lambda: fault.hits, 8)
    idle.create(*gang("rival", 1), pod("loner", gpus=8))
    assert wait_until(lambda: fault.hits >= 4 and state(idle, "rival") == "waiting", 8)
    proxy.mend()
    idle.expect("train", 2, within=15)
    assert idle.placed().keys() == {"train-0", "train-1"}


def test_binding_whose_reply_was_lost_is_not_counted_twice(idle, proxy):
    proxy.harm(LAST_BINDING, drops_reply=True, times=1)
    idle.create(*nodes(1), *gang("train", 2, gpus=2))
    assert wait_until(lambda: [c.status for c in proxy.seen(LAST_BINDING)] == [201, 409], 8)
    idle.create(*gang("too-big", 5, gpus=1), *gang("rest", 4, gpus=1))
    idle.expect("rest", 4)
    idle.expect("too-big", 0)
    assert state(idle, "train") == "running"
    assert metric(idle, "gang_extender_bind_failures_total") == 0


def test_binding_that_fails_for_good_is_reported_on_the_gang(idle, proxy):
    proxy.harm(LAST_BINDING, status=403)
    idle.create(*nodes(2), *gang("train", 2))
    assert wait_until(lambda: {"BindFailed", "Split"} <= warnings(idle, "train").keys(), 8)
    told = warnings(idle, "train")["BindFailed"]
    assert "train-1" in told and "the proxy says no" in told
    assert metric(idle, "gang_extender_gangs", state="split") == 1
    proxy.mend()
    idle.expect("train", 2, within=20)
    assert wait_until(lambda: metric(idle, "gang_extender_gangs", state="split") == 0, 5)


def test_slow_binding_holds_up_no_other_gang(idle, proxy):
    slow = proxy.harm(LAST_BINDING, delay=4)
    idle.create(*nodes(4), *gang("train", 2))
    assert wait_until(lambda: slow.hits, 8)
    idle.create(*gang("other", 2))
    idle.expect("other", 2)
    assert [call.status for call in proxy.seen(LAST_BINDING)] == [0]
    idle.expect("train", 2)


def test_wakes_status_and_events_that_fail_are_sent_again(idle, proxy):
    faults = [
        proxy.harm(pattern, status=500, times=2)
        for pattern in ("^PATCH .*/pods/", "^PATCH .*/podgroups/", "^POST .*/events")
    ]
    group, first, last = gang("train", 2)
    idle.create(*nodes(2), group, first)
    idle.refused(first, "default/train")
    assert wait_until(lambda: any(e["reason"] == "Waiting" for e in idle.events()), 8)
    idle.create(last)
    idle.expect("train", 2)
    assert wait_until(lambda: idle.get(group)["status"]["phase"] == "Scheduling", 8)
    assert [fault.hits for fault in faults] == [2, 2, 2]


def test_stale_cache_admits_no_new_gang_and_readyz_says_why(idle, proxy):
    """Only the watch of nodes is broken, so nothing else keeps the gang from being bound."""
    idle.create(*nodes(3), *gang("before", 1))
    idle.expect("before", 1)
    proxy.cut("^GET /api/v1/nodes")
    assert wait_until(lambda: metric(idle, "gang_extender_mode", mode="stale"), 10)
    status, why = idle.ask("GET", "/readyz")
    assert status == 503
    assert "stale" in why and "nodes" in why
    assert metric(idle, "gang_extender_cache_age_seconds") > 2
    assert idle.ask("GET", "/healthz")[0] == 200

    group, *pods = gang("train", 2)
    idle.create(group, *pods, pod("ordinary"))
    idle.refused(pods[1], "lost touch with the API server")
    idle.expect("ordinary", 1)
    idle.stays("train", 0)
    proxy.mend()
    idle.expect("train", 2, within=45)
    assert idle.ask("GET", "/readyz")[0] == 200


def test_what_changed_during_an_outage_is_acted_on_afterwards(idle, proxy):
    running, (group, *pods) = occupants(2), gang("train", 2)
    idle.create(*nodes(2), *running, group, *pods)
    assert wait_until(lambda: state(idle, "train") == "waiting", 8)
    proxy.cut()
    idle.delete(*running)
    idle.stays("train", 0)
    proxy.mend()
    idle.expect("train", 2, within=45)


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("9999-12-31T23:59:59-01:00", "9999-12-31T23:59:59Z"),
        ("0001-01-01T00:00:00+01:00", "0001-01-01T00:00:00Z"),
    ],
)
def test_status_with_an_odd_start_time_is_written_and_then_left_alone(rig, given, written):
    group, member = gang("odd", 1)
    rig.create(*nodes(1), group)
    rig.patch(group, {"status": {"scheduleStartTime": given}})
    assert wait_until(lambda: metric(rig, "gang_extender_cache_objects", resource="podgroups"), 8)
    rig.create(member)
    assert wait_until(lambda: rig.get(group)["status"].get("phase") == "Scheduling", 8)
    assert rig.get(group)["status"]["scheduleStartTime"] == written
    rig.stays("odd", 1)
    writes = rig.extender_writes()
    rig.stays("odd", 1)
    assert rig.extender_writes() == writes


@contextmanager
def denying_the_extender(rig, probe):
    """An admission policy against its updates, and against a dry run that shows it in force."""
    api = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["UPDATE"]}
    kinds = ["pods", "pods/status", "podgroups/status"]
    allowed = "request.userInfo.username != 'gang-extender' && !request.dryRun"
    policy = {
        "matchConstraints": {"resourceRules": [{**rule, "resources": kinds}]},
        "validations": [{"expression": allowed, "message": "denied by site policy"}],
    }
    policies = f"/apis/{api}/validatingadmissionpolicies"
    use = {"policyName": "lock", "validationActions": ["Deny"]}
    bindings = f"/apis/{api}/validatingadmissionpolicybindings"

    def is_in_force():
        try:
            rig.call("PATCH", f"{address(probe)}?dryRun=All", {"metadata": {"labels": {"a": "b"}}})
        except ApiError as error:
            return error.status == 422
        return False

    rig.create(probe)
    rig.call("POST", policies, resource(api, "ValidatingAdmissionPolicy", "lock", spec=policy))
    rig.call("POST", bindings, resource(api, "ValidatingAdmissionPolicyBinding", "lock", spec=use))
    try:
        assert wait_until(is_in_force, 20)
        yield
    finally:
        rig.call("DELETE", f"{bindings}/lock")
        rig.call("DELETE", f"{policies}/lock")
        assert wait_until(lambda: not is_in_force(), 20)


def test_denied_wake_and_status_are_reported_on_the_gang_with_the_servers_words(rig):
    def reported(write):
        lines = rig.log("extender").splitlines()
        told = f"gang default/train: cannot {write}"
        return any(told in line and "denied by site policy" in line for line in lines)

    group, first, last = gang("train", 2)
    with denying_the_extender(rig, pod("probe", schedulerName="nobody")):
        rig.create(*nodes(2), group, first)
        rig.refused(first, "default/train")
        assert wait_until(lambda: reported("write its status"), 8)
        rig.create(last)
        assert wait_until(lambda: reported("wake pod train-0"), 8)
