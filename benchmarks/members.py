"""What `members` saves by narrowing at the server, against listing the namespace.

Runs on the real kube-apiserver: python -m benchmarks.members [--pods 25763]
"""

import argparse
import json
import statistics
import sys
import time

from extender.kube.client import Client
from extender.kube.members import find_members, scan_namespace
from testbed.cluster import Cluster
from testbed.objects import annotated, members, pod

GANG, SIZE, PAGE, RUNS = "train", 8, 500, 5
BALLAST = {"example.com/ballast": json.dumps({f"field-{index}": index for index in range(300)})}
"""Brings a pod to about 7 KB, as real ones are."""


def measure(client, lookup):
    """The median bytes and seconds of a lookup, after one to warm up."""
    sizes, times = [], []
    for _ in range(1 + RUNS):
        before, began = client.received, time.perf_counter()
        found = lookup(client, "default", GANG, PAGE)
        times.append(time.perf_counter() - began)
        sizes.append(client.received - before)
        if len(found.pods) != SIZE:
            raise SystemExit(f"{lookup.__name__} found {len(found.pods)} of {SIZE} members")
    return statistics.median(sizes[1:]), statistics.median(times[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=25_763, help="in the gang's namespace")
    count = max(parser.parse_args().pods, SIZE)
    pods = members(GANG, SIZE) + [pod(f"other-{index}") for index in range(count - SIZE)]
    with Cluster() as cluster:
        for start in range(0, count, 5000):
            print(f"creating pods: {start:,} of {count:,}", file=sys.stderr)
            cluster.create_many(annotated(item, BALLAST) for item in pods[start : start + 5000])
        client = Client.connect(str(cluster.kubeconfig))
        narrow_bytes, narrow_time = measure(client, find_members)
        whole_bytes, whole_time = measure(client, scan_namespace)
    print(f"{SIZE} members among {count:,} pods, median of {RUNS} runs")
    print(f"by label:  {narrow_bytes:>13,} bytes {narrow_time * 1000:>8,.1f} ms")
    print(f"namespace: {whole_bytes:>13,} bytes {whole_time * 1000:>8,.1f} ms")
    print(
        f"saved:     {whole_bytes / narrow_bytes:,.0f} times fewer bytes, "
        f"{whole_time / narrow_time:,.1f} times faster"
    )


if __name__ == "__main__":
    main()
