"""Builders for teams' queues. All list the default namespace, so a label chooses among them."""

from msgspec.structs import replace

from extender.core.api import effects
from extender.core.api.records import QUEUE_LABEL, GangQueue, Pod, Pool
from tests.core.given import GPU, START, flat, gang, group, members, pod


def of_gpus(number):
    return () if number is None else ((GPU, number),)


def queue(name, guarantee=None, limit=None, **fields):
    terms = {"guarantee": guarantee, "limit": limit}
    terms = {key: each if isinstance(each, tuple) else of_gpus(each) for key, each in terms.items()}
    return GangQueue(name, f"queue-{name}", **{"namespaces": ("default",), **terms, **fields})


def parent(name, guarantee=None, limit=None, **fields):
    return queue(name, guarantee, limit, namespaces=(), **fields)


def pool(model, guarantee=None, limit=None):
    return Pool(model, (("model", model),), of_gpus(guarantee), of_gpus(limit))


def of(team, *records):
    return [
        replace(each, labels={**each.labels, QUEUE_LABEL: team}) if isinstance(each, Pod) else each
        for each in flat(records)
    ]


def waiting(team, name, size=1, gpus=8, **details):
    return of(team, gang(name, size, gpus=gpus, **details))


def running(team, name, *nodes, gpus=8, age=100, minimum=None, **details):
    """A gang with one member on each node, which is given by its number or its name."""
    on = [each if isinstance(each, str) else f"node-{each}" for each in nodes]
    pods = members(name, len(on), on, gpus=gpus, created=START - age, **details)
    return of(team, group(name, minimum or len(on), created=START - age), pods)


def solo(team, name, node="", gpus=8, age=0, **details):
    """Unless it has a node, kube-scheduler has tried it in vain."""
    where = {"node": f"node-{node}"} if node != "" else {"refusal": "no node fits"}
    return of(team, pod(name, gpus=gpus, created=START - age, **where, **details))[0]


def evict_for_good(cluster):
    """The names of the victims, which are then gone."""
    names = cluster.evicted()
    cluster.delete(*names)
    return names


def statuses(cluster):
    return {each.queue.name: each.status for each in cluster.take(effects.WriteQueueStatus)}


def shown(cluster):
    return {each.name: each for each in cluster.engine.view.queues(cluster.now)}
