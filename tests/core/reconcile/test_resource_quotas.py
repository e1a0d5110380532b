"""With `--volcano-status`, a PodGroup is let in only while its namespace's quota has room."""

from extender.core.api.effects import WriteStatus
from extender.core.api.records import Dialect, GroupStatus, Membership, ResourceQuota
from tests.core.given import START, amounts, given, group, nodes, pod


def quota(used=0):
    return ResourceQuota("default", "team", amounts(cpu=4), amounts(cpu=used))


def volcano(name, created=START, **fields):
    return group(
        name, 3, dialect=Dialect.VOLCANO, resources=amounts(cpu=3), created=created, **fields
    )


def member(name, gang):
    return pod(name, memberships=(Membership(Dialect.VOLCANO, gang),))


def phases(cluster):
    return [(each.group.name, each.status.phase) for each in cluster.wait(1).take(WriteStatus)]


def test_the_older_group_is_let_in_and_the_other_when_it_has_gone():
    cluster = given(nodes(1), quota(), volcano("a", START + 1), volcano("b"), volcano_status=True)
    assert phases(cluster) == [("a", "Pending"), ("b", "Inqueue")]
    assert "ResourceQuota team is short of cpu" in cluster.explain("a").reason
    assert phases(cluster.put(member("b-0", "b"), quota(used=1))) == []
    assert phases(cluster.delete("b-0", volcano("b")).put(quota())) == [("a", "Inqueue")]


def test_group_that_is_in_keeps_its_place_through_a_restart():
    groups = [
        volcano("a", status=GroupStatus("Pending")),
        volcano("b", START + 1, status=GroupStatus("Inqueue")),
    ]
    assert phases(given(nodes(1), quota(), groups, volcano_status=True)) == []


def test_group_is_let_in_when_the_quota_is_deleted():
    cluster = given(nodes(1), quota(used=2), volcano("a"), volcano_status=True)
    assert phases(cluster.delete(quota())) == [("a", "Pending"), ("a", "Inqueue")]


def test_explain_points_to_a_full_quota_when_members_are_missing():
    cluster = given(nodes(1), quota(used=3), group("train", 2), pod("train-0", "train"))
    assert "ResourceQuota" not in cluster.explain("train").reason
    assert (
        "ResourceQuota team is short of cpu" in cluster.put(quota(used=4)).explain("train").reason
    )
