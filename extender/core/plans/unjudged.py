"""Gangs with a constraint that the model cannot judge get their plans one at a time.

Or two of them could each be given half of the volumes or devices that neither has enough of.
"""

from extender.core.gangs.plan import Plan
from extender.core.placement.demand import Demand
from extender.core.placement.node_set import NodeSet
from extender.core.reservations.precedence import PLANS
from extender.core.state.state import State


def nodes_of(demand: Demand) -> NodeSet | None:
    """Where it might take what we cannot count; None if it is all judged."""
    return NodeSet(demand.constraints) if demand.unjudged else None


def rival(state: State, demand: Demand) -> Plan | None:
    """Such a plan on nodes that this demand could use too."""
    own = nodes_of(demand)
    if own is None:
        return None
    free = state.room.free()
    nodes = own.nodes(free)
    plans = (state.gangs[held.holder].plan for held in state.reservations.made_for(*PLANS))
    rivals = (p for p in plans if p and p.unjudged_on and (p.unjudged_on.nodes(free) & nodes).any())
    return min(rivals, key=lambda plan: plan.requester.holder, default=None)
