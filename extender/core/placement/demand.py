"""What a gang needs placed, with no names in it: gangs of equal demand fit or fail together."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

from extender.core.api.records import Amounts, Constraints, Shape, Topology, Value
from extender.core.fit.free import Free
from extender.core.fit.ledger import Column
from extender.core.fit.node_set import Pool, choose_pool, domain_of
from extender.core.fit.rules import remainder

Layout: TypeAlias = list[Column]
"""For each kind of a demand, the node row of each member that is placed."""


class Kind(Value, frozen=True):
    """Members that can stand in for each other."""

    shape: Shape
    count: int
    role: str = ""
    ruled_out: tuple[str, ...] = ()
    """Nodes that kube-scheduler would not offer them."""

    def capacity(self, free: Free) -> Column:
        capacity = free.capacity(self.shape)
        if self.ruled_out:
            capacity[free.nodes.rows(self.ruled_out)] = 0
        return capacity


class Demand(Value, frozen=True, cache_hash=True):
    """Any `need` of the members will do, if they meet the minimum of each role."""

    kinds: tuple[Kind, ...]
    """The most wanted first."""
    need: int
    roles: tuple[tuple[str, int], ...] = ()
    topology: Topology = Topology()
    anchors: tuple[str, ...] = ()
    """Nodes where the gang already is, if it has a topology."""
    resources: Amounts = ()
    """`minResources`, which must be free for the gang to start."""

    @property
    def constraints(self) -> tuple[Constraints, ...]:
        return tuple(dict.fromkeys(kind.shape.constraints for kind in self.kinds))

    @property
    def unjudged(self) -> tuple[str, ...]:
        return tuple(sorted({words for kind in self.kinds for words in kind.shape.unjudged}))

    def met_by(self, counts: Sequence[int]) -> bool:
        """Whether placing this many of each kind is enough."""
        if sum(counts) < self.need:
            return False
        return all(
            sum(n for kind, n in zip(self.kinds, counts, strict=True) if kind.role == role) >= least
            for role, least in self.roles
        )

    def choose(self, at_most: Sequence[int] | None = None) -> list[int]:
        """How many of each kind to place: what the roles ask for, then the most wanted."""
        limits = [kind.count for kind in self.kinds] if at_most is None else at_most
        roles = Counter(dict(self.roles))
        counts = []
        for kind, limit in zip(self.kinds, limits, strict=True):
            counts.append(min(limit, roles[kind.role]))
            roles[kind.role] -= counts[-1]
        left = self.need - sum(counts)
        for index, limit in enumerate(limits):
            more = max(min(limit - counts[index], left), 0)
            counts[index] += more
            left -= more
        return counts

    def rest(self, layout: Layout, free: Free) -> tuple[Amounts, Pool]:
        """What `minResources` asks for beyond the members as laid out, and on which nodes."""
        pairs = zip(self.kinds, layout, strict=True)
        owed = remainder(self.resources, (kind.shape for kind, rows in pairs for _ in rows))
        if not owed:
            return (), Pool()
        first = free.nodes.records[next(rows[0] for rows in layout if len(rows))]
        domain = domain_of(first, self.topology)
        return owed, choose_pool(self.constraints, self.resources, domain, free)

    def seated(self, layout: Layout, free: Free) -> Free:
        """The view with the members in it."""
        trial = free.trial()
        for kind, rows in zip(self.kinds, layout, strict=True):
            trial.take(kind.shape, rows)
        return trial
