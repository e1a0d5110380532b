import pytest

from extender.core.api.records import Dialect, Membership, Topology
from tests.objects.written import GROUP_LABEL, pod

LEGACY = "pod-group.scheduling.sigs.k8s.io"
NAME, MIN_AVAILABLE = f"{LEGACY}/name", f"{LEGACY}/min-available"
VOLCANO, ROLE = "scheduling.k8s.io/group-name", "volcano.sh/task-spec"
KUEUE, TOTAL = "kueue.x-k8s.io/pod-group-name", "kueue.x-k8s.io/pod-group-total-count"
KUEUE_REQUIRED = "kueue.x-k8s.io/podset-required-topology"
KUEUE_PREFERRED = "kueue.x-k8s.io/podset-preferred-topology"
KAI_REQUIRED = "kai.scheduler/topology-required-placement"
KAI_PREFERRED = "kai.scheduler/topology-preferred-placement"
KOORDINATOR = "gang.scheduling.koordinator.sh"
BY_KOORDINATOR = {f"{KOORDINATOR}/name": "g", f"{KOORDINATOR}/min-available": "4"}
MIN_MEMBERS = "gang-extender.io/min-members"
LWS = "leaderworkerset.sigs.k8s.io"


def owned_by(kind, name):
    return {"ownerReferences": [{"kind": kind, "name": name, "controller": True}]}


@pytest.mark.parametrize(
    ("labels", "annotations", "membership"),
    [
        ({GROUP_LABEL: "g"}, {}, Membership(Dialect.PLUGINS, "g")),
        ({LEGACY: "g"}, {}, Membership(Dialect.LEGACY, "g")),
        ({NAME: "g", MIN_AVAILABLE: "3"}, {}, Membership(Dialect.LABELS, "g", 3)),
        ({}, {VOLCANO: "g"}, Membership(Dialect.VOLCANO, "g")),
        ({}, BY_KOORDINATOR, Membership(Dialect.KOORDINATOR, "g", 4)),
        ({KUEUE: "g"}, {TOTAL: "10"}, Membership(Dialect.KUEUE, "g", 10)),
        ({}, {KUEUE: "g", TOTAL: "10"}, Membership(Dialect.KUEUE, "g", 10)),
        ({KUEUE: "g"}, {KUEUE: "g", TOTAL: "10"}, Membership(Dialect.KUEUE, "g", 10)),
    ],
)
def test_each_dialect_names_a_gang(labels, annotations, membership):
    record = pod(labels=labels, annotations=annotations)
    assert (record.memberships, record.problem) == ((membership,), "")


def test_empty_name_is_no_claim():
    labels = {GROUP_LABEL: "", LEGACY: "", NAME: "", MIN_AVAILABLE: "x", KUEUE: ""}
    record = pod(labels=labels, annotations={VOLCANO: ""})
    assert (record.memberships, record.problem) == ((), "")


def test_two_different_gangs_are_both_claimed_and_a_problem():
    record = pod(labels={GROUP_LABEL: "a"}, annotations={VOLCANO: "b"})
    assert [membership.name for membership in record.memberships] == ["a", "b"]
    assert record.problem == 'it names different gangs, "a" and "b"'


def test_one_name_in_two_dialects_is_fine():
    record = pod(labels={GROUP_LABEL: "a"}, annotations={VOLCANO: "a"})
    assert (len(record.memberships), record.problem) == (2, "")


@pytest.mark.parametrize("text", ["0", "-2", "", "three", "1.5", "1_0", "\u0663", "9" * 30])
def test_minimum_that_is_no_positive_number_keeps_the_claim(text):
    by_label = pod(labels={NAME: "g", MIN_AVAILABLE: text})
    by_annotation = pod(labels={KUEUE: "g"}, annotations={TOTAL: text})
    assert by_label.memberships == (Membership(Dialect.LABELS, "g"),)
    assert by_annotation.memberships == (Membership(Dialect.KUEUE, "g"),)
    assert by_label.problem == f'label {MIN_AVAILABLE} "{text}" is not a positive number'
    assert by_annotation.problem == f'annotation {TOTAL} "{text}" is not a positive number'


@pytest.mark.parametrize(("naming", "missing"), [(NAME, MIN_AVAILABLE), (KUEUE, TOTAL)])
def test_missing_minimum_keeps_the_claim(naming, missing):
    record = pod(labels={naming: "g"})
    assert record.memberships[0].name == "g"
    assert f"{missing} is missing" in record.problem


def test_role_comes_from_the_annotation_or_else_the_label():
    assert pod(labels={ROLE: "ps"}).role == "ps"
    assert pod(labels={ROLE: "ps"}, annotations={ROLE: "worker"}).role == "worker"


