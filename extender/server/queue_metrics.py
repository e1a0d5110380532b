"""The metrics by queue. Only resources that some queue guarantees or limits get a series."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from extender.core.explain.pictures import AccountView, QueueView
from extender.server.metrics import PREFIX, gauges, in_units
from extender.server.tasks import pause

_AMOUNTS = {
    "guarantee": "What the queue is guaranteed.",
    "limit": "What the queue may use at most.",
    "used": "What the queue's pods and reservations take.",
    "borrowed": "What the queue uses beyond its guarantee.",
}
_NUMBERS: Mapping[str, tuple[str, Callable[[QueueView], float]]] = {
    "waiting": ("Gangs and ordinary pods that wait in or below it.", lambda queue: queue.waiting),
    "share": ("Its weighted share of what is beyond the guarantees.", lambda queue: queue.share),
    "valid": ("0 if the queue has a fault.", lambda queue: not queue.problem),
    "overcommitted": ("1 if guarantees cannot all be kept.", lambda queue: bool(queue.warning)),
}


def readings(queues: Sequence[QueueView], reclaimed: Counter[str]) -> Iterator[Metric]:
    """Each family is printed as it is yielded, so calls are answered between any two."""
    for family in _families(queues, reclaimed) if queues else ():
        pause()
        yield family
        pause()


def _families(queues: Sequence[QueueView], reclaimed: Counter[str]) -> Iterator[Metric]:
    wholes = [((each.name,), each) for each in queues]
    pools = [((each.name, pool.name), pool) for each in queues for pool in each.pools]
    governed = {name for _, each in (*wholes, *pools) for name in (*each.guarantee, *each.limit)}

    def by_resource(
        name: str,
        meaning: str,
        labels: Sequence[str],
        accounts: Sequence[tuple[tuple[str, ...], AccountView]],
    ) -> Metric:
        family = GaugeMetricFamily(PREFIX + name, meaning, labels=[*labels, "resource"])
        field = name.rpartition("_")[2]
        for key, account in accounts:
            amounts = getattr(account, field)
            if field not in ("guarantee", "limit"):  # So that use can be set against them.
                amounts = dict.fromkeys((*account.guarantee, *account.limit), 0) | amounts
            for resource, amount in amounts.items():
                if resource in governed:
                    family.add_metric([*key, resource], in_units(resource, amount))
        return family

    for field, meaning in _AMOUNTS.items():
        yield by_resource(f"queue_{field}", meaning, ["queue"], wholes)
        if pools:
            yield by_resource(
                f"queue_pool_{field}", f"On a pool. {meaning}", ["queue", "pool"], pools
            )
    yield by_resource("queue_wanted", "What its waiting work asks for.", ["queue"], wholes)
    for field, (meaning, read) in _NUMBERS.items():
        yield gauges(f"queue_{field}", meaning, "queue", {each.name: read(each) for each in queues})
    evictions = CounterMetricFamily(
        PREFIX + "queue_reclaimed_pods", "Pods evicted to give it its guarantee.", labels=["queue"]
    )
    for queue in queues:
        evictions.add_metric([queue.name], reclaimed[queue.name])
    yield evictions
