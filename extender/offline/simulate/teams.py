"""The queues of `-f`, fitted to a trace, which has no namespaces.

Each queue gets a namespace of its own in place of those that it lists, and its jobs run there.
"""

from collections.abc import Collection, Iterator, Sequence, Set
from difflib import get_close_matches
from pathlib import Path

from msgspec.structs import replace

from extender.core.api.events import Observed
from extender.core.api.records import GangQueue, Pool
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.offline import manifests
from extender.offline.errors import InputError
from extender.offline.queues import fault_notes, is_read, unread, unread_notes
from extender.offline.simulate import records
from extender.offline.simulate.trace import MODEL, NO_TEAM, Machine, Team
from extender.offline.text import source_name
from extender.words import some


def read_queues(
    paths: Sequence[str | Path], settings: Settings
) -> tuple[list[GangQueue], list[str]]:
    """As they are written, and notes on them."""
    loaded = manifests.load(paths).records
    notes = list(unread_notes(unread(loaded, settings)))
    queues = [each for each in loaded if isinstance(each, GangQueue) and is_read(each, settings)]
    if not queues:
        raise InputError("; ".join([f"{_source(paths)}: holds no GangQueue", *notes]))
    return queues, notes


class Teams:
    def __init__(self, paths: Sequence[str | Path], settings: Settings) -> None:
        self._settings, self._source = settings, _source(paths)
        queues, self._notes = read_queues(paths, settings)
        self._queues = {each.key: each for each in queues}
        self._by_name: dict[str, list[str]] = {}
        for key, queue in self._queues.items():
            self._by_name.setdefault(queue.name.casefold(), []).append(key)
        self._by_name |= {key.casefold(): [key] for key in self._queues}
        engine = self._engine(list(self._queues.values()), [])
        views = engine.view.queues(records.EPOCH)
        self._children: dict[str, list[str]] = {}
        for view in (each for each in views if not each.problem):
            self._children.setdefault(view.parent, []).append(view.name)
        self._catch_all = engine.view.queue_of(records.stranger())

    @property
    def names(self) -> Collection[str]:
        return self._by_name.keys()

    def find(self, name: str) -> Team:
        """A ValueError's text is the whole cause."""
        keys = self._by_name.get(name.casefold()) if name else [self._catch_all]
        if not keys:
            like = get_close_matches(name.casefold(), self._by_name, 1)
            hint = f"; did you mean {like[0]}?" if like else f", which has {some([*self._queues])}"
            raise ValueError(f"queue {name!r} is not in {self._source}{hint}")
        key, *others = keys
        if others:
            raise ValueError(f"queue {name!r} may be any of {some(keys)}; write one of these")
        if key and key in self._children:
            leaves = some(self._children[key])
            raise ValueError(f"queue {key} has children ({leaves}), and only leaves run work")
        return Team(key, _namespace(key)) if key else NO_TEAM

    def fitted(self, machines: Sequence[Machine]) -> tuple[list[GangQueue], list[str]]:
        """The records, and notes on them. A status is of another cluster and another time."""
        models = {each.model for each in machines} - {""}
        labels = {label for each in machines for label in each.labels}
        queues = [
            replace(
                each,
                namespaces=(_namespace(key),),
                pools=tuple(_fitted(pool, models, labels) for pool in each.pools),
                status=None,
            )
            for key, each in self._queues.items()
        ]
        views = self._engine(queues, machines).view.queues(records.EPOCH)
        return queues, [*self._notes, *fault_notes(views), *_without_effect(queues, machines)]

    def _engine(self, queues: Sequence[GangQueue], machines: Sequence[Machine]) -> Engine:
        engine = Engine(self._settings)
        engine.handle(Observed(put=[*map(records.node, machines), *queues]), records.EPOCH)
        return engine


def _source(paths: Sequence[str | Path]) -> str:
    return some([source_name(each) for each in paths])


def _namespace(key: str) -> str:
    return "team-" + key.replace("/", ":")


def _fitted(pool: Pool, models: Collection[str], labels: Set[tuple[str, str]]) -> Pool:
    """Unless the nodes have its labels, it may have whichever tells the model in the cluster."""
    if set(pool.selector) <= labels:
        return pool
    values = [value.casefold() for _, value in pool.selector]
    is_model = len(values) == 1 and values[0] in models
    return replace(pool, selector=((MODEL, values[0]),)) if is_model else pool


def _without_effect(queues: Sequence[GangQueue], machines: Sequence[Machine]) -> Iterator[str]:
    nodes = {frozenset(records.node(each).labels.items()) for each in machines}
    named: set[str] = set()
    for queue in queues:
        for terms in (Pool("", (), queue.guarantee, queue.limit), *queue.pools):
            named.update(dict(terms.guarantee), dict(terms.limit))
        for pool in (
            each for each in queue.pools if not any(map(set(each.selector).issubset, nodes))
        ):
            yield (
                f"pool {pool.name} of queue {queue.key} has no node; "
                "its nodeSelector must name label columns, or one label whose value is a model"
            )
    if foreign := sorted(named - records.RESOURCES):
        known = some(sorted(records.RESOURCES))
        yield f"the queues name {some(foreign)}, but a trace has only {known}"
