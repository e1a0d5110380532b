"""Whatever is wrong with an object, the result is a sound record or `Unreadable`."""

from functools import partial

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extender.core.api.records import Dialect, Phase
from extender.objects.budgets import decode_budget
from extender.objects.errors import Unreadable
from extender.objects.groups import decode_group
from extender.objects.nodes import decode_node
from extender.objects.pods import decode_pod
from tests.objects.claimed import CLAIMED_SAMPLES
from tests.objects.damage import WRONG, changed, paths
from tests.objects.written import FULL_POD, GROUP_LABEL, pod, raw

META = {"name": "x", "generation": 1, "labels": {"a": "b"}}
EXPRESSION = {"key": "a", "operator": "In", "values": ["b"]}
SAMPLES = {
    "pod": (decode_pod, FULL_POD),
    "node": (
        decode_node,
        {
            "metadata": META,
            "spec": {"unschedulable": True, "taints": [{"key": "a", "effect": "NoSchedule"}]},
            "status": {"allocatable": {"cpu": "1"}},
        },
    ),
    "group": (
        partial(decode_group, Dialect.VOLCANO),
        {
            "metadata": META,
            "spec": {"minMember": 2, "minTaskMember": {"ps": 1}, "minResources": {"cpu": "1"}},
            "status": {"phase": "Running", "running": 2},
        },
    ),
    "budget": (
        decode_budget,
        {
            "metadata": META,
            "spec": {"selector": {"matchLabels": {"a": "b"}, "matchExpressions": [EXPRESSION]}},
            "status": {"observedGeneration": 1, "disruptionsAllowed": 1},
        },
    ),
} | CLAIMED_SAMPLES


def can_be_recorded(record):
    return msgspec.json.decode(msgspec.json.encode(record), type=type(record)) == record


@pytest.mark.parametrize("kind", SAMPLES)
def test_wrong_value_anywhere_still_gives_a_sound_record(kind):
    decode, sample = SAMPLES[kind]
    for path in paths(sample):
        for value in WRONG:
            record = decode(changed(sample, path, value))
            assert record.name == sample["metadata"]["name"], (path, value)
            assert can_be_recorded(record), (path, value)


@pytest.mark.parametrize("kind", SAMPLES)
def test_null_is_tolerated_anywhere(kind):
    decode, sample = SAMPLES[kind]
    for path in paths(sample):
        problem = decode(changed(sample, path, None)).problem
        assert problem == "" or "is missing" in problem or 'operator ""' in problem, path


def test_fault_elsewhere_never_hides_which_gang_a_pod_names():
    for path in paths(FULL_POD):
        if path not in (("metadata", "labels"), ("metadata", "labels", GROUP_LABEL)):
            for value in WRONG:
                record = decode_pod(changed(FULL_POD, path, value))
                assert [membership.name for membership in record.memberships] == ["train"], (
                    path,
                    value,
                )


def test_unreadable_pod_keeps_all_else_and_names_the_field_and_value():
    record = decode_pod(changed(FULL_POD, ("spec", "containers", 0, "ports", 0, "hostPort"), "web"))
    assert (
        record.problem == 'spec.containers[0].ports[0].hostPort "web" is not a 32-bit whole number'
    )
    assert (record.uid, record.node, record.phase) == ("uid-0", "node-1", Phase.RUNNING)
    assert record.shape.requests == decode_pod(raw(FULL_POD)).shape.requests


def test_gang_named_by_a_number_is_still_named():
    record = pod(labels={GROUP_LABEL: 7})
    assert record.memberships[0].name == "7"
    assert record.problem == f"metadata.labels.{GROUP_LABEL} 7 is not a string"


def test_many_faults_make_a_short_problem():
    assert pod(containers=[7] * 500).problem.endswith("is not an object; and 497 more")


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize(
    "text",
    [
        *(b"", b"{", b"7", b"null", b"[]", b"{}", b"\xff\xfe"),
        *(b'{"metadata": 7}', b'{"metadata": {"name": ""}}', b'{"metadata": {"name": []}}'),
        pytest.param(b'{"a":' * 200_000, id="deep"),
    ],
)
def test_what_is_no_object_with_a_name_is_unreadable(kind, text):
    with pytest.raises(Unreadable):
        SAMPLES[kind][0](text)


@settings(max_examples=400)
@given(st.sampled_from(sorted(SAMPLES)), st.integers(0, 2000), st.binary(max_size=3))
def test_damaged_bytes_raise_nothing_but_unreadable(kind, position, damage):
    decode, sample = SAMPLES[kind]
    text = raw(sample)
    position %= len(text)
    try:
        record = decode(text[:position] + damage + text[position + 1 :])
    except Unreadable:
        return
    assert can_be_recorded(record)
