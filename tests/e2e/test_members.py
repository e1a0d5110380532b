"""`gang-extender members` against the real API server."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from click.testing import CliRunner

from extender.cli import main
from extender.core.api.naming import NAMING_LABELS
from testbed import objects
from testbed.objects import labelled, members, owned, pod, pod_group, volcano_group, volcano_pod
from testbed.rig import run
from testbed.waiting import wait_until


def ask(rig, *arguments):
    flags = "--kubeconfig", str(rig.extender_kubeconfig), "--json"
    return CliRunner().invoke(main, ["members", *arguments, *flags])


def report(rig, *arguments):
    result = ask(rig, *arguments)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def names(found):
    return [member["name"] for member in found["members"]]


def job(name):
    template = {"spec": {**pod("any")["spec"], "restartPolicy": "Never"}}
    return objects.resource("batch/v1", "Job", name, "default", spec={"template": template})


def test_every_label_dialect_is_narrowed_at_the_server(idle):
    gang = [labelled(pod(each), {label: "train"}) for each, label in NAMING_LABELS.items()]
    elsewhere = objects.namespace("other"), pod("far", "train", namespace="other")
    idle.create(*gang, pod("stranger"), pod("neighbour", "train-2"), *elsewhere)

    assert names(report(idle, "default/train")) == sorted(NAMING_LABELS)

    def lists():
        asked = [urlsplit(request["requestURI"]) for request in idle.extender_requests()]
        return [each for each in asked if each.path.endswith("/pods")]

    assert wait_until(lambda: len(lists()) == 4, 5)
    assert {each.path for each in lists()} == {"/api/v1/namespaces/default/pods"}
    selectors = {parse_qs(each.query)["labelSelector"][0] for each in lists()}
    assert selectors == {f"{label}=train" for label in NAMING_LABELS.values()}


@pytest.mark.parametrize(
    "others",
    [[], [volcano_group("train", 2), pod("labelled", "train")]],
    ids=["before its PodGroup", "beside a labelled member"],
)
def test_member_named_by_annotation_is_found_in_the_namespace(idle, others):
    idle.create(volcano_pod("annotated", "train"), volcano_pod("stranger", "other"), *others)
    found = report(idle, "default/train", "--page-size", "1")
    assert found["found_by"] == "namespace"
    assert names(found) == ["annotated", "labelled"][: 2 if others else 1]


def test_each_pod_says_whether_it_counts(idle):
    done, retry = owned([pod("done", "train", nodeName="n"), pod("retry", "train")], "this-run")
    [old] = owned([pod("old", "train", nodeName="n")], "last-run")
    failed = pod("failed", "train", nodeName="n")
    gated = pod("gated", "train", schedulingGates=[{"name": "wait"}])
    idle.create(done, retry, old, failed, gated, pod("foreign", "train", schedulerName="other"))
    for item, phase in (done, "Succeeded"), (old, "Succeeded"), (failed, "Failed"):
        idle.patch(item, {"status": {"phase": phase}})

    def counting(*flags):
        return {m["name"] for m in report(idle, "default/train", *flags)["members"] if m["counts"]}

    assert counting() == {"done", "retry", "foreign"}
    assert counting("--scheduler-name", "default-scheduler") == {"done", "retry"}


def test_owner_tells_this_run_from_the_leftovers_of_an_earlier_one(idle):
    idle.create(job("job"))
    uid = idle.get(job("job"))["metadata"]["uid"]
    idle.create(*owned([pod("new", "train")], uid), *owned([pod("old", "train")], "earlier-run"))
    assert names(report(idle, "default/train")) == ["new", "old"]
    for owner in "Job/job", "jobs/job", "job.batch/job":
        found = report(idle, "default/train", "--owner", owner)
        assert (names(found), found["owner"]) == (["new"], {"uid": uid, "left_out": 1})


def test_owner_may_be_a_custom_or_a_cluster_wide_kind(idle):
    owners = {"podgroup/train": pod_group("train", 1), "no/node-0": objects.node("node-0")}
    for index, (words, owner) in enumerate(owners.items()):
        idle.create(owner)
        idle.create(*owned([pod(f"pod-{index}", "train")], idle.get(owner)["metadata"]["uid"]))
        assert names(report(idle, "default/train", "--owner", words)) == [f"pod-{index}"]


@pytest.mark.parametrize(
    ("owner", "cause"),
    [("job/absent", "no Job 'absent' in namespace default"), ("jbo/x", "knows no kind 'jbo'")],
)
def test_owner_that_does_not_exist_is_unusable_input(idle, owner, cause):
    result = ask(idle, "default/train", "--owner", owner)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_running_extender_agrees_with_the_api_server(idle):
    idle.create(pod_group("train", 9), *members("train", 2), volcano_pod("annotated", "train"))
    idle.start_extender()
    flags = "--kubeconfig", idle.kubeconfig, "--url", idle.url
    for gang, tally in ("default/train", "3 of 3 members count"), ("default/none", "no members"):
        done = run("members", gang, *flags)
        assert done.returncode == 0, done.stdout + done.stderr
        assert tally in done.stdout
        assert "the extender's index agrees" in done.stdout
