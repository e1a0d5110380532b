"""A trace: the nodes of a cluster, and the jobs that were submitted to it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple, Protocol

from extender.core.api.records import GangQueue, Topology

MAX_NODES = 10_000
MAX_JOBS = 100_000
MAX_WORKERS = 20_000
MAX_WORKERS_IN_ALL = 1_000_000
POD_SLOTS = 110
"""The kubelet's default."""

MAX_TIME, MAX_DURATION, MAX_SIZE = 10**10, 10**8, 10**6
GPU, MODEL = "nvidia.com/gpu", "nvidia.com/gpu.product"


class Size(NamedTuple):
    gpus: int = 0
    millicores: int = 0
    memory: int = 0
    pods: int = 1

    @classmethod
    def of(cls, gpus: Decimal, cpus: Decimal, memory_gib: Decimal) -> "Size":
        return cls(int(gpus), math.ceil(cpus * 1000), math.ceil(memory_gib * 2**30))


class Need(NamedTuple):
    """What one worker asks of a node."""

    size: Size
    model: str = ""


@dataclass(frozen=True)
class Machine:
    name: str
    size: Size
    model: str = ""
    labels: tuple[tuple[str, str], ...] = ()


class Team(NamedTuple):
    queue: str = ""
    namespace: str = "trace"


NO_TEAM = Team()


class Queues(Protocol):
    """What a trace asks of the files that declare its queues."""

    @property
    def names(self) -> Collection[str]: ...

    def find(self, name: str) -> Team: ...

    def fitted(self, machines: Sequence[Machine]) -> tuple[list[GangQueue], list[str]]: ...


@dataclass(frozen=True)
class Job:
    """A gang, which runs for `duration` once all of them are bound."""

    name: str
    submit: float
    duration: float
    workers: int
    size: Size
    """Of one worker."""
    model: str = ""
    priority: int = 0
    team: Team = NO_TEAM
    time_limit: int = 0
    """Its declared run time, or 0."""
    topology: Topology = Topology()  # noqa: RUF009 - It is frozen.
    unlike: tuple[Need, ...] = ()
    """Of its last workers, if they differ from the first."""

    @property
    def needs(self) -> list[Need]:
        return [*[Need(self.size, self.model)] * (self.workers - len(self.unlike)), *self.unlike]


@dataclass(frozen=True)
class Trace:
    machines: Sequence[Machine]
    jobs: Sequence[Job]
    """In order of submission."""
    notes: Sequence[str] = ()
    queues: Sequence[GangQueue] = ()
