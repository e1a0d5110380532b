"""Builders for work with a declared run time, and jobs that are played through the real engine."""

import heapq
from math import inf
from typing import NamedTuple

from msgspec.structs import replace

from extender.core.api import effects, events
from extender.core.api.records import Rare, RunTime
from extender.core.forecast import forecast
from tests.core.given import START, gang, pod
from tests.core.teams import of


def lasting(seconds):
    return Rare(run_time=RunTime(seconds))


def tenant(name, node, seconds, gpus=8, **details):
    """Older than any gang. It has just started."""
    when = {"created": START - 100, "waited": 100}
    return pod(name, gpus=gpus, node=f"node-{node}", rare=lasting(seconds), **when, **details)


def job(name, size, seconds, gpus=8, **details):
    terms, *pods = gang(name, size, gpus=gpus, **details)
    return [replace(terms, run_time=RunTime(seconds)), *pods]


def show_bindings(cluster):
    """As the watch does, with what the bindings have left on the pods."""
    binds = cluster.take(effects.Bind)
    pods = [cluster.pod(each.pod.name) for each in binds]
    rare = [
        replace(p.rare, backfill=b.backfill, inherited=None)
        for p, b in zip(pods, binds, strict=True)
    ]
    cluster.send(events.Observed([replace(p, rare=r) for p, r in zip(pods, rare, strict=True)]))
    return binds


def estimate(cluster, name):
    view = forecast(cluster.engine, cluster.now).added_to(cluster.explain(name), cluster.now)
    return view.undeclared if view.starts_in is None else round(view.starts_in)


class Job(NamedTuple):
    name: str
    at: int
    size: int
    gpus: int
    declared: int
    real: int
    team: str = ""


class Night:
    """The cluster binds directly. All times are whole seconds, and what is due comes first."""

    def __init__(self, cluster, jobs):
        self.cluster, self.jobs, self.starts = cluster, {each.name: each for each in jobs}, {}
        self._agenda = sorted((START + each.at, 1, each.name) for each in jobs)
        self._made = {}

    def play(self, until=inf, watch=lambda: None):
        cluster = self.cluster
        while cluster.now < until and len(self.starts) < len(self.jobs):
            next_at = self._agenda[0][0] if self._agenda else inf
            at = min(cluster.next_tick, next_at, until)
            assert at < inf, "some jobs never start"
            cluster.wait_until(at)
            if at == next_at:
                self._happen(*heapq.heappop(self._agenda)[1:])
            self._see_starts()
            watch()

    def _happen(self, arrives, name):
        if arrives:
            each = self.jobs[name]
            made = job(name, each.size, each.declared, each.gpus, created=START + each.at)
            self._made[name] = of(each.team, made) if each.team else made
            self.cluster.send(events.Observed(put=self._made[name]))
        else:
            self.cluster.send(events.Observed(gone=self._made[name]))

    def _see_starts(self):
        for name in {each.pod.name.rpartition("-")[0] for each in show_bindings(self.cluster)}:
            self.starts[name] = now = int(self.cluster.now)
            heapq.heappush(self._agenda, (now + self.jobs[name].real, 0, name))
