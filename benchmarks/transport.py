"""The extender's CPU for each kind of API call: HTTP written by hand, against plain urllib3.

Both talk TLS to the real API server under gevent, and decode what they read as the extender does.
"""

# ruff: noqa: E402
from gevent import monkey

monkey.patch_all()

import statistics
import time
from itertools import islice

from benchmarks.measure import Figures, progress
from extender.core.api.records import Ref
from extender.kube.client import Client
from extender.kube.paging import PagedList
from extender.kube.resources import PODS
from extender.kube.watching import events
from extender.kube.writes import Writes
from testbed.cluster import Cluster
from testbed.objects import annotated, pod

COUNT, CALLS, ROUNDS = 500, 40, 15
BALLAST = {"ballast": "x" * 5000}


class OneWay(Client):
    """Sends everything the same way, whatever the caller would choose."""

    lean = False

    def _request(self, method, target, body, silence, lean):
        return super()._request(method, target, body, silence, self.lean)


def works(client, refs, version):
    """By name: what to do, and how many times it does it."""
    writes, unbound = Writes(client), iter(refs[1:])

    def bind():
        for ref in islice(unbound, 15):
            writes.bind(ref, "node-0")

    def wake():
        for _ in range(CALLS):
            writes.wake(refs[0])

    def watch():
        query = {"watch": "true", "resourceVersion": version}
        with client.stream(PODS.path(), query, 30) as body:
            for event in islice(events(body), COUNT):
                PODS.decode(event.object)

    def page():
        for raw in PagedList(client, PODS.path(), 500):
            PODS.decode(raw)

    return {
        "a watch event": (watch, COUNT),
        "a pod in a paged list": (page, COUNT),
        "a binding": (bind, 15),
        "a wake": (wake, CALLS),
    }


def cpu_seconds(client, lean, work):
    client.lean = lean
    client.call("GET", "/readyz")  # No handshake is measured.
    began = time.process_time()
    work()
    return time.process_time() - began


def main():
    with Cluster() as cluster, Figures() as figures:
        progress(f"creating {COUNT} pods")
        version = cluster.call("GET", "/api/v1/pods")["metadata"]["resourceVersion"]
        cluster.create(*(annotated(pod(f"pod-{index}"), BALLAST) for index in range(COUNT)))
        stored = (item["metadata"] for item in cluster.pods())
        refs = [Ref("default", each["name"], each["uid"]) for each in stored]
        client = OneWay.connect(str(cluster.kubeconfig))
        for name, (work, times) in works(client, refs, version).items():
            rounds = [
                (cpu_seconds(client, True, work), cpu_seconds(client, False, work))
                for _ in range(ROUNDS)
            ]
            by_hand = statistics.median(lean for lean, _ in rounds)
            figures.show(f"{name}, by hand", by_hand / times * 1e6, "µs")
            ratio = statistics.median(plain / lean for lean, plain in rounds)
            figures.show(f"{name}, urllib3 against that", ratio, "times")


if __name__ == "__main__":
    main()
