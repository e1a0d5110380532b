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
    told = given(nodes(4), occupants(2, gpus=3), gang("train", 4, gpus=8)).explain("train")
    assert (told.fit, told.short) == (2, {GPU: 6})
    assert told.holders == [Holder(f"pod default/occupant-{n}", "running", {GPU: 3}) for n in "01"]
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


def test_offer_counts_the_pods_that_only_kube_scheduler_has_placed():
    cluster = given(nodes(3), occupants(1), pod("next", gpus=8))
    view, parked = cluster.engine.view, pod("parked", gpus=8, node="node-1")
    assert view.offer(cluster.pod("next")) == ["node-1", "node-2"]
    assert view.offer(cluster.pod("next"), [parked]) == ["node-2"]


def test_gang_is_listed_with_the_counts_of_this_moment():
    cluster = given(nodes(3), occupants(3), gang("train", 3, gpus=8)).delete("occupant-0")
    assert "0 of 3 members fit" in cluster.filter("train-0").refusal
    assert "1 of 3 members fit" in cluster.engine.view.gang("default/train", cluster.now).reason


def test_oldest_wait_is_that_of_a_gang_that_waits_now():
    cluster = given(nodes(1), occupants(1), gang("train", 1, gpus=8, created=START - 60))
    assert cluster.engine.view.oldest_wait(START + 5) == 65
    cluster.delete("occupant-0").schedule("train-0")
    assert cluster.engine.view.oldest_wait(START + 5) == 0


def test_unused_min_resources_is_reserved_on_nodes_that_the_gang_may_use():
    fleet = [node("a"), *nodes(2, labels={"pool": "x"})]
    app = gang("app", 1, on=["node-0"], gpus=2, resources=amounts(gpus=12), selector={"pool": "x"})
    view = given(fleet, app).engine.view
    assert (view.nodes().reserved[GPU], view.nodes().anywhere[GPU]) == ([0, 6, 4], 10)
    assert view.held_idle()[GPU] == view.usage().reserved[GPU] == 10


def test_room_that_is_reserved_while_in_use_is_not_idle():
    cluster = given(nodes(1), occupants(1, gpus=6), gang("urgent", 1, gpus=8, priority=9))
    view = cluster.engine.view
    assert (view.nodes().awaited[GPU], view.held_idle()[GPU]) == ([6], 2)
