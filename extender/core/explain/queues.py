"""The tree of the teams' queues, with what each has, uses and waits for."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from extender.core.api.records import GangQueue, QueueStatus, Record
from extender.core.explain.pictures import AccountView, QueueView
from extender.core.placement.demand import Demand
from extender.core.placement.totals import least_taken
from extender.core.reconcile.queues import status_of
from extender.core.state.state import State
from extender.core.tenancy.accounts import Account, is_counted
from extender.core.tenancy.tree import Branch, Path


def listed(state: State, now: float) -> list[QueueView]:
    """Each parent before its children."""
    alike: Counter[tuple[Path, Demand]] = Counter((e.share.path, e.demand) for e in state.queue)
    wanted: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for (path, demand), count in alike.items():
        for key in path:
            for name, amount in least_taken(demand):
                wanted[key][name] = wanted[key].get(name, 0) + amount * count
    branches = (each for top in state.books.tree.tops for each in top.walk())
    return [_view(state, each, wanted[each.key], now) for each in branches]


def as_of_now(state: State, record: Record) -> Record:
    if not isinstance(record, GangQueue):
        return record
    return replace(record, status=QueueStatus(past=state.history.of(record.key)))


def _view(state: State, branch: Branch, wanted: dict[str, int], now: float) -> QueueView:
    record, status = (
        branch.record,
        status_of(state, branch, state.charges.use(branch, branch.whole)),
    )
    return QueueView(
        branch.key,
        dict(branch.whole.stated),
        dict(branch.whole.limit),
        dict(status.used),
        dict(status.borrowed),
        parent=branch.parent.key if branch.parent else "",
        depth=len(branch.path) - 1,
        source=record.source,
        namespaces=list(record.namespaces),
        weight=record.weight,
        min_runtime=branch.min_runtime,
        pools=[_pool(state, branch, each) for each in branch.pools],
        waiting=status.waiting,
        wanted={name: amount for name, amount in sorted(wanted.items()) if is_counted(name)},
        share=state.fair_order.standing(branch, now).share,
        problem=status.fault.message if status.fault else "",
        warning=status.overcommitted.message if status.overcommitted else "",
    )


def _pool(state: State, branch: Branch, pool: Account) -> AccountView:
    use = state.charges.use(branch, pool)
    more = {name: use[name] - n for name, n in pool.guarantee.items() if use.get(name, 0) > n}
    return AccountView(pool.pool, dict(pool.stated), dict(pool.limit), dict(use), more)
