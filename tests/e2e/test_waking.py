"""kube-scheduler leaves a refused pod for five minutes. We wake it in time, and only for cause."""

import time

import pytest

from testbed.objects import GPU, members, nodes, pod, pod_group
from testbed.waiting import wait_until


@pytest.mark.parametrize("while_down", [True, False], ids=["while down", "afterwards"])
def test_pods_refused_before_a_restart_are_woken_when_their_cause_goes(rig, while_down):
    group, gang = pod_group("train", 2), members("train", 2)
    rig.create(*nodes(1), *gang)
    for member in gang:
        rig.refused(member, "PodGroup")
    rig.kill("extender")
    if while_down:
        rig.create(group)
    rig.start_extender()
    if not while_down:
        rig.stays("train", 0)
        rig.create(group)
    rig.expect("train", 2)


def test_message_on_a_waiting_pod_follows_the_cause(rig):
    gang = members("train", 3, gpus=8)
    rig.create(*nodes(2), gang[0])
    missing_group = rig.refused(gang[0], "PodGroup")
    rig.create(pod_group("train", 3))
    assert wait_until(lambda: rig.why(gang[0])["message"] != missing_group, 8)
    rig.create(*gang[1:])
    rig.refused(gang[0], GPU)


def test_waiting_gangs_cause_no_writes_even_while_other_pods_come_and_go(rig):
    incomplete, too_big = members("incomplete", 2), members("big", 3, gpus=8)
    rig.create(*nodes(2), pod_group("incomplete", 3), pod_group("big", 3), *incomplete, *too_big)
    rig.create(pod("groupless-0", "groupless"))

    def writes():
        ours = [write for write in rig.extender_writes() if "/pods/passing-" not in write]
        # Each new text of a refusal makes kube-scheduler write the pod.
        return ours, [item["metadata"]["resourceVersion"] for item in rig.pods()]

    def pass_through(name):
        rig.create(pod(name))
        rig.expect(name, 1)
        rig.delete(pod(name))

    def quiet():
        before = writes()
        time.sleep(2)
        return writes() == before

    # This retries every pod, so that the first one's message counts its later siblings too.
    pass_through("passing-first")
    assert wait_until(quiet, 10), rig.extender_writes()
    before = writes()
    assert any("/podgroups/big/status" in write for write in before[0])
    for index in range(10):
        pass_through(f"passing-{index}")
    time.sleep(2)
    assert writes() == before
