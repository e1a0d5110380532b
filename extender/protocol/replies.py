"""The engine's replies as bodies for kube-scheduler."""

from typing import Any

from msgspec import Raw
from msgspec.json import encode

from extender.core.api.effects import Filtered, Scored, Steered
from extender.protocol.requests import Offer
from extender.recording.names import spell

_SMALL_OFFER = 100
"""Up to here every node gets a score. Beyond, zeros are left out: they add nothing."""


def write_filtered(offer: Offer, reply: Filtered) -> bytes:
    result: dict[str, Any]
    if offer.items is None:
        result = {"NodeNames": Raw(spell(reply.nodes))}
    else:
        item = dict(zip(offer.names, offer.items, strict=True))
        # Once each, or a name given many times would multiply its largest item.
        result = {"Nodes": {"items": [item[name] for name in dict.fromkeys(reply.nodes)]}}
    if reply.error:
        result["Error"] = reply.error
    elif reply.refusal and offer.names:
        # One entry carries the text to the pod; the nodes left out count as unresolvable too.
        result["FailedAndUnresolvableNodes"] = {offer.names[0]: reply.marked_refusal}
    return encode(result)


def write_scored(offer: Offer, reply: Scored) -> bytes:
    hosts = offer.names if len(offer.names) <= _SMALL_OFFER else reply.scores
    return encode([{"Host": host, "Score": reply.scores.get(host, 0)} for host in hosts])


def write_steered(reply: Steered) -> bytes:
    victims = {
        node: {
            "Pods": [{"UID": uid} for uid in candidate.victims],
            "NumPDBViolations": candidate.budget_violations,
        }
        for node, candidate in reply.candidates.items()
    }
    return encode({"NodeNameToMetaVictims": victims})


def write_error(cause: str) -> bytes:
    """Also the reply to a bind, where "" means success."""
    return encode({"Error": cause})
