"""What people are shown."""

from extender.core.explain.pictures import Holder
from tests.core.given import GPU, START, amounts, gang, given, node, nodes, occupants, pod


def test_gangs_in_order_come_first_with_their_place_and_wait():
    waiting = gang("second", 3, gpus=8), gang("first", 3, gpus=8, created=START - 60)
    cluster = given(nodes(2), gang("a-running", 1, on=["node-0"]), *waiting)
    listed = cluster.engine.view.gangs(START + 10)
    assert [(each.name, each.state, each.place, each.waited) for each in listed] == [
        ("default/first", "waiting", 1, 70),
        ("default/second", "waiting", 2, 10),
        ("default/a-running", "running", None, None),
    ]


def test_explanation_says_what_is_short_who_holds_it_and_what_would_help():
    told = given(nodes(3), occupants(1, gpus=3), gang("train", 4, gpus=8)).explain("train")
    assert (told.fit, told.short) == (2, {GPU: 11})
    assert told.holders == [Holder("pod default/occupant-0", "running", {GPU: 3})]
    assert told.suggestions == ["2 more nodes like node-0", "minMember 2 fits now"]


def test_following_a_suggestion_starts_the_gang():
    cluster = given(node("cpu", gpus=0), node("gpu", gpus=4), gang("train", 7, gpus=2))
    assert cluster.explain("train").suggestions[0] == "3 more nodes like gpu"
    assert cluster.put(nodes(2, gpus=4)).plan("train") == []
    assert cluster.put(nodes(3, gpus=4)).plan("train")


def test_nodes_are_suggested_for_min_resources_too():
    cluster = given(nodes(1), gang("app", 1, resources=amounts(cpu=200)))
    assert cluster.explain("app").suggestions == ["3 more nodes like node-0"]


def test_node_table_shows_used_and_reserved_room():
    cluster = given(nodes(2), pod("x", gpus=2, node="node-1"), gang("train", 1, gpus=4))
    table = cluster.engine.view.nodes()
    assert (table.used[GPU], table.reserved[GPU]) == ([0, 2], [0, 4])


def test_unknown_gang_has_no_explanation():
    assert given(nodes(1)).explain("nobody") is None
