"""Volcano's `networkTopology`: a tier of the network that members must, or should, stay within."""

from extender.core.api.records import TIER, Labels, Topology
from extender.objects.decoding import Int64, Schema
from extender.objects.dialects.minimum import whole_number
from extender.objects.problems import Problems, shown

_MODE = "volcano.sh/network-topology-mode"
_HIGHEST = "volcano.sh/network-topology-highest-tier"

ANNOTATIONS = (_MODE, _HIGHEST)

_ANYWHERE = Topology()


class NetworkTopology(Schema):
    mode: str = ""
    highest_tier_allowed: Int64 | None = None
    highest_tier_name: str = ""


def read_network(network: NetworkTopology | None, what: str, problems: Problems) -> Topology:
    if network is None:
        return _ANYWHERE
    number, name = network.highest_tier_allowed, network.highest_tier_name
    is_soft = _is_soft(network.mode, f"{what}.mode", problems)
    if not is_soft and number is not None:
        if name:
            problems.append(f"{what} has both highestTierAllowed and highestTierName")
        if number < 0:
            problems.append(f"{what}.highestTierAllowed {number} is negative")
    return _within(name if number is None else str(number), is_soft)


def read_annotated(annotations: Labels, problems: Problems) -> Topology:
    """As bare pods say it."""
    if _MODE not in annotations and _HIGHEST not in annotations:
        return _ANYWHERE
    is_soft = _is_soft(annotations.get(_MODE, ""), f"annotation {_MODE}", problems)
    text = annotations.get(_HIGHEST)
    if text is not None:
        if (number := whole_number(text)) is not None and number >= 0:
            return _within(str(number), is_soft)
        if not is_soft:
            problems.append(f"annotation {_HIGHEST} {shown(text)} is not the number of a tier")
    return _within("", is_soft)


def _is_soft(mode: str, what: str, problems: Problems) -> bool:
    if mode.lower() not in ("", "hard", "soft"):
        problems.append(f"{what} {shown(mode)} is neither hard nor soft")
    return mode.lower() == "soft"


def _within(tier: str, is_soft: bool) -> Topology:
    if is_soft:  # With no tier it asks for members to be as close as can be.
        return Topology(preferred=TIER + (tier or "1"))
    return Topology(TIER + tier) if tier else _ANYWHERE
