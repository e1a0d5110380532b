import pytest

from extender.core.api.records import Namespace, PodSelector, PodTerm, Requirement, Spread
from extender.objects.namespaces import decode_namespace
from tests.objects.written import REQUIRED, pod, raw

APP = Requirement("app", "In", ("a",))
TERM = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "a"}}}


def apart(labels=None, metadata=None, **term):
    affinity = {"podAntiAffinity": {REQUIRED: [TERM | term]}}
    return pod(labels=labels, metadata=metadata, affinity=affinity)


def selector(record):
    return record.shape.relations.anti_affinity[0].selector


def spread(labels=None, **fields):
    constraint = TERM | {"whenUnsatisfiable": "DoNotSchedule"} | fields
    return pod(labels=labels, metadata={"namespace": "ml"}, topologySpreadConstraints=[constraint])


def test_affinity_is_kept_apart_from_anti_affinity():
    relations = pod(affinity={"podAffinity": {REQUIRED: [TERM]}}).shape.relations
    assert relations.affinity == (PodTerm(PodSelector((APP,), ("default",)), "zone"),)
    assert relations.anti_affinity == relations.spread == ()


@pytest.mark.parametrize(
    ("term", "namespaces", "further"),
    [
        ({}, ("ml",), None),
        ({"namespaces": ["b", "a"]}, ("a", "b"), None),
        ({"namespaceSelector": {}}, (), ()),
        ({"namespaces": ["b"], "namespaceSelector": TERM["labelSelector"]}, ("b",), (APP,)),
    ],
)
def test_own_namespace_counts_only_if_the_term_says_nothing_of_any(term, namespaces, further):
    found = selector(apart(metadata={"namespace": "ml"}, **term))
    assert (found.namespaces, found.namespace_labels) == (namespaces, further)


def test_missing_selector_selects_no_pod_whatever_the_label_keys():
    assert selector(apart({"job": "1"}, labelSelector=None, matchLabelKeys=["job"])).labels is None
    assert selector(apart(labelSelector={})).labels == ()


def test_label_keys_take_the_pod_s_own_values():
    keys = {"matchLabelKeys": ["job", "absent"], "mismatchLabelKeys": ["team"]}
    assert selector(apart({"job": "1", "team": "t"}, **keys)).labels == (
        APP,
        Requirement("job", "In", ("1",)),
        Requirement("team", "NotIn", ("t",)),
    )


@pytest.mark.parametrize("label_now", ["1", "changed"])
def test_what_the_api_server_has_merged_is_not_merged_again(label_now):
    merged = {"matchExpressions": [{"key": "job", "operator": "In", "values": ["1"]}]}
    stored = {"resourceVersion": "7"}
    record = apart({"job": label_now}, stored, labelSelector=merged, matchLabelKeys=["job"])
    assert selector(record).labels == (Requirement("job", "In", ("1",)),)


def test_shape_depends_on_the_namespace_and_on_the_named_labels_alone():
    def shape(namespace="a", **labels):
        return apart({"job": "1"} | labels, {"namespace": namespace}, matchLabelKeys=["job"]).shape

    assert shape(index="0") is shape(index="1")
    assert shape() != shape(job="2")
    assert shape() != shape("b")


def test_spread_has_kubernetes_defaults_and_the_pod_s_namespace():
    term = PodTerm(PodSelector((APP,), ("ml",)), "zone")
    assert spread().shape.relations.spread == (Spread(term, 1, 1, True, False),)
    policies = {"nodeAffinityPolicy": "Ignore", "nodeTaintsPolicy": "Honor"}
    stated = spread(maxSkew=2, minDomains=3, **policies)
    assert stated.shape.relations.spread == (Spread(term, 2, 3, False, True),)


def test_spread_merges_each_label_key_once():
    [found] = spread({"app": "a", "job": "1"}, matchLabelKeys=["app", "job"]).shape.relations.spread
    assert found.term.selector.labels == (APP, Requirement("job", "In", ("1",)))


def test_skew_below_one_is_a_problem():
    assert spread(maxSkew=0).problem == "topology spread maxSkew 0 is less than 1"


def test_namespace_keeps_its_labels():
    body = {"metadata": {"name": "ml", "labels": {"team": "a"}}}
    assert decode_namespace(raw(body)) == Namespace("ml", {"team": "a"})
