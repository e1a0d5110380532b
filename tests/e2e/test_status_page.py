"""The status page in a real browser, beside the real API server."""

from signal import SIGCONT, SIGSTOP

from testbed.objects import GPU, members, node, nodes, occupants, pod_group
from testbed.waiting import wait_until
from tests.e2e.scraping import metric


def test_totals_and_metrics_agree_with_the_api_server(rig, tab):
    down = node("down", taints=[{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}])
    rig.create(*nodes(3), down, *occupants(1, gpus=6))
    rig.create(pod_group("app", 1, minResources={GPU: "12"}), *members("app", 1))
    rig.expect("app", 1)
    rig.create(pod_group("train", 1), *members("train", 1, gpus=8))
    rig.refused(members("train", 1)[0], "short of")
    tab.open(rig.url)
    tab.wait_for("#totals", "used 6 reserved 12 free 6 out of service 8")
    assert metric(rig, "gang_extender_held_idle", resource=GPU) == 12
    assert metric(rig, "gang_extender_oldest_wait_seconds") > 0

    rig.call("PATCH", "/api/v1/nodes/node-0/status", {"status": {"allocatable": {GPU: "0"}}})
    tab.wait_for("#totals", "used 6 reserved 12 free 4 out of service 8")


def test_api_server_that_hangs_or_dies_is_reported_and_the_notice_stays_in_view(bare, tab):
    bare.create(*nodes(3))
    bare.start_extender("--stale-after", 600)
    tab.open(bare.url, height=200)
    tab.wait_for("#free", "24")

    bare.running["apiserver"].send_signal(SIGSTOP)
    tab.wait_for("#notice", "The API server is lost")
    tab.run("scrollTo(0, document.body.scrollHeight)")
    assert tab.run("scrollY") > 100
    assert 0 <= tab.run("notice.getBoundingClientRect().top") < 50
    bare.running["apiserver"].send_signal(SIGCONT)
    assert wait_until(lambda: not tab.texts("#notice"), 20)

    bare.kill("apiserver")
    tab.wait_for("#notice", "The API server is lost")
    assert tab.texts("#mode") == ["cut off"]
