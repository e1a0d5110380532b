"""What the members of a gang without a plan are told.

Each new text costs an API write for every member, so a text stands while only its counts are off.
"""

from extender.core.api.effects import Step
from extender.core.api.events import Mode
from extender.core.fit.node_set import Pool
from extender.core.gangs import refusals
from extender.core.gangs.refusals import Refusal
from extender.core.holds.nominations import withdraw
from extender.core.placement.shortfall import Shortfall, shortfall
from extender.core.plans.wakes import wake_misinformed
from extender.core.queues.queue import Entry
from extender.core.reconcile.admission import barrier_has_room
from extender.core.reservations.precedence import Purpose
from extender.core.state.memory import Gang
from extender.core.state.state import State

_RECHECK_AFTER = 1.0
_RECOUNT_AFTER = 300.0

_HOLDING = {
    Purpose.PREEMPTION: "its room is kept while pods terminate",
    Purpose.OVERTAKEN: "room is being held for it",
}


def tell(state: State, gang: Gang) -> None:
    """Bring the members, and whoever reads the gang's Events, up to date."""
    census = state.census(gang.key)
    if gang.plan is None and census.waiting:
        gang.checked_at = 0.0
        wake_misinformed(state, gang, census, refusal(state, gang))
        withdraw(state, gang, census)


def refusal(state: State, gang: Gang) -> Refusal:
    """The standing refusal of a gang that has waiting members and no plan."""
    now, standing = state.now, gang.refusal
    is_dated = gang.worded_at < max(state.memory.nodes_changed_at, now - _RECOUNT_AFTER)
    if gang.entry and (standing is None or is_dated or now >= gang.checked_at + _RECHECK_AFTER):
        gang.checked_at = now
        fresh = why_not(state, gang.entry)
        if standing is None or is_dated or fresh.gist != standing.gist:
            gang.refusal, gang.worded_at = fresh, now
    assert gang.refusal is not None
    if gang.refusal.gist != gang.reported:
        gang.reported = gang.refusal.gist
        state.report(gang.key, Step.WAITING, gang.refusal.text)
    return gang.refusal


def why_not(state: State, entry: Entry) -> Refusal:
    """Why a gang in line has no plan, as of now."""
    key = entry.key
    if state.memory.mode is Mode.STALE:
        return refusals.stale_cache(key)
    lack, holders = diagnose(state, entry)
    if lack.fits and not barrier_has_room(state, entry):
        return refusals.barrier_full(key)
    notes = [words for purpose, words in _HOLDING.items() if state.reservations.get(key, purpose)]
    if holders:
        notes.append(refusals.reserved_for(holders))
    if blockers := state.gangs[key].blocked_by:
        notes.append(f"split, and blocked by split gang {refusals.listed(blockers)}")
    if ahead := state.line.before(entry):
        notes.append(f"gang {ahead.key} is ahead of it")
    present = len(state.census(key).present)
    return refusals.no_room(key, present, entry.demand.need, lack, *notes)


def diagnose(state: State, entry: Entry) -> tuple[Shortfall, list[str]]:
    """What is short and, if only reservations are in the way, whose they are."""
    asker, demand, reservations = state.asker(entry), entry.demand, state.reservations
    tiers = reservations.tiers(lambda tier: tier.keeps_out(asker))

    def work_out() -> tuple[Shortfall, list[str]]:
        free = reservations.free_for(asker)
        lack = shortfall(demand, free)
        if lack.fits or not tiers or not shortfall(demand, state.room.free()).fits:
            return lack, []
        return lack, reservations.holders(asker, Pool(demand.constraints).nodes(free))

    own = entry.key if reservations.of(entry.key) else None
    return state.worked_out((demand, tiers, own), work_out)
