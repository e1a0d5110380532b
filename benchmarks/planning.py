"""Planning a large gang on the reference cluster, with its GPUs partly in use."""

import random
import statistics
import time

from msgspec.structs import replace

from benchmarks import reference
from benchmarks.measure import RUNS, WARM_UP, Figures, progress, seconds
from extender.core.api.effects import Evict, Report, Step
from extender.core.api.events import Observed
from extender.core.api.records import Pod, Topology
from extender.core.placement.strategy import PACK
from extender.core.plans import planning, roster
from extender.objects.pods import decode_pod

SIZE = 1024


def gpu_occupants(choices):
    dice = random.Random(0)
    return [
        decode_pod(reference.pod_json(reference.PODS + row, gpus=dice.choice(choices)))
        for row in range(reference.NODES)
    ]


def admission(engine, records):
    """Seconds from a gang's arrival to its reservation, and those of them after it is cached."""

    def once():
        began = time.perf_counter()
        engine.handle(Observed(put=records), reference.NOW)
        cached = time.perf_counter()
        effects = reference.settle(engine)
        ended = time.perf_counter()
        assert any(isinstance(e, Report) and e.step is Step.PLANNED for e in effects)
        engine.handle(Observed(gone=records), reference.NOW)
        reference.settle(engine)
        return ended - began, ended - cached

    runs = [once() for _ in range(WARM_UP + RUNS)][WARM_UP:]
    return [statistics.median(each) for each in zip(*runs, strict=True)]


def main():
    progress("building the reference cluster")
    engine = reference.engine_with(reference.records(), gpu_occupants([0, 1, 2, 4, 8]))
    state, now = engine._state, reference.NOW
    group, *members = records = reference.gang("big", SIZE, gpus=2)

    whole, _ = admission(engine, records)

    def plan(topology):
        """From the members to a node for each, on a view of the room made for the purpose."""
        engine.handle(Observed(put=[replace(group, topology=topology), *members]), now)
        reference.settle(engine)
        gang = state.gangs["default/big"]
        own, requester = state.reservations.of(gang.key), gang.plan.requester

        def work():
            counted = state.members(gang.key)
            needed = roster.of_minimum(
                state, gang, counted, counted.situations(state.room.neighbours)
            )
            layout = planning.lay_out(state, needed.demand, requester, [], PACK)
            assert len(needed.assignments(state.nodes, layout)) == SIZE

        state.reservations.remove(*own)
        taken = seconds(work)
        state.reservations.add(*own)
        return taken

    with Figures() as figures:
        figures.show("planning 1,024 like members", plan(Topology()) * 1e3, "ms", at_most=2)
        racks = plan(Topology(preferred="example.com/rack"))
        figures.show("the same in as few of 250 racks as possible", racks * 1e3, "ms")
        figures.show("the whole admission, from the records to the reservation", whole * 1e3, "ms")

        engine.handle(Observed(put=gpu_occupants([8]), gone=records), now)
        reference.settle(engine)
        urgent = reference.gang("urgent", 64, gpus=8)
        urgent = [replace(each, priority=1) if isinstance(each, Pod) else each for each in urgent]
        engine.handle(Observed(put=urgent), now)
        began = time.perf_counter()
        effects = reference.settle(engine)
        taken = time.perf_counter() - began
        assert [len(each.victims) for each in effects if isinstance(each, Evict)] == [64]
        figures.show("choosing 64 victims in a full cluster, once", taken * 1e3, "ms")


if __name__ == "__main__":
    main()
