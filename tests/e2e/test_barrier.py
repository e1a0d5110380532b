"""Where kube-scheduler holds a member back, the barrier keeps the gang whole all the same."""

from testbed.claims import device_claim, device_class, device_slice, exactly, sharing
from testbed.objects import HOSTNAME, labelled, members, nodes, pod, pod_group
from tests.e2e.scraping import parks


def test_gang_that_an_unjudged_claim_keeps_incomplete_binds_nobody_and_lets_go(rig):
    rig.create(*nodes(2), device_class(), device_slice("", 1), device_claim("link", exactly(2)))
    rig.create(pod_group("train", 2, scheduleTimeoutSeconds=3), pod("train-0", "train", gpus=8))
    rig.create(pod("train-1", "train", gpus=8, resourceClaims=sharing("link")))
    parks(rig, 1)
    rig.create(solo := pod("solo", gpus=8))
    rig.expect("solo", 1, within=15)
    rig.expect("train", 0)
    rig.delete(solo, device_slice("", 1))
    rig.create(device_slice("", 2))
    rig.expect("train", 2, within=25)


def test_members_with_required_affinity_to_a_sibling_follow_it(idle):
    # No patch makes kube-scheduler 1.34 retry a pod that failed on pod affinity, and nor does a
    # parked sibling. Only its sweep does, every 30 s, of the pods that have waited this long.
    idle.start_extender()
    idle.start_scheduler(idle.scheduler_config(), "--pod-max-in-unschedulable-pods-duration=10s")
    term = {"labelSelector": {"matchLabels": {"role": "leader"}}, "topologyKey": HOSTNAME}
    beside_leader = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    followers = members("train", 3, gpus=2, affinity=beside_leader)
    idle.create(*nodes(3), pod_group("train", 4), *followers)
    idle.refused(followers[-1], "affinity")
    idle.create(labelled(pod("train-leader", "train", gpus=2), {"role": "leader"}))
    idle.expect("train", 4, within=45)
    assert len(set(idle.placed("train").values())) == 1
