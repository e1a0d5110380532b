"""What a real run leaves in its recording. That it replays alike is checked after every test."""

import json
from signal import SIGTERM

from testbed.objects import annotated, members, nodes, pod_group
from testbed.rig import run


def test_recording_keeps_no_secret_and_shows_what_a_setting_would_change(rig):
    first, second = members("a", 2, gpus=8), members("b", 2, gpus=8)
    annotated(first[0], {"example.com/note": "hunter2"})["spec"]["containers"][0].update(
        env=[{"name": "TOKEN", "value": "hunter2"}], command=["login", "hunter2"]
    )
    rig.create(*nodes(2), pod_group("a", 2), pod_group("b", 2), *first)
    rig.expect("a", 2)
    rig.create(*second)
    rig.refused(second[1])
    rig.delete(*first)
    rig.expect("b", 2)
    rig.kill("extender", SIGTERM)
    [recording] = rig.recordings
    assert "hunter2" not in recording.read_text()

    def replay(*flags):
        done = run("replay", recording, "--json", *flags)
        return done.returncode, json.loads(done.stdout)

    status, report = replay("--lookup", "selector")
    assert (status, report["differences"]) == (0, [])
    assert report["calls"] >= 8  # a filter and a bind for each of four pods
    status, report = replay("--scheduler-name", "other")
    assert status == 1
    assert report["differences"]
