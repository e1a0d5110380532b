"""Queues of each kind, a GangQueue's status, and what pods and PodGroups say about queues."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from extender.core.api.records import (
    LONGEST_WAIT,
    Dialect,
    Finding,
    PastUse,
    Pool,
    QueueStatus,
    ScaleUp,
)
from extender.durations import parse_duration
from extender.objects.groups import decode_group
from extender.objects.queues import decode_elastic_quota, decode_gang_queue, decode_volcano_queue
from extender.objects.queues.status import conditions_after, status_fields
from extender.objects.scale_up import DELAY, OUR_DELAY
from testbed import objects
from testbed.objects import GPU, QUEUE_LABEL
from tests.objects.damage import WRONG, changed, paths
from tests.objects.written import pod, raw

POOL = {"name": "h100", "nodeSelector": {"model": "h100"}, "limit": {GPU: 0}}
FAULT = Finding("Cycle", "it is below itself")


def ours(**spec):
    return decode_gang_queue(raw(objects.gang_queue("red", 8, 16, **spec)))


def volcanos(name="batch", state="", **spec):
    queue = objects.volcano_queue(name, **spec) | {"status": {"state": state}}
    return decode_volcano_queue(raw(queue))


def written(status):
    return status_fields(status) | {"conditions": conditions_after([], status, 0)}


def test_gang_queue_keeps_its_zeros():
    queue = ours(parent="all", guarantee={"cpu": "0"}, weight=3, minRuntime="10m", pools=[POOL])
    assert (queue.key, queue.parent, queue.namespaces) == ("red", "all", ("red",))
    assert (queue.guarantee, queue.limit) == ((("cpu", 0),), ((GPU, 16),))
    assert (queue.weight, queue.min_runtime, queue.problem, queue.status) == (3, 600, "", None)
    assert queue.pools == (Pool("h100", (("model", "h100"),), (), ((GPU, 0),)),)


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ({"minRuntime": "1d"}, 'minRuntime "1d" is not a duration'),
        ({"weight": 0}, "weight 0 is not a positive number"),
        ({"namespaces": "red"}, 'spec.namespaces "red" is not a list'),
        ({"limit": {GPU: "16", "cpu": "-1"}}, 'cpu in limit "-1" is negative'),
        ({"limit": {GPU: "16", "requests.cpu": 1}}, '"requests.cpu" in limit is not a resource'),
        ({"pools": [{"name": "a"}]}, "pools[0] has no nodeSelector"),
    ],
)
def test_bad_field_is_a_problem_and_the_limit_stays(spec, problem):
    queue = ours(**spec)
    assert problem in queue.problem
    assert queue.limit == ((GPU, 16),)


def test_pool_without_a_name_of_its_own_still_limits():
    queue = ours(pools=[POOL, POOL, POOL | {"name": ""}])
    assert [each.name for each in queue.pools] == ["h100", "pools[1]", "pools[2]"]
    assert queue.problem == "pools[1] has the name of another pool; pools[2] has no name"


def test_elastic_quota_governs_only_what_it_names_in_its_own_namespace():
    quota = objects.elastic_quota("team", "ml", min={GPU: 8}, max={GPU: "16", "cpu": "0"})
    queue = decode_elastic_quota(raw(quota))
    assert (queue.key, queue.namespaces) == ("elastic-quota/ml/team", ("ml",))
    assert (queue.guarantee, queue.limit) == (((GPU, 8),), (("cpu", 0), (GPU, 16)))


def test_volcano_queue_is_guaranteed_the_larger_of_its_two_amounts():
    queue = volcanos(
        parent="root",
        deserved={GPU: 8, "cpu": 1, "deviceclass/gpu": 2, "memory.deviceclass/gpu": "8Gi"},
        guarantee={"resource": {GPU: 4, "cpu": 2}},
        capability={"cpu": 0, "memory": "0", "example.com/fpga": 0},
        weight=5,
        reclaimable=False,
    )
    devices = "deviceclass.resource.kubernetes.io/gpu"
    assert dict(queue.guarantee) == {GPU: 8, "cpu": 2000, devices: 2}
    assert queue.limit == (("example.com/fpga", 0),)
    assert (queue.key, queue.parent, queue.namespaces) == ("volcano/batch", "", ())
    assert (queue.weight, queue.is_reclaimable, queue.problem) == (5, False, "")


def test_volcanos_root_is_no_queue_and_one_that_is_not_open_starts_nothing():
    assert volcanos("root") is None
    assert volcanos(state="Open").limit == volcanos().limit == ()
    assert volcanos(state="Closing").limit == (("pods", 0),)


FULL = QueueStatus(((GPU, 9),), ((GPU, 1),), 2, PastUse(((GPU, 0.5),), 7.5, ((GPU, 1),)), FAULT)
AMOUNTS = {"cpu": "1"}


@pytest.mark.parametrize(
    ("decode", "body"),
    [
        (
            decode_gang_queue,
            objects.gang_queue("q", 1, 2, parent="p", weight=1, minRuntime="1m", pools=[POOL])
            | {"status": written(FULL)},
        ),
        (decode_elastic_quota, objects.elastic_quota("q", min=AMOUNTS, max=AMOUNTS)),
        (
            decode_volcano_queue,
            objects.volcano_queue("q", guarantee={"resource": AMOUNTS}, reclaimable=True, weight=1)
            | {"status": {"state": "Open"}},
        ),
    ],
)
def test_wrong_value_anywhere_leaves_a_record(decode, body):
    for path in paths(body):
        for value in (*WRONG, None):
            queue = decode(changed(body, path, value))
            assert queue.name == "q"
            assert not (queue.problem and decode is decode_gang_queue and path[0] == "status")


def by_resource(values):
    names = st.sampled_from(["cpu", "memory", GPU])
    return st.dictionaries(names, values).map(lambda each: tuple(sorted(each.items())))


amounts = by_resource(st.integers(1, 2**62) | st.integers(1, 2**20).map(lambda n: n << 30))
findings = st.none() | st.just(FAULT)
pasts = st.builds(PastUse, by_resource(st.floats(0, 2**62)), st.floats(0, 2**32), amounts)


@given(st.builds(QueueStatus, amounts, amounts, st.integers(0, 10**6), pasts, findings, findings))
def test_status_decodes_to_what_was_written(status):
    queue = objects.gang_queue("red") | {"status": written(status)}
    assert decode_gang_queue(raw(queue)).status == status


def test_status_without_its_conditions_has_yet_to_be_written():
    queue = objects.gang_queue("red") | {"status": status_fields(QueueStatus())}
    assert decode_gang_queue(raw(queue)).status is None


def test_condition_gets_a_new_time_only_on_a_transition_and_those_of_others_stay():
    theirs = {"type": "Billed", "status": "True"}
    first = conditions_after([theirs], QueueStatus(), 0)
    second = conditions_after(first, QueueStatus(fault=FAULT), 1)
    third = conditions_after(second, QueueStatus(fault=Finding("Invalid", "so")), 2)
    assert third[0] == theirs
    assert [(each["reason"], each["lastTransitionTime"][-3:]) for each in third[1:]] == [
        ("Invalid", "01Z"),
        ("GuaranteesFit", "00Z"),
    ]


def test_pod_group_names_a_queue_by_label_and_volcanos_also_in_its_spec():
    group = objects.labelled(objects.volcano_group("train", 1, queue="batch"), {QUEUE_LABEL: "red"})
    volcano, other = (decode_group(each, raw(group)) for each in (Dialect.VOLCANO, Dialect.PLUGINS))
    assert (volcano.queue, volcano.volcano_queue, other.volcano_queue) == ("red", "batch", "")
    plain = decode_group(Dialect.VOLCANO, raw(objects.volcano_group("train", 1)))
    assert plain.volcano_queue == "default"


@pytest.mark.parametrize(
    ("started", "scheduled", "waited"),
    [
        ("2026-01-01T00:10:00Z", "2026-01-01T00:00:05Z", 600),
        (None, "2026-01-01T00:00:05Z", 5),
        (None, None, 0),
        (None, "soon", 0),
        ("2025-01-01T00:00:00Z", "2026-01-01T00:00:05Z", 0),
        ("9999-01-01T00:00:00Z", None, LONGEST_WAIT),
    ],
)
def test_pod_has_waited_until_it_started_or_else_was_scheduled(started, scheduled, waited):
    condition = {"type": "PodScheduled", "status": "True", "lastTransitionTime": scheduled}
    fields = {
        "metadata": {"creationTimestamp": "2026-01-01T00:00:00Z"},
        "status": {"startTime": started, "conditions": [condition]},
    }
    bound = pod(nodeName="node-0", **fields)
    assert (bound.waited, bound.problem, pod(**fields).waited) == (waited, "", 0)


def test_our_delay_of_a_scale_up_is_told_from_a_users():
    marks = {}, {DELAY: OUR_DELAY}, {DELAY: "10m"}, {DELAY: ""}
    found = [pod(annotations=each).rare.scale_up_delayed_by for each in marks]
    assert found == [ScaleUp.NOBODY, ScaleUp.WE, ScaleUp.USER, ScaleUp.USER]
    assert parse_duration(OUR_DELAY) > 50 * 365 * 86400
