"""Whose turn it is in a sweep: split gangs first, then lane by lane in the fair order."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import chain, takewhile

from extender.core.queues.queue import Entry, Order
from extender.core.reservations.precedence import Purpose
from extender.core.state.state import State
from extender.core.state.work_queue import Sweep
from extender.core.tenancy.tree import Branch

_QUEUES_A_STEP = 2


def heads_in_order(state: State, sweep: Sweep) -> Iterator[Entry]:
    if state.books.are_kept:
        return _lane_by_lane(state, sweep)
    return _with_short_ones(state, state.queue.heads())


def _lane_by_lane(state: State, sweep: Sweep) -> Iterator[Entry]:
    """Each plan changes its queue's share, and so perhaps which lane is next."""
    queue = state.queue
    yield from takewhile(lambda head: head.underway, queue.heads())
    state.meter.spend(len(state.books.tree) // _QUEUES_A_STEP)
    state.meter.allow(1)  # Or with very many queues no event would get to anybody.
    reached: dict[str, Order] = {}
    # With no room come free, only a lane with somebody new in it has anything to do.
    untried = None if sweep.everyone or sweep.freed else _lanes_with_untried(state)

    def is_due(branch: Branch) -> bool:
        if branch.key in sweep.lanes_done:
            return bool(branch.children)
        if untried is None or branch.key in untried or sweep.everyone:
            return True
        sweep.pass_by_lane(branch.key, 0 if branch.children else queue.waiting[branch.key])
        return False

    is_over = False
    while not is_over:
        is_over = True
        for lane in state.fair_order.lanes(queue, is_due, state.now):
            heads = (
                ()
                if lane.key in sweep.lanes_done
                else _with_short_ones(state, queue.heads_in(lane.path, reached.get(lane.key)))
            )
            for head in heads:
                if head.key in sweep.done:
                    continue
                if not state.reservations.count(Purpose.OVERTAKEN):  # Else short ones may be left.
                    reached[lane.key] = head.order
                yield head
                if state.books.have_changed:
                    is_over = False
                    break
            if not is_over:
                break
            sweep.pass_by_lane(lane.key)


def _with_short_ones(state: State, heads: Iterator[Entry]) -> Iterator[Entry]:
    """Behind a head that stays, the first of its class that ends in time to use some held room."""
    short: list[tuple[Order, Entry]] = []
    holds = state.reservations.holders_for(Purpose.OVERTAKEN)
    for head in chain(heads, [None]):
        while short and (head is None or short[0][0] < head.order):
            entry = heappop(short)[1]
            if state.queue.get(entry.key) is entry:
                yield entry
            _push_next(state, short, entry)
        if head is not None and state.queue.get(head.key) is head:
            yield head
            if holds and state.queue.get(head.key):
                _push_next(state, short, head)


def _push_next(state: State, short: list[tuple[Order, Entry]], after: Entry) -> None:
    spans = [each.class_.due - state.now for each in state.reservations.made_for(Purpose.OVERTAKEN)]
    if state.queue.get(after.key):  # What was not enough for it is not enough for its like.
        spans = [each for each in spans if not 0 < after.lifetime <= each]
    longest = max(spans, default=0.0)
    if longest > 0 and (entry := state.queue.next_within(after, longest)):
        heappush(short, (entry.order, entry))


def _lanes_with_untried(state: State) -> set[str]:
    entries = filter(None, map(state.queue.get, state.queue.untried))
    return {key for entry in entries for key in entry.share.path or [""]}
