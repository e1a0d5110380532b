"""A trace as the watches would show it to the engine. Every job is a gang, even one of one."""

from functools import lru_cache

from extender.core.api.naming import NAMING_LABELS, gang_key
from extender.core.api.records import (
    Amounts,
    Constraints,
    Dialect,
    Group,
    Membership,
    Node,
    Pod,
    Rare,
    RunTime,
    Shape,
)
from extender.offline.simulate.trace import GPU, MODEL, Job, Machine, Need, Size

EPOCH = 86_400
"""The engine's time at second 0 of a trace: to the engine, a time of 0 is no time at all."""

RESOURCES = frozenset(("cpu", "memory", "pods", GPU))


def key(job: Job) -> str:
    return gang_key(job.team.namespace, job.name)


def node(machine: Machine) -> Node:
    labels = dict(machine.labels) | ({MODEL: machine.model} if machine.model else {})
    return Node(machine.name, labels, (*_amounts(machine.size), ("pods", machine.size.pods)))


def group(job: Job) -> Group:
    created = int(EPOCH + job.submit)
    return Group(
        Dialect.PLUGINS, job.team.namespace, job.name, job.name, created, minimum=job.workers
    )


def members(job: Job, attempt: int, now: float, scheduler: str) -> list[Pod]:
    rare = Rare(run_time=RunTime(job.time_limit))
    labels, memberships = (
        {NAMING_LABELS[Dialect.PLUGINS]: job.name},
        (Membership(Dialect.PLUGINS, job.name),),
    )
    return [
        Pod(
            job.team.namespace,
            f"{job.name}-{index}",
            uid=f"{job.name}-{index}-{attempt}",
            created=int(EPOCH + now),
            labels=labels,
            memberships=memberships,
            scheduler=scheduler,
            topology=job.topology,
            shape=_shape(need),
            priority=job.priority,
            rare=rare,
        )
        for index, need in enumerate(job.needs)
    ]


def stranger() -> Pod:
    """Of a namespace that no queue can list."""
    return Pod("", "stranger", "stranger")


@lru_cache(4096)
def _shape(need: Need) -> Shape:
    """Like pods share one, as the decoders' do: the engine then compares them at a glance."""
    selector = ((MODEL, need.model),) if need.model else ()
    return Shape(_amounts(need.size), constraints=Constraints(selector))


def _amounts(size: Size) -> Amounts:
    named = (("cpu", size.millicores), ("memory", size.memory), (GPU, size.gpus))
    return tuple((name, amount) for name, amount in named if amount)
