"""The walk through docs/queues.md, on the example's own file."""

from pathlib import Path

from msgspec.structs import replace

from extender.offline import manifests
from tests.core.given import GPU, gang, given, nodes
from tests.core.teams import shown

EXAMPLE = Path(__file__).parents[2] / "examples/queues.yaml"


def test_three_teams():
    cluster = given(nodes(8), list(manifests.load([str(EXAMPLE)]).records), direct_bind=True)
    jobs = {}

    def submit(team, name, size=2):
        made = gang(name, size, gpus=8, created=int(cluster.now))
        jobs[name] = [replace(each, namespace=team) for each in made]
        cluster.put(jobs[name]).wait(1)

    def use():
        return [shown(cluster)[each].used.get(GPU, 0) for each in ("vision", "speech", "ranking")]

    for name in "abcd":
        submit("vision", name)
    assert (use(), shown(cluster)["vision"].borrowed) == ([64, 0, 0], {GPU: 32})
    cluster.wait(3600)
    for team, victim in (("ranking", "d"), ("speech", "c")):
        submit(team, team)
        assert cluster.evicted() == [f"{victim}-0", f"{victim}-1"]
        cluster.delete(jobs[victim])
        submit("vision", f"{victim}-again")
    submit("ranking", "second")
    submit("ranking", "large", 3)
    assert (use(), cluster.evicted()) == ([32, 16, 16], [])
    assert "past its limit of 32 nvidia.com/gpu" in cluster.filter(jobs["large"][1]).refusal
    cluster.delete(jobs["speech"])
    assert use() == [48, 0, 16]
