import json

import pytest

from testbed.objects import members, nodes, pod, pod_group
from tests.recording.recorded import replay

NAMES = ["node-0", "node-1"]
A, B = members("a", 2, gpus=8), members("b", 3, gpus=8)
for each in (*A, *B):
    each["metadata"]["uid"] = "uid-" + each["metadata"]["name"]


def offer(member):
    return {"Pod": member, "Nodes": None, "NodeNames": NAMES}


def bind(name, node):
    return {"PodName": name, "PodNamespace": "default", "PodUID": f"uid-{name}", "Node": node}


@pytest.fixture
def ask(tmp_path):
    cluster, calls = tmp_path / "cluster.json", tmp_path / "calls.jsonl"

    def ask(lines, *flags, pods=(*A, *B)):
        items = [*nodes(2), pod_group("a", 2), pod_group("b", 3), *pods]
        cluster.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
        texts = (line if isinstance(line, str) else json.dumps(line) + "\n" for line in lines)
        calls.write_text("".join(texts))
        return replay("--requests", calls, "-f", cluster, *flags)

    return ask


def test_each_call_is_answered_and_binds_wait_for_their_gang(ask):
    done = ask(
        [offer(A[0]), bind("a-0", "node-0"), offer(B[0]), offer(A[1]), bind("a-1", "node-1")]
    )
    assert done.exit_code == 0
    expected = (
        "line 1: filter default/a-0: passed node-0",
        "line 3: filter default/b-0: refused: gang default/b: 0 of 3 members fit",
        "line 4: filter default/a-1: passed node-1",
        "line 2: bind default/a-0: bound to node-0",
        "line 5: bind default/a-1: bound to node-1",
    )
    for line, start in zip(done.stdout.splitlines(), expected, strict=True):
        assert line.startswith(start)


def test_bind_whose_gang_never_comes_is_said_to_be_parked(ask):
    assert "line 1: bind default/a-0: still parked" in ask([bind("a-0", "node-0")]).stdout


def test_verb_is_taken_from_a_wrapper_or_from_keys_in_any_case(ask):
    lines = [
        {"verb": "prioritize", "body": offer(A[0])},
        {"pod": A[0], "nodes": {"items": nodes(2)}},
        {"Pod": pod("solo"), "NodeNameToMetaVictims": {"node-0": {"Pods": []}}},
    ]
    result = json.loads(ask(lines, "--json").stdout)
    assert result["calls"] == 3
    assert [each["verb"] for each in result["answers"]] == ["prioritize", "filter", "preempt"]
    assert result["answers"][0]["reply"]["scores"]["node-0"] == 10


def test_members_that_the_dump_lacks_are_known_from_their_calls(ask):
    first, second = ask([offer(A[0]), offer(A[1])], pods=()).stdout.splitlines()
    assert "1 of 2 members exist" in first
    assert "passed node-" in second


def test_dump_that_was_taken_after_the_calls_does_not_have_their_pods_bound(ask):
    bound = [
        member | {"spec": member["spec"] | {"nodeName": node}}
        for member, node in zip(A, NAMES, strict=True)
    ]
    assert ask([offer(A[0]), offer(A[1])], pods=bound).stdout.count("passed node-") == 2


def test_settings_apply(ask):
    assert "--scheduler-name" in ask([offer(A[0])], "--scheduler-name", "other").stdout


def test_cut_off_last_line_is_a_warning(ask):
    done = ask([offer(A[0]), json.dumps(offer(A[1]))[:-9]])
    assert (done.exit_code, len(done.stdout.splitlines())) == (0, 1)
    assert "calls.jsonl, line 2: cut off" in done.stderr


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("hello\n", "damaged"),
        ([1], "damaged"),
        ({"kind": "Pod"}, "not an extender call"),
        ({"verb": "dance", "body": {}}, "needs a"),
        ({"Pod": A[0]}, "neither NodeNames nor Nodes"),
        ({"PodName": "a-0"}, "the body lacks PodNamespace"),
    ],
)
def test_bad_line_is_named_with_its_cause(ask, line, cause):
    done = ask([offer(A[0]), line, offer(A[1])])
    assert done.exit_code == 2
    assert f"calls.jsonl, line 2: {cause}" in done.stderr


@pytest.mark.parametrize(
    "flags", [[], ["--requests", "x"], ["-f", "x"], ["--requests", "x", "-f", "y", "--gang", "a"]]
)
def test_flags_that_make_no_sense_together_are_refused(flags):
    done = replay(*flags)
    assert done.exit_code == 2
    assert "--requests" in done.stderr