def test_only_naming_annotations_are_kept():
    record = pod(annotations={VOLCANO: "g", ROLE: "ps", KAI_REQUIRED: "rack", "note": "x"})
    assert record.annotations == {VOLCANO: "g"}


@pytest.mark.parametrize(
    "annotations",
    [
        {KUEUE_REQUIRED: "zone", KUEUE_PREFERRED: "rack"},
        {KAI_REQUIRED: "zone", KAI_PREFERRED: "rack"},
        {KUEUE_REQUIRED: "zone", KAI_REQUIRED: "zone", KUEUE_PREFERRED: "", KAI_PREFERRED: "rack"},
    ],
)
def test_topology_is_read_in_either_spelling(annotations):
    record = pod(labels={GROUP_LABEL: "g"}, annotations=annotations)
    assert (record.topology, record.problem) == (Topology("zone", "rack"), "")


def test_only_kueues_topology_is_left_to_kueue_once_it_has_admitted_the_pod():
    admitted = {"kueue.x-k8s.io/workload": "w", KUEUE_REQUIRED: "rack", KAI_PREFERRED: "zone"}
    assert pod(annotations=admitted).topology == Topology(preferred="zone")


def test_conflicting_topology_is_a_problem_only_for_a_member():
    annotations = {KUEUE_REQUIRED: "zone", KAI_REQUIRED: "rack"}
    member = pod(labels={GROUP_LABEL: "g"}, annotations=annotations)
    assert member.problem == 'required topology is both "zone" and "rack"'
    assert pod(annotations=annotations).problem == ""


def test_min_members_makes_one_gang_of_all_a_deployments_revisions():
    owner = owned_by("ReplicaSet", "web-abc")
    record = pod(
        labels={"pod-template-hash": "abc"}, annotations={MIN_MEMBERS: "3"}, metadata=owner
    )
    assert record.memberships == (Membership(Dialect.MIN_MEMBERS, "web", 3),)


def test_min_members_that_is_no_number_is_a_problem():
    record = pod(annotations={MIN_MEMBERS: "all"}, metadata=owned_by("Job", "train"))
    assert record.memberships == (Membership(Dialect.MIN_MEMBERS, "train"),)
    assert record.problem == f'annotation {MIN_MEMBERS} "all" is not a positive number'


@pytest.mark.parametrize(
    ("labels", "annotations", "winner"),
    [
        ({GROUP_LABEL: "a"}, {f"{KOORDINATOR}/name": "b", MIN_MEMBERS: "x"}, Dialect.PLUGINS),
        ({}, BY_KOORDINATOR | {MIN_MEMBERS: "x"}, Dialect.KOORDINATOR),
        ({}, {MIN_MEMBERS: "2"}, Dialect.MIN_MEMBERS),
    ],
)
def test_dialect_that_loses_is_dropped_with_its_problems(labels, annotations, winner):
    owner = owned_by("StatefulSet", "db")
    record = pod(labels=labels | {KUEUE: "k"}, annotations=annotations, metadata=owner)
    assert ([each.dialect for each in record.memberships], record.problem) == ([winner], "")


@pytest.mark.parametrize(
    ("where", "mark"),
    [
        ("labels", "grove.io/podgang"),
        ("annotations", "yunikorn.apache.org/task-groups"),
        ("annotations", "pod-group-name"),
        ("annotations", "scheduling.volcano.sh/group-min-member"),
        ("annotations", "armadaproject.io/gangId"),
        ("annotations", f"{KOORDINATOR}/min-available"),
        ("annotations", MIN_MEMBERS),
    ],
)
def test_mark_that_makes_no_gang_is_named_in_a_warning_unless_the_pod_is_in_one(where, mark):
    alone = pod(**{where: {mark: "2"}})
    assert (alone.memberships, alone.problem) == ((), "")
    assert mark in alone.rare.warning
    marks = {"labels": {}, "annotations": {}} | {where: {mark: "2"}}
    marks["labels"][GROUP_LABEL] = "g"
    assert pod(**marks).rare.warning == ""


@pytest.mark.parametrize(("index", "rare"), [("0", (3, True)), ("1", (0, False))])
def test_exclusive_group_stays_in_one_domain_also_under_kueue(index, rare):
    labels = {KUEUE: "g", f"{LWS}/worker-index": index}
    marks = {f"{LWS}/size": "3", f"{LWS}/exclusive-topology": "rack", TOTAL: "3"}
    record = pod(labels=labels, annotations=marks | {"kueue.x-k8s.io/workload": "w"})
    assert (record.rare.leads, record.rare.is_exclusive) == rare
    assert record.topology == Topology("rack")
    assert pod(labels=labels, annotations=marks | {KAI_REQUIRED: "zone"}).topology == Topology(
        "zone"
    )
