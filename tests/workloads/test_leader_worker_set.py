"""LeaderWorkerSet: the leader comes first, then its PodGroup, then the workers."""

from extender.core.api.records import Dialect
from tests.core.given import GPU
from tests.workloads.written import WHOLE_NODE, Cluster, annotated, node, nodes, pod, pod_group


def replica(index, min_member=3):
    leader, gang = f"llm-{index}", f"llm-{index}-6f7c"
    terms = {"minMember": min_member, "minResources": {"cpu": "12", GPU: "24"}}
    workers = [f"{leader}-1", f"{leader}-2"]
    return [
        pod(leader, WHOLE_NODE, "StatefulSet/llm", **annotated(gang)),
        pod_group(gang, f"Pod/{leader}", Dialect.VOLCANO, **terms),
        *(pod(name, WHOLE_NODE, f"StatefulSet/{leader}", **annotated(gang)) for name in workers),
    ]


def test_leader_waits_for_its_pod_group_and_starts_with_its_workers():
    leader, group, *workers = replica(0)
    cluster = Cluster(nodes(3), leader)
    assert "its PodGroup does not exist" in cluster.refusal("llm-0")
    # With exclusive topology it would end here: workers are created once the leader has a node.
    cluster.apply(group)
    assert "1 of 3 members exist" in cluster.refusal("llm-0")
    cluster.apply(workers)
    assert sorted(cluster.running) == ["llm-0", "llm-0-1", "llm-0-2"]


def test_each_replica_is_a_gang_of_its_own():
    cluster = Cluster(nodes(5), replica(0), replica(1))
    assert sorted(cluster.running) == ["llm-0", "llm-0-1", "llm-0-2"]
    cluster.apply(node("late"))
    assert len(cluster.running) == 6


def test_leader_ready_policy_starts_only_a_leader_whose_workers_will_have_room():
    first, second = replica(0, min_member=1), replica(1, min_member=1)
    cluster = Cluster(nodes(4), first[:2], second[:2])
    assert list(cluster.running) == ["llm-0"]
    cluster.apply(first[2:])
    assert list(cluster.running) == ["llm-0", "llm-0-1", "llm-0-2"]


def test_replica_that_kueue_groups_too_is_refused_with_both_names():
    leader, group, *_ = replica(0)
    leader["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] = "leaderworkerset-llm-0"
    leader["metadata"]["annotations"]["kueue.x-k8s.io/pod-group-total-count"] = "3"
    refusal = Cluster(nodes(3), leader, group).refusal("llm-0")
    assert 'different gangs, "llm-0-6f7c" and "leaderworkerset-llm-0"' in refusal
