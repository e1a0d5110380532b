import sys

import msgspec
import pytest

from extender.objects.pods import decode_pod
from extender.objects.sharing import shared_node_name, shared_part, shared_text
from tests.objects.written import FULL_POD, container, pod, raw


def test_like_pods_share_their_parts():
    one, other = decode_pod(raw(FULL_POD)), decode_pod(raw(FULL_POD))
    for part in ("namespace", "labels", "owner", "memberships", "shape", "scheduler", "node"):
        assert getattr(one, part) is getattr(other, part), part


def test_pods_whose_labels_differ_share_the_strings_that_do_not():
    one, other = (pod(labels={"job-name": "train", "index": index}) for index in "01")
    assert one.labels["job-name"] is other.labels["job-name"]
    assert next(iter(one.labels)) is next(iter(other.labels))


def test_equal_shapes_are_shared_however_they_are_written():
    one = pod(containers=[container("a", cpu="1")])
    assert one.shape is pod(containers=[container("b", cpu="1000m")]).shape


def test_record_does_not_keep_its_page_alive():
    page = raw([{"metadata": {"name": "p"}, "spec": {"containers": [container(cpu="1234567m")]}}])
    references = sys.getrefcount(page)
    records = [decode_pod(item) for item in msgspec.json.decode(page, type=list[msgspec.Raw])]
    assert records[0].shape.requests == (("cpu", 1_234_567),)
    assert sys.getrefcount(page) == references


@pytest.mark.parametrize("pool", [shared_text, shared_part, shared_node_name])
def test_churn_pushes_old_values_out_of_a_pool(pool):
    old = pool(f"old-{id(pool)}")
    references = sys.getrefcount(old)
    for index in range(20_000):
        pool(f"new-{index}")
    assert sys.getrefcount(old) < references


def test_churn_leaves_no_cache_holding_an_old_pod_s_parts():
    def unique(index):
        return pod(labels={"run": f"r{index}"}, containers=[container(memory=index)])

    old = unique(10**9)
    for index in range(1, 5000):
        unique(index)
    again = unique(10**9)
    assert again == old
    assert again.shape is not old.shape
    assert again.labels is not old.labels
