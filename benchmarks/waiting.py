"""The cost of a filter call and of an event with 10 gangs waiting and with 1,000, in 10 shapes."""

import itertools

from benchmarks import reference
from benchmarks.measure import Figures, in_turns, progress
from extender.core.api.events import FilterCall, Observed
from extender.objects.pods import decode_pod

SHAPES, SIZE = 10, 8
NAMES = [f"node-{index}" for index in range(reference.NODES)]


def works(count, starving):
    """In a cluster whose GPUs are all taken by older pods."""
    full = (decode_pod(reference.pod_json(row, gpus=8, cpu="1")) for row in range(reference.NODES))
    gangs = [
        reference.gang(f"g{index}", SIZE, gpus=8, cpu=str(1 + index % SHAPES))
        for index in range(count)
    ]
    settings = {"reserve_after": 0.0 if starving else None}
    engine = reference.engine_with(reference.records(0), full, *gangs, **settings)
    # Slow enough that nothing which is done at most once a second is ever skipped.
    clock = (reference.NOW + 1.5 * step for step in itertools.count(1))
    members = itertools.cycle(gang[1] for gang in gangs)
    ordinary = decode_pod(reference.pod_json(10**6, node="", phase="Pending"))
    visitor = decode_pod(reference.pod_json(10**6 + 1))

    def refuse():
        assert engine.handle(FilterCall(next(members), NAMES), next(clock))[0].refusal

    def pass_ordinary():
        assert engine.handle(FilterCall(ordinary, NAMES), next(clock))[0].nodes

    def come_and_go():
        for event in Observed(put=[visitor]), Observed(gone=[visitor]):
            engine.handle(event, next(clock))
            reference.settle(engine, next(clock))

    return {"a refusal": refuse, "passing a pod": pass_ordinary, "a pod's life": come_and_go}


def main():
    with Figures() as figures:
        for starving in (False, True):
            progress("all past --reserve-after" if starving else "none past --reserve-after")
            few, many = works(SHAPES, starving), works(1000, starving)
            for name in few:
                with_few, with_many = in_turns(few[name], many[name], repeats=20)
                figures.show(f"{name}, 1,000 gangs waiting", with_many * 1e6, "us")
                figures.show("  against 10 waiting", with_many / with_few, "x", at_most=1.5)


if __name__ == "__main__":
    main()
