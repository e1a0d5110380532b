"""What a pod costs in the cache, beside `json.loads` objects and the client's models."""

import gc
import json
import time
import tracemalloc

from kubernetes.client import ApiClient

from benchmarks import reference
from benchmarks.measure import Figures, progress
from extender.core.api.events import Observed
from extender.objects.pods import decode_pod

SAMPLE = 2000
"""The reference cluster as models would take over 10 GB."""


def bytes_each(build, count):
    gc.collect()
    tracemalloc.start()
    kept = build(reference.pod_json(index) for index in range(count))
    gc.collect()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del kept
    return size / count


def microseconds_each(decode):
    texts = [reference.pod_json(index) for index in range(SAMPLE)]
    began = time.process_time()
    for text in texts:
        decode(text)
    return (time.process_time() - began) / SAMPLE * 1e6


def main():
    client, engine = ApiClient(), reference.engine_with(reference.records(pods=0))

    def model(text):
        return client.deserialize(text.decode(), "V1Pod", "application/json")

    def cache(texts):
        for text in texts:
            engine.handle(Observed(put=(decode_pod(text),)), reference.NOW)

    model(reference.pod_json(0))  # Its imports are no cost of a pod.
    progress("tracing allocations")
    slim = bytes_each(cache, reference.PODS)
    plain = bytes_each(lambda texts: list(map(json.loads, texts)), SAMPLE)
    models = bytes_each(lambda texts: list(map(model, texts)), SAMPLE)
    with Figures() as figures:
        figures.show("a pod's JSON", len(reference.pod_json(0)), "B")
        figures.show("in the cache, with its share of every index", slim, "B", at_most=1000)
        figures.show("as json.loads objects", plain / slim, "x", at_least=30)
        figures.show("as the client's models", models / slim, "x", at_least=80)
        for name, decode in (("slim", decode_pod), ("json.loads", json.loads), ("models", model)):
            figures.show(f"decoding: {name}", microseconds_each(decode), "us")


if __name__ == "__main__":
    main()
