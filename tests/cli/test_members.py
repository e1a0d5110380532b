"""`members` on bad input and faults. What it finds on a real server is in e2e/test_members.py."""

import json
import socket

import pytest
from click.testing import CliRunner

from extender.cli import main
from extender.cli import members as members_command
from tests.kube.scripted import Reply, Scripted, failure, item, kubeconfig, ok, page

LABEL = "scheduling.x-k8s.io/pod-group"
NO_VOLCANO = failure(404, "NotFound")


@pytest.fixture
def api():
    with Scripted() as server:
        yield server


@pytest.fixture
def extender(monkeypatch):
    monkeypatch.setattr(members_command, "_LAG_SECONDS", 0)
    with Scripted() as server:
        yield server


@pytest.fixture
def members(api, tmp_path):
    path = tmp_path / "kubeconfig"
    path.write_text(json.dumps(kubeconfig({"server": api.url}, {"token": "secret"})))
    environment = {"GANG_EXTENDER_KUBECONFIG": str(path), "no_proxy": "*"}
    return lambda *arguments: CliRunner().invoke(main, ["members", *arguments], env=environment)


def member(name, **metadata):
    return item(name, labels={LABEL: "train"}, **metadata)


def by_label(*pods):
    return NO_VOLCANO, page(*pods), page(), page(), page()


def index(*names):
    return ok({"members": [{"name": name, "uid": f"uid-{name}", "node": ""} for name in names]})


def served(kind, plural):
    return ok(
        {"resources": [{"name": plural, "kind": kind}, {"name": f"{plural}/x", "kind": kind}]}
    )


def groups(*api_versions):
    listed = [
        {"name": each.split("/")[0], "versions": [{"groupVersion": each}]} for each in api_versions
    ]
    return ok({"groups": listed})


def assert_unusable(result, cause):
    assert result.exit_code == 2, result.output
    assert cause in result.stderr.splitlines()[-1]
    assert result.stdout == ""


def test_table_is_in_natural_order_and_says_why_a_pod_does_not_count(api, members):
    job = {"kind": "Job", "name": "train", "uid": "0123456789", "controller": True}
    running = {"spec": {"nodeName": "gpu-1"}, "status": {"phase": "Running"}}
    failed = {"status": {"phase": "Failed"}}
    api.says(*by_label(member("w-10") | failed, member("w-2", ownerReferences=[job]) | running))
    assert members("ml/train").stdout.splitlines() == [
        "NAME   NODE    PHASE     CONTROLLER             COUNTS",
        "w-2    gpu-1   Running   Job/train (01234567)   yes",
        "w-10   -       Failed    -                      no (failed)",
        "",
        "gang ml/train: 1 of 2 members count (looked up by label)",
    ]


@pytest.mark.parametrize(("names", "counts"), [("a,gangs", True), ("a,b", False)])
def test_pending_pod_counts_under_any_of_the_listed_scheduler_names(api, members, names, counts):
    api.says(*by_label(member("w-0") | {"spec": {"schedulerName": "gangs"}}))
    [found] = json.loads(members("ml/train", "--json", "--scheduler-name", names).stdout)["members"]
    assert found["counts"] is counts


def test_owner_name_cannot_steer_the_terminal(api, members):
    job = {"kind": "Job", "name": "\x1b[2J\n[red]", "uid": "1", "controller": True}
    api.says(*by_label(member("w", ownerReferences=[job])))
    assert r"Job/\x1b[2J\n[red]" in members("ml/train").stdout


@pytest.mark.parametrize("name", ["a,app=web", "a b", "x" * 64, "a/b"])
def test_name_that_is_no_label_value_never_enters_a_selector(api, members, name):
    api.says(page(item("w", annotations={"scheduling.k8s.io/group-name": name}), "other"))
    report = json.loads(members(f"ml/{name}", "--json").stdout)
    assert [pod["name"] for pod in report["members"]] == ["w"]
    assert [request.query for request in api.requests] == [{"limit": "500"}]


