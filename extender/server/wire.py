"""kube-scheduler's extender protocol: request bodies to calls, and replies to bodies.

Go matches keys in any letter case, and writes `null` for whatever is unused or empty.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct
from msgspec.json import decode, encode

from extender.core.api.effects import Filtered, Scored, Steered
from extender.core.api.events import BindCall, Candidate, PreemptCall
from extender.core.api.records import Pod
from extender.objects.errors import Unreadable
from extender.objects.pods import decode_pod
from extender.recording.names import SpeltNames, spell

_SMALL_OFFER = 100
"""Up to here every node gets a score. Beyond, zeros are left out: they add nothing."""
_NULL = Raw(b"null")
_NAMES_KEY = b'"NodeNames":'


class BadRequest(ValueError):
    """The body is not the verb's JSON. The message names the cause."""


class Offer(Struct, gc=False):
    """The request of filter and of prioritize."""

    pod: Pod
    names: Sequence[str]
    items: Sequence[Raw] | None = None
    """The nodes as they were sent, if the scheduler sent more than names."""


class _Message(Struct, forbid_unknown_fields=True, gc=False):
    """Spelled as schedulers do today. Any other key sends `_read` down its slow path."""


class _OfferArgs(_Message):
    Pod: Raw = _NULL
    Nodes: Raw = _NULL
    NodeNames: list[str] | None = None


class _NodeList(_Message):
    kind: Raw = _NULL
    apiVersion: Raw = _NULL
    metadata: Raw = _NULL
    items: list[Raw] | None = None


class _BindArgs(_Message):
    PodName: str | None = None
    PodNamespace: str | None = None
    PodUID: str | None = None
    Node: str | None = None


class _PreemptArgs(_Message):
    Pod: Raw = _NULL
    NodeNameToVictims: dict[str, Raw] | None = None
    NodeNameToMetaVictims: dict[str, Raw] | None = None


class _Victims(_Message):
    Pods: list[Raw] | None = None
    NumPDBViolations: int | None = None


class _MetaPod(_Message):
    UID: str


class _Metadata(Struct, gc=False):
    name: str = ""
    uid: str = ""


class _Object(Struct, gc=False):
    metadata: _Metadata


Message = TypeVar("Message", bound=Struct)


def _read(raw: bytes | Raw, kind: type[Message], what: str) -> Message:
    try:
        try:
            return decode(raw, type=kind)
        except msgspec.ValidationError:
            return decode(_respelled(raw, kind.__struct_fields__), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadRequest(f"{what}: {error}") from None
    except RecursionError:
        raise BadRequest(f"{what}: JSON is nested too deeply") from None


def _respelled(raw: bytes | Raw, fields: tuple[str, ...]) -> bytes:
    spelling = {field.lower(): field for field in fields}
    given = decode(raw, type=dict[str, Raw])
    return encode({spelling[key.lower()]: given[key] for key in given if key.lower() in spelling})


def _read_pod(raw: Raw) -> Pod:
    if raw == _NULL:
        raise BadRequest("Pod is missing")
    try:
        return decode_pod(raw)
    except Unreadable as error:
        raise BadRequest(f"Pod: {error}") from None


def _read_metadata(raw: Raw, field: str, what: str) -> str:
    value: str = getattr(_read(raw, _Object, what).metadata, field)
    if not value:
        raise BadRequest(f"{what}: metadata.{field} is missing")
    return value


def _read_names_last(body: bytes) -> Offer | None:
    """kube-scheduler ends the body with the names, so their JSON can be kept without a scan."""
    if body.endswith(b"]}") and (found := body.find(_NAMES_KEY)) > 0:
        start = found + len(_NAMES_KEY)
        # Both halves decode only if the guess is right.
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            request = decode(body[:start] + b"[]}", type=_OfferArgs)
            if request.Nodes == _NULL:
                names = SpeltNames(body[start:-1].lstrip())
                return Offer(_read_pod(request.Pod), names)
    return None


def read_offer(body: bytes) -> Offer:
    if offer := _read_names_last(body):
        return offer
    request = _read(body, _OfferArgs, "the body")
    pod = _read_pod(request.Pod)
    if not request.NodeNames and request.Nodes != _NULL:
        items = _read(request.Nodes, _NodeList, "Nodes").items or []
        names = [_read_metadata(item, "name", "an item of Nodes") for item in items]
        return Offer(pod, names, items)
    if request.NodeNames is None:
        raise BadRequest("neither NodeNames nor Nodes is given")
    return Offer(pod, request.NodeNames)


def read_bind(body: bytes, call: int) -> BindCall:
    request = _read(body, _BindArgs, "the body")
    if request.PodNamespace and request.PodName and request.PodUID and request.Node:
        return BindCall(call, request.PodNamespace, request.PodName, request.PodUID, request.Node)
    missing = (field for field in request.__struct_fields__ if not getattr(request, field))
    raise BadRequest(f"the body lacks {', '.join(missing)}")


def read_preempt(body: bytes) -> PreemptCall:
    request = _read(body, _PreemptArgs, "the body")
    pod = _read_pod(request.Pod)
    by_uid = bool(request.NodeNameToMetaVictims)
    candidates = {}
    for node, raw in (request.NodeNameToMetaVictims or request.NodeNameToVictims or {}).items():
        what = f"the victims on {node}"
        victims = _Victims() if raw == _NULL else _read(raw, _Victims, what)
        uids = tuple(
            _read(victim, _MetaPod, what).UID if by_uid else _read_metadata(victim, "uid", what)
            for victim in victims.Pods or ()
        )
        candidates[node] = Candidate(uids, victims.NumPDBViolations or 0)
    return PreemptCall(pod, candidates)


def write_filtered(offer: Offer, reply: Filtered) -> bytes:
    result: dict[str, Any]
    if offer.items is None:
        result = {"NodeNames": Raw(spell(reply.nodes))}
    else:
        item = dict(zip(offer.names, offer.items, strict=True))
        result = {"Nodes": {"items": [item[name] for name in reply.nodes]}}
    if reply.error:
        result["Error"] = reply.error
    elif reply.refusal and offer.names:
        # One entry carries the text to the pod; the nodes left out count as unresolvable too.
        result["FailedAndUnresolvableNodes"] = {offer.names[0]: reply.refusal}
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
