"""The index and the selector scan find the same pods, in every dialect."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from extender.core.api.events import Observed
from extender.core.api.naming import NAMING_ANNOTATIONS, NAMING_LABELS, gang_key, gang_keys
from extender.core.api.records import Pod
from extender.core.api.settings import Lookup, Settings
from extender.core.cache.membership import GANG_INDEX, members
from extender.core.cache.store import PodStore
from extender.core.engine import Engine
from extender.objects.pods import decode_pod
from tests.core.given import pod

NAMESPACES, GANGS = ["ml", "web"], ["a", "b", ""]


def decoded(namespace, name, uid, labels, annotations):
    names = {"namespace": namespace, "name": name, "uid": f"{namespace}-{name}-{uid}"}
    metadata = {**names, "labels": labels, "annotations": annotations}
    return decode_pod(json.dumps({"metadata": metadata, "spec": {"containers": []}}).encode())


def marks(keys):
    return st.dictionaries(st.sampled_from([*keys, "app"]), st.sampled_from(GANGS), max_size=2)


PODS = st.builds(
    decoded,
    st.sampled_from(NAMESPACES),
    st.sampled_from("pqr"),
    st.sampled_from("12"),
    marks(NAMING_LABELS.values()),
    marks(NAMING_ANNOTATIONS.values()),
)
STEPS = st.one_of(
    st.tuples(st.sampled_from(["put", "delete"]), st.tuples(PODS)),
    st.tuples(st.just("relist"), st.lists(PODS, max_size=4, unique_by=lambda p: p.uid[:-1])),
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(STEPS, min_size=5, max_size=20))
def test_both_paths_agree_after_every_add_relabel_delete_and_relist(steps):
    indexed, scanned = (Engine(Settings(lookup=each)) for each in Lookup)
    for action, pods in steps:
        for engine in (indexed, scanned):
            listed = {each.uid for each in pods}
            missing = [each for each in engine.view.records(Pod) if each.uid not in listed]
            gone = {"put": [], "delete": pods, "relist": missing}[action]
            engine.handle(Observed([] if action == "delete" else pods, gone), 0)
        for key in (gang_key(namespace, name) for namespace in NAMESPACES for name in GANGS):
            expected = {each.uid for each in indexed.view.records(Pod) if key in gang_keys(each)}
            assert {each.uid for each in indexed.view.pods_of(key)} == expected
            assert {each.uid for each in scanned.view.pods_of(key)} == expected


def test_store_without_the_index_falls_back_to_the_scan():
    store = PodStore()
    store.put(pod("train-0", "train"))
    store.put(pod("train-0", "train", namespace="other"))
    assert [each.uid for each in members(store, "default/train")] == ["uid-train-0"]


def test_pods_in_no_gang_and_gangs_with_no_pods_take_no_place_in_the_index():
    store = PodStore({GANG_INDEX: gang_keys})
    store.put(decoded("ml", "empty", "1", dict.fromkeys(NAMING_LABELS.values(), ""), {}))
    store.put(pod("train-0", "train"))
    assert len(store.indexes[GANG_INDEX]) == 1
    store.put(pod("train-0"))
    assert len(store.indexes[GANG_INDEX]) == 0
