"""What GET /metrics serves. No label names a pod or a gang, so the series do not grow with them."""

import collections
from collections.abc import Callable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from extender.core.api.effects import Report, Step

PREFIX = "gang_extender_"

_VERBS = ("filter", "prioritize", "bind", "preempt")
_CALL_SECONDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, 60, 300)
_WAIT_SECONDS = (0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600)
_COUNTED_STEPS = {
    Step.TIMED_OUT: ("barrier_timeouts", "Plans that ran out of time before the minimum arrived."),
    Step.GAVE_UP: ("plans_given_up", "Plans given up before their time."),
    Step.BIND_FAILED: ("bind_failures", "Bindings of members that failed for good."),
    Step.EVICTION_FAILED: ("eviction_failures", "Rounds of evictions that stopped short."),
    Step.WRITE_FAILED: ("write_failures", "Wakes, status writes and deallocations that failed."),
    Step.SET_ASIDE: ("gangs_set_aside", "Times that a gang was set aside after an internal error."),
    Step.SPLIT: ("splits", "Times that a gang was found below its minimum with members bound."),
    Step.DEADLOCKED: ("deadlocks", "Times that split gangs were found to block each other."),
}


class Metrics:
    """What is counted as it happens. `watch` adds what is read at each scrape."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        latency = Histogram(
            PREFIX + "request_duration_seconds",
            "Time to answer a verb. For bind it includes the wait at the barrier.",
            ["verb"],
            buckets=_CALL_SECONDS,
            registry=self.registry,
        )
        self.latency = {verb: latency.labels(verb) for verb in _VERBS}
        self.refusals = self._counter("refusals", "Filter calls refused.", "cause")
        self.evictions = self._counter("evictions", "Pods evicted by the extender.")
        self.reclaimed = collections.Counter[str]()
        """Pods, by the queue that they were evicted for."""
        self._steps = {step: self._counter(*about) for step, about in _COUNTED_STEPS.items()}
        releases = self._counter("releases", "Gangs released, by the way they went.", "binding")
        self._direct, self._barrier = releases.labels("direct"), releases.labels("barrier")
        self._waits = Histogram(
            PREFIX + "gang_wait_seconds",
            "Time from a gang's quorum to its release.",
            buckets=_WAIT_SECONDS,
            registry=self.registry,
        )

    def count(self, report: Report) -> None:
        if report.step is Step.RELEASED:
            self._waits.observe(report.waited)
            (self._direct if report.is_direct else self._barrier).inc()
        elif report.step in self._steps:
            self._steps[report.step].inc()

    def watch(self, read: Callable[[], Iterator[Metric]]) -> None:
        self.registry.register(_Scraped(read))

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(PREFIX + name, meaning, labels, registry=self.registry)


class _Scraped(Collector):
    def __init__(self, read: Callable[[], Iterator[Metric]]) -> None:
        self._read = read

    def collect(self) -> Iterator[Metric]:
        return self._read()


def gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(PREFIX + name, meaning, value)


def gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(PREFIX + name, meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def total(name: str, meaning: str, value: float) -> Metric:
    return CounterMetricFamily(PREFIX + name, meaning, value)


def in_units(resource: str, amount: int) -> float:
    """Prometheus counts cpu in cores."""
    return amount / 1000 if resource == "cpu" else amount