def test_namespace_is_listed_if_a_volcano_group_cannot_be_ruled_out(api, members):
    api.says(failure(403, "Forbidden"), page(member("w")))
    assert "1 of 1 members count (looked up by listing" in members("ml/train").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train"], "is not NAMESPACE/NAME"),
        (["ml/"], "is not NAMESPACE/NAME"),
        (["../train"], "is not NAMESPACE/NAME"),
        (["ml/train", "--owner", "train"], "is not KIND/NAME"),
        (["ml/train", "--owner", "job/.."], "is not KIND/NAME"),
        (["ml/train", "--url", "127.0.0.1:8888"], "is not a URL"),
        (["ml/train", "--page-size", "0"], "--page-size"),
        (["ml/train", "--kubeconfig", "absent"], "kubeconfig absent does not exist"),
    ],
)
def test_unusable_input_is_refused_before_any_call(api, members, arguments, cause):
    assert_unusable(members(*arguments), cause)
    assert api.requests == []


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (failure(401), "refused the credential"),
        (failure(403, "Forbidden", "cannot list pods"), "missing permission: cannot list pods"),
        (failure(500, "InternalError", "etcd is down"), "etcd is down"),
        (page({"metadata": {}}), "unreadable"),
    ],
)
def test_failure_of_the_api_server_is_one_line(api, members, reply, cause):
    api.says(NO_VOLCANO, *[reply] * 4)
    result = members("ml/train")
    assert_unusable(result, cause)
    assert len(result.stderr.splitlines()) == 1


def test_owner_that_two_kinds_have_must_be_spelt_out(api, members):
    jobs = served("Job", "jobs")
    api.says(groups("batch/v1"), jobs, jobs, ok(item("one")), ok(item("other")))
    assert_unusable(members("ml/train", "--owner", "job/x"), "write Job/x or Job.batch/x")


def test_api_group_that_is_down_does_not_hide_the_owner(api, members):
    both = groups("batch/v1", "batch/v2")
    api.says(both, failure(503), served("Job", "jobs"), ok(item("x")), *by_label(member("w")))
    report = json.loads(members("ml/train", "--owner", "jobs.batch/x", "--json").stdout)
    assert report["owner"] == {"uid": "uid-x", "left_out": 1}


def test_index_that_differs_is_exit_1_with_the_pods_named(api, extender, members):
    pods = member("a"), member("b", uid="newer")
    api.says(*by_label(*pods), page(*pods))
    extender.says(index("a", "b"), index("a", "b"))
    result = members("ml/train", "--url", extender.url)
    assert result.exit_code == 1
    assert result.stdout.splitlines()[-2:] == [
        "not in the extender's index: b (newer)",
        "only in the extender's index: b (uid-b)",
    ]
    assert extender.requests[0].target == "/gangs/ml/train"


def test_index_that_only_lagged_agrees(api, extender, members):
    api.says(*by_label(member("a")), page(member("a")))
    extender.says(ok({"Error": "no gang ml/train"}, status=404), index("a"))
    result = members("ml/train", "--url", f"{extender.url}/")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "the extender's index agrees")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply([b"<h1>Not Found</h1>"], 404), "does not answer as an extender does"),
        (ok({"hello": "world"}), "does not answer as an extender does"),
        (ok({"Error": "no route for GET /x/gangs/ml/train"}, status=404), "no route"),
        (ok({"Error": "the cache is not synced yet"}, status=503), "503 the cache is not synced"),
        (ok(then="drop"), "cannot reach"),
    ],
)
def test_url_that_gives_no_index_is_not_a_difference(api, extender, members, reply, cause):
    api.says(*by_label(member("a")))
    extender.says(reply)
    assert_unusable(members("ml/train", "--url", extender.url), cause)


def test_extender_that_is_down_is_named(api, members):
    api.says(*by_label(member("a")))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        assert_unusable(members("ml/train", "--url", url), f"cannot reach {url}")


@pytest.mark.parametrize(
    ("annotations", "flags"),
    [
        ({"gang-extender.io/min-members": "2"}, []),
        ({"gang.scheduling.koordinator.sh/name": "train"}, []),
        ({}, ["--gang-jobs"]),
    ],
)
def test_gang_that_no_label_names_is_found_in_its_namespace(api, members, annotations, flags):
    job = {"kind": "Job", "name": "train", "uid": "1", "controller": True}
    pods = page(item("w-0", annotations=annotations, ownerReferences=[job]), item("other"))
    api.says(*(() if flags else by_label()), pods)
    report = json.loads(members("ml/train", "--json", *flags).stdout)
    assert [each["name"] for each in report["members"]] == ["w-0"]
