"""What `explain` prints, against the real routes and engine."""

from extender.core.api.records import Topology
from tests.cli.test_gangs import run
from tests.core.given import START, gang, given, node, nodes, occupants
from tests.server.staged import staged


def test_explanation_has_the_shortfall_its_holders_and_the_smallest_change(url):
    assert run("explain", "default/second", "--url", url).stdout.splitlines() == [
        "gang default/second: waiting, number 2 in the queue, waited 1m5s",
        "  why:           2 of 4 members fit",
        "                 short of nvidia.com/gpu",
        "                 gang default/first is ahead of it",
        "  starts:        unknown, since the run time of gang default/old, pod default/occupant-0 "
        "is undeclared or outrun",
        "  members:       4 pending; the minimum is 4",
        "  short by:      at least 16 nvidia.com/gpu",
        "  held by:       gang default/old         8 nvidia.com/gpu   running",
        "                 pod default/occupant-0   8 nvidia.com/gpu   running",
        "  behind:        default/first",
        "  binding:       through the barrier",
        "  to start it:   2 more nodes like node-0, beyond what the gangs ahead of it take",
        "                 or minMember 2 fits now",
    ]


def test_gang_that_runs_is_shown_with_its_nodes(url):
    assert run("explain", "default/old", "--url", url).stdout.splitlines() == [
        "gang default/old: running",
        "  members:     1 placed; the minimum is 1",
        "  placed on:   node-1",
    ]


def test_domain_that_comes_closest_is_named_with_what_it_lacks():
    fleet = [node(f"{rack}-{n}", labels={"rack": rack}) for rack, n in ("a0", "b0", "b1")]
    with staged(given(fleet, gang("wide", 3, gpus=8, topology=Topology("rack")))) as url:
        explained = run("explain", "default/wide", "--url", url).stdout
    assert "rack=b, which lacks at least 8 nvidia.com/gpu" in explained


def test_holders_and_gangs_ahead_that_are_not_named_are_counted():
    line = [gang(f"job-{n}", 1, gpus=8, created=START + n - 10) for n in range(8)]
    with staged(given(nodes(13), occupants(13), *line)) as url:
        said = " ".join(run("explain", "default/job-7", "--url", url).stdout.split())
    assert "running and 3 more behind: default/job-6, " in said
    assert "default/job-2 and 2 more" in said
