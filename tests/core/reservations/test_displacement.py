"""Eviction and reserved room both follow `may_displace`."""

import pytest

from extender.core.reservations.displacement import Outranked, Overtakers, Rank
from extender.core.tenancy.tree import Tree
from tests.core.given import START, gang, given, nodes, occupants, pod, urgent


@pytest.mark.parametrize(("priority", "may"), [(4, False), (5, False), (6, True)])
def test_only_a_higher_priority_evicts_or_takes_planned_room(priority, may):
    full = given(nodes(1), occupants(1, priority=5), urgent(1, priority=priority))
    planned = given(nodes(1), gang("train", 1, gpus=8, priority=5))
    assert bool(full.evicted()) == may
    assert bool(planned.filter(pod("solo", gpus=8, priority=priority)).nodes) == may


def test_peer_that_came_later_overtakes_but_cannot_be_evicted():
    later, overtakers = pod("later", created=START + 1), Overtakers(Rank(0), START, Tree())
    assert (overtakers.includes(later), Outranked(Rank(0), Tree()).includes(later)) == (True, False)
    assert not overtakers.includes(pod("earlier", created=START))
