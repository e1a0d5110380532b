import pytest
from msgspec.structs import replace

from extender.core.api.records import Dialect, Membership, Owner, QueueSource
from tests.core.given import GPU, gang, given, group, members, nodes, pod
from tests.core.teams import of, parent, pool, queue, running, shown, statuses, waiting


def queue_of(cluster, *args, **details):
    return cluster.engine.view.queue_of(pod("p", *args, **details))


def test_pod_belongs_to_the_queue_that_lists_its_namespace_and_a_star_catches_the_rest():
    cluster = given(queue("red", namespaces=("red",)), queue("rest", namespaces=("*",)))
    assert [queue_of(cluster, namespace=each) for each in ("red", "blue")] == ["red", "rest"]
    assert queue_of(cluster, namespace="red", owner=Owner("DaemonSet", "d", "d")) == ""


def test_new_queue_for_a_namespace_takes_nobody_who_names_none():
    cluster = given(queue("old", created=1), queue("new", created=2))
    assert queue_of(cluster) == "old"
    assert cluster.engine.view.queue_of(*of("new", pod("p"))) == "new"


def test_label_on_the_pod_group_chooses_for_its_members_and_can_change():
    terms = group("train", 1, queue="blue")
    cluster = given(nodes(1), queue("red", created=1), queue("blue", created=2), terms)
    cluster.put(members("train", 1, on=["node-0"], gpus=8))
    assert [shown(cluster)[each].used.get(GPU) for each in ("red", "blue")] == [None, 8]
    cluster.put(replace(terms, queue="red"))
    assert [shown(cluster)[each].used.get(GPU) for each in ("red", "blue")] == [8, None]


@pytest.mark.parametrize(
    ("named", "why"),
    [
        ("blue", "queue blue does not list namespace default"),
        ("green", "queue green does not exist"),
        ("dept", "queue dept has children; only leaves run work"),
    ],
)
def test_naming_a_queue_that_is_not_open_to_it_is_refused(named, why):
    queues = queue("dept"), queue("red", parent="dept"), queue("blue", namespaces=("blue",))
    cluster = given(nodes(2), *queues, waiting(named, "train"), of(named, pod("solo")))
    assert cluster.filter("train-0").refusal == f"gang default/train: {why}"
    assert cluster.filter("solo").refusal == why


def test_refused_pods_are_woken_when_their_queue_comes():
    cluster = given(nodes(2), queue("red"), waiting("green", "train"), of("green", pod("solo")))
    assert not cluster.filter("train-0").nodes + cluster.filter("solo").nodes
    assert cluster.put(queue("green")).woken() == ["solo", "train-0"]


def test_without_queues_the_label_means_nothing():
    assert given(nodes(1), waiting("green", "train")).plan("train") == ["node-0"]


def test_members_that_name_two_queues_are_refused():
    terms, one, other = gang("train", 2)
    cluster = given(nodes(1), queue("red"), queue("blue"), terms, of("red", one), of("blue", other))
    assert "members disagree on their queue: blue, red" in cluster.filter("train-0").refusal


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ([queue("bad", 16, parent="gone")], "MissingParent"),
        ([queue("bad", 16, parent="bad")], "Cycle"),
        ([queue("bad", 16, parent="other"), parent("other", parent="bad")], "Cycle"),
        ([queue("bad", 16, 8)], "GuaranteeAboveLimit"),
        ([queue("bad", 8, 8, pools=(pool("h100", 16),))], "GuaranteeAboveLimit"),
        ([queue("bad", 16, 8, parent="good")], "GuaranteeAboveLimit"),
        ([queue("bad", 16, problem="spec.weight is 0")], "Invalid"),
    ],
)
def test_bad_queue_says_why_and_harms_no_other(bad, reason):
    work = running("good", "borrower", 0), waiting("bad", "train"), waiting("good", "small", gpus=0)
    cluster = given(nodes(1), queue("good"), bad, *work)
    found = statuses(cluster)
    assert (found["bad"].fault.reason, found["good"].fault) == (reason, None)
    assert (cluster.evicted(), cluster.plan("small")) == ([], ["node-0"])


def test_chain_of_any_length_is_cut():
    chain = [parent(f"q{n:04}", parent=f"q{n + 1:04}") for n in range(1500)]
    assert max(each.depth for each in shown(given(chain)).values()) == 15


def test_guarantees_beyond_the_cluster_are_reported_until_nodes_come():
    cluster = given(nodes(1), queue("red", 8), queue("blue", 8), queue("none"))
    found = statuses(cluster)
    assert "add up to 16 nvidia.com/gpu" in found["red"].overcommitted.message
    assert found["none"].overcommitted is None
    assert statuses(cluster.put(nodes(2)).wait(3))["red"].overcommitted is None


def test_children_beyond_their_parent_are_reported():
    cluster = given(nodes(4), parent("dept", 8), queue("red", 16, parent="dept"))
    assert statuses(cluster)["dept"].overcommitted.reason == "AboveParent"


def volcano_gang(name, in_queue):
    named = (Membership(Dialect.VOLCANO, name),)
    terms = group(name, 1, dialect=Dialect.VOLCANO, volcano_queue=in_queue)
    return [terms, pod(f"{name}-0", gpus=8, memberships=named)]


def test_volcano_queue_counts_only_on_request():
    theirs = parent("team", limit=0, source=QueueSource.VOLCANO)
    records = nodes(3), theirs, *(volcano_gang(each, each) for each in ("team", "default", "gone"))
    assert given(*records).plan("team")
    cluster = given(*records, queues_from=(QueueSource.VOLCANO,))
    assert "queue volcano/team past its limit" in cluster.filter("team-0").refusal
    assert "queue volcano/gone does not exist" in cluster.filter("gone-0").refusal
    assert cluster.plan("default")
