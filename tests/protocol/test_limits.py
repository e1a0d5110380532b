"""Bodies whose bytes are cheap and whose objects would be dear."""

import json
import tracemalloc

import pytest

from extender.protocol.errors import TooLarge
from extender.protocol.limits import MAX_NODES, MAX_POD_BYTES, MAX_POD_VALUES, MAX_VICTIMS
from extender.protocol.requests import read_offer, read_preempt
from testbed.objects import annotated, pod

POD = json.dumps(pod("solo")).encode()
FLOOD = 2_000_000


def many(item, count):
    return b",".join([item] * count)


def keyed(value, count):
    return b",".join(b'"%d":%s' % (index, value) for index in range(count))


def call(key, value):
    return b'{"Pod":%s,"%s":%s}' % (POD, key.encode(), value)


def names(count, key="NodeNames"):
    return call(key, b"[%s]" % many(b'"nn"', count))


def items(count, key=b"items"):
    return call("Nodes", b'{"%s":[%s]}' % (key, many(b'{"metadata":{"name":"n"}}', count)))


def candidates(count, key="NodeNameToMetaVictims"):
    return call(key, b"{%s}" % keyed(b"null", count))


def victims(count, nodes=1):
    pods = b'{"Pods":[%s]}' % many(b'{"UID":"u"}', count // nodes)
    return call("NodeNameToMetaVictims", b"{%s}" % keyed(pods, nodes))


def containers(count):
    spec = b'{"containers":[%s]}' % many(b"{}", count)
    return b'{"Pod":{"metadata":{"name":"a"},"spec":%s},"NodeNames":[]}' % spec


FLOODS = {
    "names": (read_offer, names, "250,000 nodes"),
    "respelled names": (read_offer, lambda n: names(n, "nodenames"), "250,000 nodes"),
    "items": (read_offer, lambda n: call("Nodes", b'{"items":[%s]}' % many(b"{}", n)), "nodes"),
    "respelled items": (
        read_offer,
        lambda n: call("nodes", b'{"Items":[%s]}' % many(b"{}", n)),
        "250,000 nodes",
    ),
    "candidates": (read_preempt, candidates, "250,000 nodes"),
    "respelled candidates": (read_preempt, lambda n: candidates(n, "nodenametovictims"), "nodes"),
    "victims": (read_preempt, victims, "250,000 victims"),
    "unknown keys": (read_offer, lambda n: b"{%s}" % keyed(b"0", n), "100 keys"),
    "containers": (read_offer, containers, "200,000 values in its Pod"),
}


@pytest.mark.parametrize("flood", FLOODS)
def test_flood_is_refused_by_its_count_before_it_is_built(flood):
    read, make, words = FLOODS[flood]
    body = make(FLOOD)
    tracemalloc.start()
    try:
        with pytest.raises(TooLarge, match=words):
            read(body)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 40 * FLOOD  # The smallest object, with its place in a list, takes more.


@pytest.mark.parametrize("make", [names, items, lambda count: items(count, b"Items")])
def test_offer_may_have_exactly_the_stated_number_of_nodes(make):
    assert len(read_offer(make(MAX_NODES)).names) == MAX_NODES
    with pytest.raises(TooLarge):
        read_offer(make(MAX_NODES + 1))


def test_victims_are_counted_over_all_candidates():
    read = read_preempt(victims(MAX_VICTIMS, nodes=10))
    assert sum(len(each.victims) for each in read.candidates.values()) == MAX_VICTIMS
    with pytest.raises(TooLarge, match="victims"):
        read_preempt(victims(MAX_VICTIMS + 10, nodes=10))


def test_commas_in_a_pods_text_are_not_values_but_its_bytes_are_limited():
    def offer(commas):
        wordy = annotated(pod("solo"), {"hosts": "," * commas})
        return json.dumps({"Pod": wordy, "NodeNames": []}).encode()

    assert read_offer(offer(2 * MAX_POD_VALUES)).pod.name == "solo"
    with pytest.raises(TooLarge, match="the Pod is over 10 MiB"):
        read_offer(offer(MAX_POD_BYTES))
