"""LeaderWorkerSet: the leader comes first, then its PodGroup, then the workers."""

import pytest

from tests.workloads.written import GRACE, Cluster, Workload, marked, names, node, nodes, racks

SIZE_OF_3 = {"leaderworkerset.sigs.k8s.io/size": "3", "kueue.x-k8s.io/pod-group-total-count": "3"}


def replica(file="lws", name="a", attempt=0):
    """The leader, the PodGroups and the workers. Kueue's replica has no PodGroup."""
    made = Workload(file, name, attempt)
    leader = made.one("leader")
    size = int(leader["metadata"]["annotations"]["leaderworkerset.sigs.k8s.io/size"])
    groups = [] if file == "lws-kueue" else [made.one("group")]
    return leader, groups, made.many("worker", size - 1, first=1)


def test_leader_waits_for_its_pod_group_and_starts_with_its_workers():
    leader, groups, workers = replica()
    cluster = Cluster(nodes(4), leader)
    assert "its PodGroup does not exist" in cluster.refusal("a-0")
    cluster.apply(groups)
    assert "1 of 4 members exist" in cluster.refusal("a-0")
    cluster.apply(workers)
    assert cluster.running == names(leader, workers)


def test_each_replica_is_a_gang_of_its_own():
    leader, groups, workers = replica(name="a-1")
    siblings = [marked(item, {"leaderworkerset.sigs.k8s.io/name": "a"}) for item in workers]
    sibling_leader = marked(leader, {"leaderworkerset.sigs.k8s.io/name": "a"})
    sibling_leader["metadata"]["ownerReferences"] = replica()[0]["metadata"]["ownerReferences"]
    cluster = Cluster(nodes(7), *replica(), sibling_leader, groups, siblings)
    assert cluster.running == names(*replica())
    cluster.apply(node("late"))
    assert len(cluster.running) == 8


def remove(cluster, leader, groups, workers):
    """The leader owns the rest, so they are told to go only once it has gone."""
    cluster.terminate(leader)
    cluster.wait(GRACE)
    cluster.delete(leader, groups)
    cluster.terminate(workers)


@pytest.mark.parametrize("file", ["lws", "lws-kueue"])
def test_deleting_it_gives_no_split_warning(file):
    leader, groups, workers = replica(file)
    cluster = Cluster(nodes(4), leader, groups, workers)
    assert len(cluster.running) == 4
    remove(cluster, leader, groups, workers)
    cluster.wait(GRACE)
    cluster.delete(workers)
    assert not cluster.was_split()


@pytest.mark.parametrize("file", ["lws", "lws-kueue"])
def test_rolling_it_starts_the_new_replica_whole_and_gives_no_split_warning(file):
    leader, groups, workers = replica(file)
    cluster = Cluster(nodes(4), leader, groups, workers)
    remove(cluster, leader, groups, workers)
    new_leader, new_groups, new_workers = replica(file, attempt=1)
    cluster.apply(new_leader, new_groups)
    cluster.wait(2)
    cluster.delete(workers)
    assert cluster.running == []
    cluster.apply(new_workers)
    cluster.wait(GRACE)
    assert cluster.running == names(new_leader, new_workers)
    assert not cluster.was_split()


def test_leader_ready_policy_starts_only_a_leader_whose_workers_will_have_room():
    first, second = replica("lws-leader-ready", "a"), replica("lws-leader-ready", "b")
    cluster = Cluster(nodes(4), *first[:2], *second[:2])
    assert cluster.running == ["a-0"]
    cluster.apply(first[2])
    assert cluster.running == names(*first)


@pytest.mark.parametrize(("x", "y"), [(2, 3), (3, 2)])
def test_exclusive_leader_goes_to_a_domain_that_holds_its_whole_group(x, y):
    made, large = Workload("lws-exclusive"), "x" if x == 3 else "y"
    cluster = Cluster(racks(x=x, y=y), made.one("leader"), made.one("group"))
    assert cluster.places["a-0"].startswith(large)
    cluster.apply(made.many("worker", 2, first=1, nodeSelector={"rack": large}))
    assert len(cluster.running) == 3


def test_exclusive_leader_waits_while_no_domain_holds_its_whole_group():
    made = Workload("lws-exclusive")
    cluster = Cluster(racks(x=2, y=2), made.one("leader"), made.one("group"))
    assert cluster.running == []
    cluster.apply(node("y2", rack="y"))
    assert cluster.places["a-0"].startswith("y")


def test_leader_under_kueue_starts_alone_if_no_workers_come_and_they_are_then_a_gang():
    leader, _, workers = replica("lws-kueue")
    cluster = Cluster(nodes(4), leader)
    cluster.wait(4)
    assert cluster.running == []
    cluster.wait(2)
    assert cluster.running == ["a-0"]
    cluster.apply(workers[:2])
    assert cluster.running == ["a-0"]
    cluster.apply(workers[2])
    assert cluster.running == names(leader, workers)


def test_leader_under_kueue_does_not_start_alone_while_its_workers_wait_for_room():
    cluster = Cluster(nodes(3), *replica("lws-kueue"))
    cluster.wait(10)
    assert cluster.running == []


@pytest.mark.parametrize(("x", "y"), [(2, 3), (3, 2)])
def test_exclusive_leader_under_kueue_starts_alone_in_a_domain_that_holds_its_group(x, y):
    leader, large = Workload("lws-kueue-exclusive").one("leader"), "x" if x == 3 else "y"
    cluster = Cluster(racks(x=x, y=y), leader)
    cluster.wait(6)
    assert cluster.places["a-0"].startswith(large)
    # No worker was ever written beside this leader, so these are another replica's, made to match.
    workers = Workload("lws-kueue").many("worker", 2, first=1, nodeSelector={"rack": large})
    labels = {key: value for key, value in leader["metadata"]["labels"].items() if "group-" in key}
    cluster.apply([marked(item, labels, SIZE_OF_3) for item in workers])
    assert len(cluster.running) == 3


def test_replica_that_kueue_groups_too_is_the_gang_of_its_pod_group():
    leader, groups, workers = replica()
    kueues = replica("lws-kueue")[0]["metadata"]
    labels = {key: value for key, value in kueues["labels"].items() if key.startswith("kueue.")}
    pods = [marked(item, labels, kueues["annotations"]) for item in (leader, *workers)]
    cluster = Cluster(nodes(3), groups, pods)
    assert "gang default/a-0-rev0: 3 of 4 members fit" in cluster.refusal("a-0")
    cluster.apply(node("late"))
    assert cluster.running == names(pods)
