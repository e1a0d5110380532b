"""Timing, and figures held against their targets."""

import statistics
import sys
import time
from pathlib import Path

WARM_UP, RUNS = 5, 30


def in_turns(*works, repeats=1):
    """The median seconds for one call of each, over 30 runs after 5 to warm up."""
    times = [[] for _ in works]
    for _ in range(WARM_UP + RUNS):
        for work, taken in zip(works, times, strict=True):
            began = time.perf_counter()
            for _ in range(repeats):
                work()
            taken.append((time.perf_counter() - began) / repeats)
    return [statistics.median(taken[WARM_UP:]) for taken in times]


def seconds(work):
    return in_turns(work)[0]


def p99(times):
    return statistics.quantiles(times, n=100)[98]


def peak_mib(pid):
    """Peak resident memory of a process and its descendants, summed."""
    status = Path(f"/proc/{pid}/status").read_text()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = int(status.split("VmHWM:")[1].split()[0]) / 1024
    return own + sum(peak_mib(int(child)) for child in children)


def progress(text):
    print(f"  ... {text}", file=sys.stderr, flush=True)


class Figures:
    """Prints each figure; the process exits with 1 if one has missed its target."""

    def __enter__(self):
        self._missed = False
        return self

    def __exit__(self, error, *_):
        if error is None and self._missed:
            sys.exit(1)

    def show(self, name, value, unit, at_most=None, at_least=None):
        verdict = ""
        if at_most is not None or at_least is not None:
            holds = value <= at_most if at_least is None else value >= at_least
            target = f"<= {at_most:,g}" if at_least is None else f">= {at_least:,g}"
            verdict = f"{'ok' if holds else 'MISSED'} ({target})"
            self._missed |= not holds
        digits = 0 if value >= 100 or isinstance(value, int) else 2
        print(f"{name:<62}{value:>11,.{digits}f} {unit:<6}{verdict}".rstrip(), flush=True)
