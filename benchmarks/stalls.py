"""The longest step in each hard cluster, and the growth of its cost: stalls.py [CASE...]

Each case runs in a process of its own, at its full size and at a tenth, three times. The engine
takes the same steps every time, so each step counts with the least CPU time that it has taken.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks.measure import Figures
from benchmarks.stall_cases import CASES

RUNS = 3


def play(case, size):
    return case(size).times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10


def measure(case, size):
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        runs, peaks = zip(*pool.map(play, [case] * RUNS, [size] * RUNS), strict=True)
    return [min(times) for times in zip(*runs, strict=True)], max(peaks)


def main():
    with Figures() as figures:
        for case in (each for each in CASES if each.__name__ in sys.argv[1:] or not sys.argv[1:]):
            (size,) = case.__defaults__
            (steps, peak), (fewer, _) = measure(case, size), measure(case, size // 10)
            name = f"{case.__name__.replace('_', ' ')}, {size:,}"
            figures.show(f"{name}: longest step", max(steps) * 1e3, "ms", at_most=50)
            # A tenth is allowed for noise.
            figures.show("  all steps, against a tenth", sum(steps) / sum(fewer), "x", at_most=11)
            figures.show("  peak memory", peak, "MiB", at_most=300)


if __name__ == "__main__":
    main()
