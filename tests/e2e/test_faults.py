"""Crashes, lost connections and bad input leave no gang half placed."""

import json
from signal import SIGKILL, SIGTERM

import pytest

from testbed import crds
from testbed.claims import behind_a_slow_volume, provision
from testbed.objects import members, nodes, pod, pod_group, resource
from testbed.rig import run
from testbed.waiting import wait_until
from tests.e2e.scraping import parks

SIGNALS = pytest.mark.parametrize("signal", [SIGKILL, SIGTERM], ids=lambda signal: signal.name)


def stuck_gang(rig, timeout=5):
    """Three members, of which two wait at the barrier for the volume of the first."""
    objects = behind_a_slow_volume("train", 3, gpus=8)
    rig.create(*nodes(3), pod_group("train", 3, scheduleTimeoutSeconds=timeout), *objects)
    parks(rig, 2)
    assert wait_until(lambda: "annotations" in rig.get(objects[1])["metadata"], 10)
    return objects[-3:]


@SIGNALS
def test_extender_may_end_while_members_wait(rig, signal):
    stuck_gang(rig)
    rig.kill("extender", signal)
    rig.start_extender()
    parks(rig, 2)
    rig.expect("train", 0)
    provision(rig)
    rig.expect("train", 3, within=30)


def test_sigterm_ends_the_extender_cleanly_without_waiting_for_parked_binds(rig):
    stuck_gang(rig, timeout=600)
    assert rig.kill("extender", SIGTERM, within=10) == 0
    rig.expect("train", 0)


def test_scheduler_may_restart_while_members_wait(rig):
    stuck_gang(rig)
    rig.kill("scheduler")
    provision(rig)
    rig.start_configured_scheduler()
    rig.expect("train", 3, within=30)


def test_deleted_members_no_longer_count(rig):
    _, *parked = stuck_gang(rig)
    rig.delete(*parked)
    provision(rig)
    rig.create(parked[0])
    rig.stays("train", 0)
    rig.create(parked[1])
    rig.expect("train", 3, within=20)


def test_api_server_may_restart(bare):
    gang = members("train", 2, gpus=8)
    bare.install_crd(crds.PLUGINS)
    bare.start()
    bare.create(*nodes(2), pod_group("train", 2), gang[0])
    bare.refused(gang[0], "default/train")
    bare.kill("apiserver")
    bare.start_apiserver()
    bare.create(gang[1])
    bare.expect("train", 2, within=60)


def test_crd_installed_later_is_picked_up(bare):
    gang = members("train", 2)
    bare.start()
    bare.create(*nodes(1), *gang)
    bare.refused(gang[1], "PodGroup")
    bare.install_crd(crds.PLUGINS)
    bare.create(pod_group("train", 2))
    bare.expect("train", 2, within=45)


def test_half_bound_gang_found_at_start_is_completed_first(idle):
    idle.create(*nodes(3), pod_group("a-first", 2), *members("a-first", 2, gpus=8))
    idle.create(pod_group("half", 3), pod("half-0", "half", gpus=8, nodeName="node-0"))
    idle.create(pod("half-1", "half", gpus=8), pod("half-2", "half", gpus=8))
    idle.start()
    idle.expect("half", 3)
    idle.expect("a-first", 0)


def test_bad_requests_are_refused_and_service_goes_on(rig):
    no_pod = json.dumps({"Pod": None, "NodeNames": ["node-0"]}).encode()
    for body in (b"", b"{", b"[]", b"\xff\xfe", b'{"Pod": 7}', no_pod, b"[" * 200_000):
        for verb in ("filter", "prioritize", "preempt", "bind"):
            status, text = rig.ask("POST", f"/{verb}", body)
            assert status == 400, (verb, body[:20], status)
            assert json.loads(text)["Error"]
    rig.create(*nodes(1), pod_group("train", 2), *members("train", 2))
    rig.expect("train", 2)


def test_unreadable_pod_group_is_refused_with_the_reason_while_others_go_on(rig):
    """The CRD's pattern lets a fraction into the exponent, but that is no quantity."""
    odd, member = pod_group("odd", 1, minResources={"cpu": "1e1.5"}), pod("odd-0", "odd")
    rig.create(*nodes(1), odd, member, pod_group("train", 2), *members("train", 2))
    assert "default/odd" in rig.refused(member, "1e1.5")
    rig.expect("train", 2)
    assert "1e1.5" in rig.log("extender")
    rig.patch(odd, {"spec": {"minResources": {"cpu": "1e1"}}})
    rig.expect("odd", 1)


def serve_with_token(rig, token, folder):
    config = json.loads(rig.kubeconfig.read_text())
    config["users"][0]["user"]["token"] = token
    (folder / "kubeconfig").write_text(json.dumps(config))
    done = run("serve", "--kubeconfig", folder / "kubeconfig", "--bind", rig.extender_address)
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    return done.stderr.splitlines()[-1]


def test_refused_credential_ends_serve_with_one_clear_line(idle, tmp_path):
    assert "credential" in serve_with_token(idle, "expired", tmp_path)


def test_missing_permission_ends_serve_with_one_clear_line(idle, tmp_path):
    idle.create(resource("v1", "ServiceAccount", "powerless"))
    path = "/api/v1/namespaces/default/serviceaccounts/powerless/token"
    token = idle.call("POST", path, {"spec": {}})["status"]["token"]
    assert "powerless" in serve_with_token(idle, token, tmp_path)
