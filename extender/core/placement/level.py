"""A topology level: all that "these members stay in one domain" means for the nodes they may use.

A domain is the nodes that share a value of one label, and of each wider one of `--topology-levels`.
A node without the label is in none.
"""

from collections.abc import Iterable, Sequence

from extender.core.api.records import HOSTNAME, TIER, Node, Topology, Value
from extender.core.fit.ledger import Mask
from extender.core.fit.nodes import BELOW, Nodes, domain_of, label_of


class Levels:
    """Those of `--topology-levels`."""

    def __init__(self, declared: Sequence[str] = ()) -> None:
        keys = [each.rpartition("=")[2] for each in declared]
        self.whole_path = BELOW.join(keys)
        self._paths: dict[str, str] = {}
        for depth, (each, key) in enumerate(zip(declared, keys, strict=True)):
            alias, tier = each.rpartition("=")[0] or key, len(keys) - depth
            for name in (key, alias, f"{TIER}{key}", f"{TIER}{alias}", f"{TIER}{tier}"):
                self._paths[name] = BELOW.join(keys[: depth + 1])

    def path(self, level: str) -> str | None:
        """None if it is known only by a tier that the flag does not have."""
        return self._paths.get(level, None if level.startswith(TIER) else level)


class Domain(Value, frozen=True):
    key: str
    value: str

    def __str__(self) -> str:
        return f"{label_of(self.key)}={self.value}"

    def nodes(self, nodes: Nodes) -> Mask:
        return nodes.by_label(self.key).among([self.value])


class Level(Value, frozen=True):
    """It is false if the members may go anywhere."""

    required: str = ""
    preferred: str = ""
    anchors: tuple[str, ...] = ()
    """Nodes where some of the members already are."""

    @classmethod
    def of(cls, topology: Topology, anchors: Iterable[str] = ()) -> "Level":
        if not (topology.required or topology.preferred):
            return _ANYWHERE
        return cls(topology.required, topology.preferred, tuple(sorted(set(anchors))))

    def __bool__(self) -> bool:
        return bool(self.required or self.preferred)

    @property
    def is_one_node(self) -> bool:
        return label_of(self.required) == HOSTNAME

    @property
    def preferences(self) -> list[str]:
        """The preferred level after each wider one in which there is a choice."""
        keys = self.preferred.split(BELOW) if self.preferred else []
        paths = (BELOW.join(keys[: depth + 1]) for depth in range(len(keys)))
        return [each for each in paths if not (self.required + BELOW).startswith(each + BELOW)]

    def domain_at(self, node: Node | None) -> Domain | None:
        """The required domain, if a member is on this node."""
        value = domain_of(node, self.required) if node and self.required else None
        return None if value is None else Domain(self.required, value)

    def permitted(self, nodes: Nodes) -> Mask:
        """The nodes on which one more member breaks no requirement."""
        if not self.required:
            return nodes.everywhere()
        if not self.anchors:
            return nodes.labelled(self.required)
        return self.around_anchors(self.required, nodes)

    def favoured(self, nodes: Nodes) -> Mask:
        """The preferred domains that members are in."""
        return self.around_anchors(self.preferred, nodes) if self.preferred else ~nodes.everywhere()

    def alongside(self, nodes: Nodes) -> Mask:
        """The nodes that take the members into no other domain, required or preferred."""
        mask = nodes.everywhere()
        for key in filter(None, (self.required, self.preferred)):
            mask &= self.around_anchors(key, nodes)
        return mask

    def is_broken(self, nodes: Nodes) -> bool:
        """Whether the anchors are in several required domains, or in none."""
        found = map(nodes.get, self.anchors) if self.required else ()
        domains = {self.domain_at(node) for node in found if node is not None}
        return len(domains) > 1 or None in domains

    def around_anchors(self, key: str, nodes: Nodes) -> Mask:
        return nodes.sharing_a_domain(key, nodes.named(self.anchors))


_ANYWHERE = Level()
