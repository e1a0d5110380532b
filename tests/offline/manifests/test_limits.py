import json

import pytest

from extender.offline.errors import InputError
from extender.offline.manifests import files, limits, load
from tests.offline.manifests.written import node, pods_in, save, workload

SERVICE = '{"kind": "Service"}'
ELEVEN = {
    "JSON array": f"[{', '.join([SERVICE] * 10)}]",
    "typed list": json.dumps({"kind": "PodList", "items": [{}] * 10}),
    "lists of nothing": json.dumps([[[]]] * 5),
    "appended JSON": SERVICE * 11,
    "JSON between dashes": f"{SERVICE}\n---\n" * 11,
    "YAML list": "kind: List\nitems:\n" + "- {}\n" * 10,
    "YAML documents": "---\nkind: Service\n" * 11,
    "empty documents": "---\n" * 11,
    "aliases": "- &a {kind: Service}\n" + "- *a\n" * 9,
}


@pytest.mark.parametrize("text", ELEVEN.values(), ids=ELEVEN)
def test_objects_are_counted_however_they_are_written(tmp_path, monkeypatch, text):
    monkeypatch.setattr(limits, "MAX_OBJECTS", 10)
    (tmp_path / "input").write_text(text)
    with pytest.raises(InputError, match=r"input, line .*: more than the limit of 10 objects"):
        load([tmp_path / "input"])


@pytest.mark.parametrize(
    ("start", "item", "times", "limit"),
    [
        ('{"kind": "List", "items": [', "{},", 12_500_000, "25,000,000 values in one JSON"),
        ("", "{}", 25_000_001, "25,000,000 values in one JSON"),
        ("items:\n", "- {}\n", 1_700_000, "5,000,000 values in one YAML"),
        ("items: [", "0,", 5_000_000, "5,000,000 values in one YAML"),
        ("", "---\n", 5_000_001, "5,000,000 values in one YAML"),
    ],
)
def test_file_of_too_many_values_is_not_parsed(tmp_path, monkeypatch, start, item, times, limit):
    for parser in ("json_documents", "yaml_documents"):
        monkeypatch.setattr(files, parser, lambda *_: pytest.fail("it was parsed"))
    (tmp_path / "input").write_text(start + item * times)
    with pytest.raises(InputError, match=f"input: more than the limit of {limit}"):
        load([tmp_path / "input"])


@pytest.mark.parametrize("text", [SERVICE, "kind: Service\n"])
@pytest.mark.parametrize("unit", ["files", "objects", "values"])
def test_limits_hold_over_all_files(tmp_path, monkeypatch, unit, text):
    paths = [tmp_path / f"{name}.yaml" for name in "abc"]
    for path in paths:
        path.write_text(text)
    monkeypatch.setattr(limits, f"MAX_{unit.upper()}", 2)
    assert load(paths[:2]).skipped == {"Service": 2}
    for too_many in (paths, [tmp_path]):
        with pytest.raises(InputError, match=f"more than the limit of 2 {unit}"):
            load(too_many)


def test_limits_leave_room_for_the_largest_cluster_that_kubernetes_supports():
    objects = 150_000 + 5_000
    assert min(limits.MAX_FILES, limits.MAX_OBJECTS) > objects
    assert limits.MAX_VALUES / objects > 600


@pytest.mark.parametrize(
    ("kind", "fields", "cause"),
    [
        ("Deployment", {"replicas": 2_000_000_000}, "pass the limit of 200000"),
        ("ReplicaSet", {"replicas": 2_000_000_000}, "pass the limit of 200000"),
        ("StatefulSet", {"replicas": 2_000_000_000}, "pass the limit of 200000"),
        ("Job", {"parallelism": 2_000_000_000}, "pass the limit of 200000"),
        ("StatefulSet", {"ordinals": {"start": 10**90}}, "start is not a 32-bit whole number"),
        ("Job", {"metadata": {"name": "w" * 254}}, "passes the limit of 253 characters"),
    ],
)
def test_workload_that_would_multiply_past_a_limit_is_refused(loaded, kind, fields, cause):
    with pytest.raises(InputError, match=f"{kind} default/w.*{cause}"):
        loaded(workload(kind, "w", **fields))


def test_huge_number_that_makes_few_pods_is_no_error(loaded):
    job = workload("Job", "w", parallelism=2_000_000_000, completions=2)
    assert [pod.name for pod in pods_in(loaded(job))] == ["w-0", "w-1"]


def test_first_of_several_merged_mappings_wins(tmp_path):
    path = save(tmp_path / "a.yaml", node("a"))
    path.write_text(
        path.read_text().replace("labels: null", "labels: {<<: [{a: p}, {a: q, b: r}]}")
    )
    assert load([path]).records[0].labels == {"a": "p", "b": "r", "kubernetes.io/hostname": "a"}
