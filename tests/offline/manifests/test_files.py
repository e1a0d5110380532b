import json

import pytest
import yaml

from extender.offline.errors import InputError
from extender.offline.manifests import limits, load
from tests.offline.manifests.written import node, pod_group, save

A, B = node("a"), node("b")
BARE = [{key: each[key] for key in ("metadata", "spec", "status")} for each in (A, B)]
BOMB = "a0: &a0 [x]\n" + "".join(f"a{i}: &a{i} [{f'*a{i - 1},' * 9}]\n" for i in range(1, 30))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}]\n" for i in range(1, 500))
FORMS = {
    "documents": "# nodes\n---\n" + yaml.safe_dump_all([A, None, B]) + "---\n",
    "list": yaml.safe_dump({"kind": "List", "items": [A, {"kind": "List", "items": [B]}]}),
    "typed list": json.dumps({"apiVersion": "v1", "kind": "NodeList", "items": BARE}, indent="\t"),
    "array": json.dumps([A, B]),
    "appended JSON": f"{json.dumps(A, indent=2)}\n\ufeff{json.dumps(B)}\n",
    "JSON between dashes": f"{json.dumps(A)}\n---\n{json.dumps(B)}",
    "joined files": f"{yaml.safe_dump(A)}\ufeff---\n{yaml.safe_dump(B)}",
    "merge keys": "- &a {kind: Node, metadata: {name: a}, status: "
    + json.dumps(A["status"])
    + "}\n"
    "- {metadata: {name: b}, <<: *a}",
}


def load_text(tmp_path, text, name="input.yaml", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return load([tmp_path / name])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_every_form_gives_the_same_records(tmp_path, loaded, form, encoding, newline):
    records = load_text(tmp_path, FORMS[form].replace("\n", newline), encoding=encoding).records
    assert [record.name for record in records] == ["a", "b"]
    assert records == loaded(A, B).records


def test_folder_is_read_to_any_depth_without_hidden_or_other_files(tmp_path):
    for folder in ("sub", ".git"):
        (tmp_path / folder).mkdir()
    save(tmp_path / "a.YML", A)
    save(tmp_path / ".git" / "c.yaml", node("c"))
    (tmp_path / "sub" / "b.json").write_text(json.dumps(B))
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    (tmp_path / "README.md").write_text("hello")
    (tmp_path / "empty.yaml").touch()
    assert [record.name for record in load([tmp_path]).records] == ["a", "b"]


def test_list_with_no_items_is_no_error(tmp_path):
    assert load_text(tmp_path, "kind: PodList\nitems: null").records == []


def test_times_and_odd_scalars_stay_text(tmp_path):
    labels = "{day: 2026-01-01, at: 12:30, sign: =, 7: seven}"
    [record] = load_text(tmp_path, f"kind: Node\nmetadata: {{name: a, labels: {labels}}}").records
    assert record.labels == {
        "kubernetes.io/hostname": "a",
        "day": "2026-01-01",
        "at": "12:30",
        "sign": "=",
        "7": "seven",
    }


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "# nothing\n", "holds no Kubernetes object"),
        ("a.yaml", "NAME  STATUS\nnode  Ready\n", "line 1: not a Kubernetes object"),
        ("a.yaml", "replicas: 3", "line 1: not a Kubernetes object: it has no kind"),
        ("a.yaml", "kind: List\nitems: [{kind: Pod}]", "item 1: a Pod has no metadata.name"),
        ("a.yaml", "kind: Pod\nmetadata:\n\tname: a", "line 3: not valid YAML: indent with spaces"),
        ("a.yaml", "```yaml\nkind: Pod", "line 1: not valid YAML: .*```yaml"),
        ("a.yaml", "spec:\n\xa0\xa0replicas: 3", "line 2: key .* holds a no-break space"),
        ("a.yaml", "kind: Pod\nspec: {}\nkind: Job", "line 3: key 'kind' is repeated"),
        ("a.yaml", "kind: Pod\nspec: {{ .Values.spec }}", "line 2: a key is not text"),
        ("a.yaml", "kind: \x07", "not valid YAML"),
        ("a.yaml", "a: &a [*a]", "line 1: alias \\*a has no complete anchor"),
        ("a.json", '{"kind": "Pod",\n"spec": {', "line 2: not valid JSON"),
        ("a.json", '{"kind": "Node", "metadata": {"name": "\\ud800"}}', "surrogate"),
        pytest.param("a.yaml", BOMB, "aliases expand past the limit", id="alias bomb"),
        pytest.param("a.yaml", TOWER, "nested deeper than the limit", id="deep aliases"),
        pytest.param("a.yaml", "a: " + "[" * 200, "nested deeper than", id="deep YAML"),
        pytest.param("a.json", "[" * 10**6, "nested deeper than", id="endless JSON"),
        pytest.param("a.json", "[" * 101 + "]" * 101, "nested deeper than", id="deep JSON"),
        pytest.param("a.json", f"[{'9' * 10**5}]", "too many digits", id="long number"),
    ],
)
def test_unusable_file_is_refused_by_name_and_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=f"(?s){name}.*{cause}"):
        load_text(tmp_path, text, name)


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_whole_number_may_have_a_point(tmp_path, dump):
    assert load_text(tmp_path, dump(pod_group("g", 3.0))).records[0].minimum == 3


@pytest.mark.parametrize("number", ["1e999", "NaN", ".inf"])
def test_number_beyond_json_is_not_taken_for_zero(tmp_path, number):
    with pytest.raises(InputError, match="cpu allocatable"):
        load_text(tmp_path, json.dumps(A).replace('"64"', number))


def test_yaml_past_its_size_limit_is_pointed_to_json(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_YAML_CHARACTERS", 10)
    with pytest.raises(InputError, match="use -o json"):
        load([save(tmp_path / "a.yaml", A)])
    assert load_text(tmp_path, json.dumps(A)).records
