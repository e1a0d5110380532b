"""Ten times the pods, and endless churn."""

import gc
import mmap
import sys
import time
import tracemalloc
from pathlib import Path

from benchmarks import reference
from benchmarks.measure import Figures, progress
from extender.core.api.effects import Bind, Verify
from extender.core.api.events import BindCall, BindEnded, FilterCall, Observed, Tick, Verified
from extender.objects.pods import decode_pod

TENTH, GANGS_A_ROUND = reference.PODS // 10, 25_000


def traced():
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


def load(pods):
    """CPU seconds and bytes to take in this many pods, on nodes that are known."""
    figures = []
    for meter in (time.process_time, traced):
        engine = reference.engine_with(reference.records(0))
        if meter is traced:
            tracemalloc.start()
        before = meter()
        for index in range(pods):
            engine.handle(
                Observed(put=[decode_pod(reference.pod_json(index, pods))]), reference.NOW
            )
        figures.append(meter() - before)
    tracemalloc.stop()
    return figures


def run_gang(engine, number, now):
    """One gang's whole life, with a name, labels and a shape that have never been seen."""
    novel = {"app": f"run-{number}", "cpu": f"{100 + number}m"}
    group, *members = records = reference.gang(f"run-{number}", 4, gpus=1, **novel)
    engine.handle(Observed(put=records), now)
    names = engine._state.nodes.names
    for call, pod in enumerate(members[: 4 if number % 3 else 2]):  # Every third never starts.
        (node,) = engine.handle(FilterCall(pod, names), now)[0].nodes
        _, effects = engine.handle(BindCall(call, pod.namespace, pod.name, pod.uid, node), now)
        if any(isinstance(each, Verify) for each in effects):
            for effect in engine.handle(Verified(f"default/{group.name}"), now)[1]:
                if isinstance(effect, Bind):
                    engine.handle(BindEnded(effect.pod.uid), now)
    engine.handle(Observed(gone=records), now)
    engine.handle(Tick(), now)


def churn():
    """What each gang leaves behind, in objects and in resident bytes.

    The first round fills the bounded caches, whose tables take about 20,000 gangs to stop growing.
    """
    engine, readings = reference.engine_with(reference.records(0, nodes=50)), []
    for first in (0, GANGS_A_ROUND):
        progress(f"gangs {first:,} to {first + GANGS_A_ROUND:,} come and go")
        for number in range(first, first + GANGS_A_ROUND):
            run_gang(engine, number, reference.NOW + number)
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        readings.append((sys.getallocatedblocks(), pages * mmap.PAGESIZE))
    return [(after - before) / GANGS_A_ROUND for before, after in zip(*readings, strict=True)]


def main():
    objects, resident = churn()  # First: later, a leak could hide in memory that has been freed.
    progress("loading a tenth of the reference cluster, then all of it")
    small, large = load(TENTH), load(10 * TENTH)
    with Figures() as figures:
        figures.show("left behind by each of 25,000 more gangs: objects", objects, "", at_most=0.1)
        # The allocator alone moves this by up to a megabyte in all, either way.
        figures.show("  resident memory", resident, "B", at_most=40)
        # A tenth is allowed for noise.
        figures.show("ten times the pods: time", large[0] / small[0], "x", at_most=11)
        figures.show("ten times the pods: memory", large[1] / small[1], "x", at_most=10)


if __name__ == "__main__":
    main()
