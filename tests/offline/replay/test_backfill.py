from tests.core.given import START, gang, nodes
from tests.recording.recorded import Recorded, report, rewrite
from tests.server.timed import lasting, tenant


def test_word_that_a_binding_leaves_on_the_pod_is_a_decision(tmp_path):
    path, big = tmp_path / "run.jsonl", gang("big", 2, gpus=8)
    with Recorded(path, nodes(2), tenant(), big, reserve_after=1, direct_bind=True) as cluster:
        short = gang("short", 1, gpus=8, created=START + 5, rare=lasting(60))
        cluster.wait(5).put(short).wait(1)
    assert report(path)["differences"] == []

    def falsify(line):
        for effect in line.get("effects", ()):
            effect.pop("backfill", None)

    rewrite(path, falsify)
    [difference] = report(path)["differences"]
    assert difference["decision"] == "bind"
    assert "in room held for default/big until" in difference["replayed"]
