"""What `explain` says would start a gang does start it."""

from extender.core.api.records import HOSTNAME
from tests.core.given import START, amounts, gang, given, nodes


def test_more_nodes_cover_min_resources_too():
    cluster = given(nodes(2), gang("g", 4, gpus=8, resources=amounts(gpus=48)))
    assert cluster.explain("g").suggestions[0] == "4 more nodes like node-0"
    assert not cluster.put(nodes(3, "new")).plan("g")
    assert cluster.put(nodes(4, "new")).plan("g")


def test_no_new_node_helps_a_member_that_names_its_node():
    cluster = given(nodes(2), gang("g", 2, gpus=8, selector={HOSTNAME: "node-0"}))
    assert cluster.explain("g").suggestions == ["minMember 1 fits now"]


def test_gang_behind_another_is_told_that_the_other_takes_new_nodes_first():
    cluster = given(nodes(2), gang("first", 4, gpus=8, created=START - 5), gang("g", 4, gpus=8))
    assert [cluster.explain(name).suggestions[0] for name in ("first", "g")] == [
        "2 more nodes like node-0",
        "2 more nodes like node-0, beyond what the gangs ahead of it take",
    ]
