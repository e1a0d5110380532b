"""A cluster that teams share, for all that shows queues."""

from extender.core.api.records import GangQueue, Pool
from tests.core.given import GPU, given, group, members, node, nodes


def queue(name, gpus=None, at_most=None, **fields):
    guarantee, limit = (() if n is None else ((GPU, n),) for n in (gpus, at_most))
    terms = {"namespaces": (name,), "guarantee": guarantee, "limit": limit}
    return GangQueue(name, f"uid-{name}", **terms | fields)


def work(team, name, size, **details):
    return [group(name, size, team), *members(name, size, namespace=team, gpus=8, **details)]


def shared(*more):
    """vision borrows a node, and has a gang that waits for its limit."""
    pool = Pool("h100", (("model", "h100"),), limit=((GPU, 8),))
    return given(
        nodes(3),
        node("h100", labels={"model": "h100"}),
        queue("research", 24, namespaces=()),
        queue("vision", 8, 24, parent="research", pools=(pool,)),
        queue("speech", 16, parent="research"),
        queue("stray", parent="gone"),
        work("vision", "train", 2, on=["node-0", "h100"]),
        work("vision", "tune", 2),
        *more,
    )
