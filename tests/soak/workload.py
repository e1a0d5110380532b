"""The nodes, and seeded random jobs that each fit on them when nothing else runs."""

import random
from dataclasses import dataclass

from testbed import claims
from testbed.objects import (
    GROUP_LABEL,
    annotated,
    apart,
    evenly,
    labelled,
    members,
    node,
    pod,
    pod_group,
    priority_class,
    required,
)

JOB_LABEL = "job"
NODES = [
    *(node(f"big-{i}", 8, "64", {"pool": "big", "rack": f"rack-{i % 4}"}) for i in range(16)),
    *(node(f"small-{i}", 4, "32", {"pool": "small"}) for i in range(8)),
    *(node(f"plain-{i}", 0, "16") for i in range(4)),
]
# It goes first in the queue but evicts nobody, since nothing here would make a victim again.
EAGER = {**priority_class("eager", 100), "preemptionPolicy": "Never"}
STOCK = [
    claims.LOCAL,
    claims.SLOW,
    claims.device_class(),
    *(claims.device_template(f"{n}-devices", claims.exactly(n)) for n in (1, 2, 4)),
    *(claims.device_slice(f"plain-{i}", 4) for i in range(4)),
    *(claims.disk(f"local-{i}", f"big-{i}") for i in range(12)),
    *claims.promised_disk("dataset", "rack-0", key="rack", accessModes=["ReadWriteMany"]),
]
"""What claims are met from."""


@dataclass(frozen=True)
class Job:
    name: str
    objects: list
    """In the order of their creation."""
    minimum: int
    seconds: float
    is_gang: bool = True


def jobs(gangs, seed):
    """That many gangs. An ordinary pod races every other one for room, and may shun its members."""
    dice = random.Random(seed)
    for index in range(gangs):
        yield (gang := _gang(f"gang-{index}", dice))
        if dice.random() < 0.5:
            name = f"loner-{index}"
            shy = {"affinity": apart(gang.name)} if dice.random() < 0.3 else {}
            loner = labelled(pod(name, gpus=dice.choice([0, 1, 2, 4, 8]), **shy), {JOB_LABEL: name})
            yield Job(name, [loner], 1, dice.uniform(0.2, 2), is_gang=False)


def _gang(name, dice):
    rank = (
        {"priorityClassName": "eager", "preemptionPolicy": "Never"} if dice.random() < 0.1 else {}
    )
    weights = {_alike: 8, _mixed: 3, _pooled: 2, _racked: 2}
    weights |= dict.fromkeys([_apart, _together, _even, _zonal, _local, _provisioned, _claimed], 1)
    made = dice.choices(list(weights), list(weights.values()))[0](name, dice)
    pods = [labelled(each, {JOB_LABEL: name}) for each in made if each["kind"] == "Pod"]
    for member in pods:
        member["spec"].update(rank)
    spare = 1 if len(pods) > 2 and dice.random() < 0.1 else 0
    minimum = len(pods) - spare
    objects = [*made, pod_group(name, minimum, scheduleTimeoutSeconds=5)]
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
    return members(name, dice.randint(2, 4), gpus=1, affinity=apart(name))


def _together(name, dice):
    affinity = required("podAffinity", {GROUP_LABEL: name}, "rack")
    return members(name, dice.randint(2, 4), gpus=4, affinity=affinity)


def _even(name, dice):
    spread = evenly({GROUP_LABEL: name}, "rack")
    return members(name, dice.randint(3, 8), gpus=2, topologySpreadConstraints=spread)


def _zonal(name, dice):
    return members(name, dice.randint(2, 4), gpus=4, volumes=claims.mount("dataset"))


def _local(name, dice):
    return claims.with_disks(members(name, dice.randint(2, 3), gpus=2))


def _provisioned(name, dice):
    return claims.with_disks(members(name, dice.randint(2, 4), gpus=2), "slow")


def _claimed(name, dice):
    template = f"{dice.choice([1, 2, 4])}-devices"
    return members(name, dice.randint(2, 4), resourceClaims=claims.from_template(template))
