"""A team's queue, from whichever kind of object declares it."""

from enum import StrEnum

from extender.core.api.records.values import Address, Amounts, Value


class QueueSource(StrEnum):
    GANG_QUEUE = "gang-queue"
    ELASTIC_QUOTA = "elastic-quota"
    VOLCANO = "volcano"


class Pool(Value, frozen=True):
    """A guarantee and a limit that hold on some of the nodes. Zeros are kept."""

    name: str
    selector: tuple[tuple[str, str], ...] = ()
    guarantee: Amounts = ()
    limit: Amounts = ()


class PastUse(Value, frozen=True):
    """What a queue has used beyond its guarantee, averaged with a half-life."""

    average: tuple[tuple[str, float], ...] = ()
    at: float = 0.0
    since: Amounts = ()
    """What it has used beyond its guarantee from then on."""


class Finding(Value, frozen=True):
    """Something that is wrong with a queue, as a condition of its status."""

    reason: str
    message: str


class QueueStatus(Value, frozen=True):
    used: Amounts = ()
    borrowed: Amounts = ()
    waiting: int = 0
    past: PastUse = PastUse()
    fault: Finding | None = None
    overcommitted: Finding | None = None


class GangQueue(Value, frozen=True, tag=True):
    name: str
    uid: str = ""
    source: QueueSource = QueueSource.GANG_QUEUE
    namespace: str = ""
    """Of an ElasticQuota."""
    created: int = 0
    parent: str = ""
    """The name of one of the same source."""
    namespaces: tuple[str, ...] = ()
    guarantee: Amounts = ()
    """Zeros are kept, here and in the limit: a resource that is not named is not governed."""
    limit: Amounts = ()
    weight: int = 1
    min_runtime: int = 0
    pools: tuple[Pool, ...] = ()
    is_reclaimable: bool = True
    status: QueueStatus | None = None
    problem: str = ""

    @property
    def address(self) -> Address:
        return self.namespace, (self.source, self.name)

    @property
    def key(self) -> str:
        """As messages name it."""
        return queue_key(self.source, self.name, self.namespace)


def queue_key(source: QueueSource, name: str, namespace: str = "") -> str:
    if source is QueueSource.GANG_QUEUE:
        return name
    return "/".join(filter(None, (source, namespace, name)))
