"""`queues`, and the queue in `gangs` and `explain`."""

import json

import pytest

from tests.cli.test_gangs import assert_fails, run
from tests.core.given import given, nodes
from tests.kube.scripted import Scripted, ok
from tests.server.staged import staged
from tests.server.teams import queue, shared


@pytest.fixture(scope="module")
def url():
    with staged(shared()) as url:
        yield url


def test_tree_has_guarantee_use_borrowing_and_waiting_work(url):
    assert run("queues", "--url", url).stdout.splitlines() == [
        "QUEUE           RESOURCE         GUARANTEE   LIMIT   USED   BORROWED   WANTED   WAITING",
        "research        nvidia.com/gpu   24          -       16     -          16       1",
        "  speech        nvidia.com/gpu   16          -       0      -          -        0",
        "  vision        nvidia.com/gpu   8           24      16     8          16       1",
        "    pool h100   nvidia.com/gpu   -           8       8      -          -",
        "stray           -                -           -       -      -          -        0",
        "",
        "queue stray is not valid: its parent gone does not exist",
    ]


def test_json_is_the_routes_answer(url):
    listed = json.loads(run("queues", "--json", "--url", url).stdout)
    assert [each["parent"] for each in listed] == ["", "research", "research", ""]


def test_gangs_and_explain_name_the_queue(url):
    head, first, _ = run("gangs", "--url", url).stdout.splitlines()
    assert (head.split()[7], first.split()[7]) == ("QUEUE", "vision")
    explained = run("explain", "vision/tune", "--url", url).stdout
    assert "queue: vision" in " ".join(explained.split())
    assert "past its limit of 24 nvidia.com/gpu" in explained


def test_no_queues_is_said_and_a_name_cannot_steer_the_terminal():
    with staged(cluster := given(nodes(1))) as url:
        assert run("queues", "--url", url).stderr == "no queues\n"
        cluster.put(queue("red", parent="\x1b[2J"))
        assert "its parent \\x1b[2J does" in run("queues", "--url", url).stdout


def test_extender_from_before_queues_is_named_as_the_cause():
    with Scripted() as server:
        server.says(ok({"Error": "no route for GET /queues"}, status=404))
        assert_fails(run("queues", "--url", server.url), 2, "new enough")
