"""A trace as the watches would show it to the engine. Every job is a gang, even one of one."""

from extender.core.api.naming import NAMING_LABELS, gang_key
from extender.core.api.records import (
    Amounts,
    Constraints,
    Dialect,
    Group,
    Membership,
    Node,
    Pod,
    Shape,
)
from extender.offline.simulate.trace import Job, Machine, Size

EPOCH = 86_400
"""The engine's time at second 0 of a trace: to the engine, a time of 0 is no time at all."""

_NAMESPACE = "trace"
_GPU, _MODEL = "nvidia.com/gpu", "nvidia.com/gpu.product"


def key(job: Job) -> str:
    return gang_key(_NAMESPACE, job.name)


def node(machine: Machine) -> Node:
    labels = {_MODEL: machine.model} if machine.model else {}
    return Node(machine.name, labels, (*_amounts(machine.size), ("pods", machine.size.pods)))


def group(job: Job) -> Group:
    created = int(EPOCH + job.submit)
    return Group(Dialect.PLUGINS, _NAMESPACE, job.name, job.name, created, minimum=job.workers)


def members(job: Job, attempt: int, now: float, scheduler: str) -> list[Pod]:
    selector = ((_MODEL, job.model),) if job.model else ()
    shape = Shape(_amounts(job.size), constraints=Constraints(selector))
    labels, memberships = (
        {NAMING_LABELS[Dialect.PLUGINS]: job.name},
        (Membership(Dialect.PLUGINS, job.name),),
    )
    return [
        Pod(
            _NAMESPACE,
            f"{job.name}-{index}",
            uid=f"{job.name}-{index}-{attempt}",
            created=int(EPOCH + now),
            labels=labels,
            memberships=memberships,
            scheduler=scheduler,
            shape=shape,
            priority=job.priority,
        )
        for index in range(job.workers)
    ]


def _amounts(size: Size) -> Amounts:
    named = (("cpu", size.millicores), ("memory", size.memory), (_GPU, size.gpus))
    return tuple((name, amount) for name, amount in named if amount)
