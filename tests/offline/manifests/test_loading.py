import json

import pytest

from extender.core.api.records import Budget, Dialect
from extender.offline.errors import InputError
from extender.offline.manifests import load
from tests.objects.damage import WRONG, changed, paths
from tests.offline.manifests.written import (
    GPU,
    manifest,
    node,
    pod,
    pod_group,
    priority_class,
    template,
    workload,
)


def test_api_group_tells_the_dialect_of_a_pod_group(loaded):
    versions = ("x-k8s.io/v1alpha1", "sigs.k8s.io/v1alpha1", "volcano.sh/v1beta1")
    records = loaded(*(pod_group("g", 2, f"scheduling.{each}") for each in versions)).records
    assert [each.dialect for each in records] == [Dialect.PLUGINS, Dialect.LEGACY, Dialect.VOLCANO]


def test_disruption_budgets_are_read(loaded):
    assert loaded(manifest("policy/v1", "PodDisruptionBudget", "b")).records == [
        Budget("default", "b")
    ]


def test_other_kinds_are_counted_and_namesakes_told_apart(loaded):
    result = loaded(
        *(manifest("v1", "Service", name) for name in "ab"),
        manifest("batch.volcano.sh/v1alpha1", "Job", "j"),
        pod_group("g", 1, "scheduling.run.ai/v2alpha2"),
    )
    assert result.records == []
    assert result.skipped == {
        "Job.batch.volcano.sh": 1,
        "PodGroup.scheduling.run.ai": 1,
        "Service": 2,
    }


def test_later_object_replaces_an_earlier_one_with_a_note_if_they_differ(loaded):
    assert loaded(node("n"), node("n")).notes == []
    result = loaded(node("n", gpus=8), node("n", gpus=4))
    assert [dict(record.allocatable)[GPU] for record in result.records] == [4]
    assert "Node n replaces" in result.notes[0]


def test_generated_names_differ(loaded):
    unnamed = pod(None, metadata={"generateName": "run-"})
    assert [record.name for record in loaded(unnamed, unnamed).records] == ["run-0", "run-1"]


def test_undated_objects_are_the_newest_in_the_order_of_the_files(loaded):
    dated = pod("old", metadata={"creationTimestamp": "2026-01-01T00:00:00Z"})
    first, old, second = loaded(pod_group("z", 1), dated, pod_group("a", 1)).records
    assert old.created < first.created < second.created


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (pod_group("g", 0), "PodGroup default/g: minMember 0 is not a positive number"),
        (pod_group("g", 1, None), "a PodGroup needs an apiVersion"),
        (node("n", gpus="some"), f'Node n: {GPU} allocatable "some" is not a quantity'),
        (pod("p", containers={}), "Pod default/p: spec.containers {} is not a list"),
        (priority_class("c", "high"), 'PriorityClass c: value "high" is not a whole number'),
    ],
)
def test_bad_value_is_named_with_its_file_and_object(loaded, bad, message):
    with pytest.raises(InputError, match=rf"cluster.yaml, line \d+: {message}"):
        loaded(node("good"), bad)


def test_wrong_value_anywhere_gives_sound_records_or_an_input_error(tmp_path):
    containers = [{"ports": [{"containerPort": 1}], "resources": {"requests": {"cpu": 1}}}]
    pods = template("g", initContainers=containers, hostNetwork=True, tolerations=[{"key": "a"}])
    owner = {"ownerReferences": [{"kind": "Job", "name": "j", "uid": "u", "controller": True}]}
    items = [
        workload("Job", "w", pods, parallelism=2, status={"conditions": [{"type": "Failed"}]}),
        pod("p", metadata=owner, resources={"limits": {"cpu": 1}}, priorityClassName="c"),
        priority_class("c", 1, globalDefault=True, preemptionPolicy="Never"),
        node("n"),
    ]
    file = tmp_path / "cluster.json"
    file.write_text(json.dumps(items))
    assert len(load([file]).records) == 6
    for path in paths(items):
        for value in WRONG:
            file.write_bytes(changed(items, path, value))
            try:
                assert not any(record.problem for record in load([file]).records)
            except InputError as error:
                assert str(error).startswith(str(file))
