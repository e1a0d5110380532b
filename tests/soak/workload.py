"""The nodes, and seeded random jobs that each fit on them when nothing else runs."""

import random
from dataclasses import dataclass

from testbed.objects import (
    annotated,
    apart,
    labelled,
    members,
    node,
    pod,
    pod_group,
    priority_class,
)

JOB_LABEL = "job"
NODES = [
    *(node(f"big-{i}", 8, "64", {"pool": "big", "rack": f"rack-{i % 4}"}) for i in range(16)),
    *(node(f"small-{i}", 4, "32", {"pool": "small"}) for i in range(8)),
    *(node(f"plain-{i}", 0, "16") for i in range(4)),
]
# It goes first in the queue but evicts nobody, since nothing here would make a victim again.
EAGER = {**priority_class("eager", 100), "preemptionPolicy": "Never"}


@dataclass(frozen=True)
class Job:
    name: str
    objects: list
    """In the order of their creation."""
    minimum: int
    seconds: float
    is_gang: bool = True


def jobs(gangs, seed):
    """That many gangs, with an ordinary pod after about one in four."""
    dice = random.Random(seed)
    for index in range(gangs):
        yield _gang(f"gang-{index}", dice)
        if dice.random() < 0.25:
            name = f"loner-{index}"
            loner = labelled(pod(name, gpus=dice.choice([0, 1, 2, 8])), {JOB_LABEL: name})
            yield Job(name, [loner], 1, dice.uniform(0.2, 2), is_gang=False)


def _gang(name, dice):
    rank = (
        {"priorityClassName": "eager", "preemptionPolicy": "Never"} if dice.random() < 0.1 else {}
    )
    kind = dice.choices([_alike, _mixed, _pooled, _racked, _apart], [10, 4, 2, 2, 1])[0]
    pods = [labelled(member, {JOB_LABEL: name}) for member in kind(name, dice)]
    for member in pods:
        member["spec"].update(rank)
    spare = 1 if len(pods) > 2 and dice.random() < 0.1 else 0
    minimum = len(pods) - spare
    objects = [*pods, pod_group(name, minimum, scheduleTimeoutSeconds=5)]
    dice.shuffle(objects)
    return Job(name, objects, minimum, dice.uniform(0.2, 1.5))


def _alike(name, dice):
    size = dice.choice([1, 2, 2, 3, 4, 4, 6, 8, 12])
    return members(name, size, gpus=dice.choice([1, 2, 4, 8]), cpu=dice.choice(["500m", "2", "8"]))


def _mixed(name, dice):
    workers = members(name, dice.randint(1, 6), gpus=dice.choice([2, 4, 8]), cpu="4")
    return [pod(f"{name}-launcher", name, cpu="12"), pod(f"{name}-judge", name, gpus=1), *workers]


def _pooled(name, dice):
    return members(
        name, dice.randint(2, 6), gpus=dice.choice([2, 4]), nodeSelector={"pool": "small"}
    )


def _racked(name, dice):
    one_rack = {"kueue.x-k8s.io/podset-required-topology": "rack"}
    return [annotated(member, one_rack) for member in members(name, dice.randint(2, 6), gpus=4)]


def _apart(name, dice):
    """The extender's model does not see this constraint; the barrier has to."""
    return members(name, dice.randint(2, 4), gpus=1, affinity=apart(name))
