"""kube-scheduler's request bodies as calls. Lists stay text until they have been counted."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from msgspec import Raw, Struct
from msgspec.json import decode

from extender.core.api.events import (
    BindCall,
    Call,
    Candidate,
    FilterCall,
    PreemptCall,
    PrioritizeCall,
)
from extender.core.api.records import Pod
from extender.objects.errors import Unreadable
from extender.objects.pods import decode_pod
from extender.protocol import limits
from extender.protocol.errors import BadRequest
from extender.protocol.spelling import NULL, UNREADABLE, Message, read, respelled, split, unreadable
from extender.recording.names import SpeltNames

VERBS = ("filter", "prioritize", "bind", "preempt")

_NAMES_KEY = b'"NodeNames":'


class Offer(Struct, gc=False):
    """The request of filter and of prioritize."""

    pod: Pod
    names: Sequence[str]
    items: Sequence[Raw] | None = None
    """The nodes as they were sent, if the scheduler sent more than names."""


class _OfferArgs(Message):
    Pod: Raw = NULL
    Nodes: Raw = NULL
    NodeNames: Raw = NULL


class _BindArgs(Message):
    PodName: str | None = None
    PodNamespace: str | None = None
    PodUID: str | None = None
    Node: str | None = None


class _PreemptArgs(Message):
    Pod: Raw = NULL
    NodeNameToVictims: Raw = NULL
    NodeNameToMetaVictims: Raw = NULL


class _Victims(Message):
    Pods: Raw = NULL
    NumPDBViolations: int | None = None


class _MetaPod(Message):
    UID: str


class _MetaVictims(Message):
    Pods: list[_MetaPod] | None = None
    NumPDBViolations: int = 0


class _Metadata(Struct, gc=False):
    name: str = ""
    uid: str = ""


class _Object(Struct, gc=False):
    metadata: _Metadata


class _Node(limits.Counted):
    metadata: _Metadata | None = None


class _NodeList(Struct, gc=False):
    items: list[Raw] | None = None


class _CountedNodeList(Struct, gc=False):
    items: list[_Node] | None = None


def verb_of(keys: Collection[str]) -> str:
    """From a body's keys in lower case. A prioritize body cannot be told from a filter's."""
    if "podname" in keys:
        return "bind"
    if "nodenametometavictims" in keys or "nodenametovictims" in keys:
        return "preempt"
    if "pod" in keys:
        return "filter"
    raise BadRequest("not an extender call: it has neither Pod nor PodName")


def read_call(verb: str, body: bytes, number: int) -> Call:
    """`number` names a bind call while it is open."""
    if verb == "bind":
        return read_bind(body, number)
    if verb == "preempt":
        return read_preempt(body)
    offer = read_offer(body)
    return (FilterCall if verb == "filter" else PrioritizeCall)(offer.pod, offer.names)


def read_offer(body: bytes) -> Offer:
    if offer := _read_names_last(body):
        return offer
    request = split(body, _OfferArgs)
    names = None if request.NodeNames == NULL else _read_names(bytes(request.NodeNames))
    pod = _read_pod(request.Pod)
    if not names and request.Nodes != NULL:
        return Offer(pod, *_read_nodes(request.Nodes))
    if names is None:
        raise BadRequest("neither NodeNames nor Nodes is given")
    return Offer(pod, names)


def read_bind(body: bytes, call: int) -> BindCall:
    request = read(body, _BindArgs, "the body")
    if request.PodNamespace and request.PodName and request.PodUID and request.Node:
        return BindCall(call, request.PodNamespace, request.PodName, request.PodUID, request.Node)
    missing = (field for field in request.__struct_fields__ if not getattr(request, field))
    raise BadRequest(f"the body lacks {', '.join(missing)}")


def read_preempt(body: bytes) -> PreemptCall:
    request = split(body, _PreemptArgs)
    pod = _read_pod(request.Pod)
    if usual := _read_few_victims(request.NodeNameToMetaVictims):
        return PreemptCall(pod, usual)
    by_uid = _read_by_node(request.NodeNameToMetaVictims)
    candidates, count = {}, 0
    for node, raw in (by_uid or _read_by_node(request.NodeNameToVictims)).items():
        what = f"the victims on {node}"
        victims = _Victims() if raw == NULL else read(raw, _Victims, what)
        try:
            pods = limits.victims(victims.Pods, count)
        except UNREADABLE as error:
            raise unreadable(what, error) from None
        count += len(pods)
        uids = [
            read(victim, _MetaPod, what).UID if by_uid else _read_metadata(victim, "uid", what)
            for victim in pods
        ]
        candidates[node] = Candidate(tuple(uids), victims.NumPDBViolations or 0)
    return PreemptCall(pod, candidates)


def _read_names_last(body: bytes) -> Offer | None:
    """kube-scheduler ends the body with the names, so their JSON can be kept without a scan."""
    if body.endswith(b"]}") and (found := body.find(_NAMES_KEY)) > 0:
        start = found + len(_NAMES_KEY)
        # Both halves decode only if the guess is right.
        with suppress(*UNREADABLE):
            request = decode(body[:start] + b"[]}", type=_OfferArgs)
            if request.Nodes == NULL and limits.names_fit(body, start):
                names = SpeltNames(body[start:-1].lstrip())
                return Offer(_read_pod(request.Pod), names)
    return None


def _read_names(text: bytes) -> Sequence[str]:
    if not limits.names_fit(text):
        raise limits.too_many(limits.MAX_NODES, "nodes")
    try:
        return SpeltNames(text)
    except UNREADABLE as error:
        raise unreadable("NodeNames", error) from None


def _read_nodes(raw: Raw) -> tuple[list[str], list[Raw]]:
    try:
        if not (named := _count_nodes(raw)):
            raw = Raw(respelled(raw, _NodeList))
            named = _count_nodes(raw)
        items = decode(raw, type=_NodeList).items or []
    except UNREADABLE as error:
        raise unreadable("Nodes", error) from None
    names = [
        (node.metadata and node.metadata.name) or _read_metadata(item, "name", "an item of Nodes")
        for node, item in zip(named, items, strict=True)
    ]
    return names, items


def _count_nodes(raw: Raw) -> list[_Node]:
    with limits.at_most(limits.MAX_NODES, "nodes"):
        return decode(raw, type=_CountedNodeList).items or []


def _read_few_victims(raw: Raw) -> dict[str, Candidate] | None:
    """In one step, if they are spelled as today and their text is too short to pass a limit."""
    if len(raw) <= limits.HARMLESS_BYTES:
        with suppress(*UNREADABLE):
            return {
                node: Candidate(tuple(pod.UID for pod in each.Pods or ()), each.NumPDBViolations)
                for node, each in decode(raw, type=dict[str, _MetaVictims]).items()
            }
    return None


def _read_by_node(raw: Raw) -> dict[str, Raw]:
    try:
        return {} if raw == NULL else limits.entries(raw, limits.MAX_NODES, "nodes")
    except UNREADABLE as error:
        raise unreadable("the victims", error) from None


def _read_pod(raw: Raw) -> Pod:
    if raw == NULL:
        raise BadRequest("Pod is missing")
    limits.check_pod(raw)
    try:
        return decode_pod(raw)
    except Unreadable as error:
        raise BadRequest(f"Pod: {error}") from None


def _read_metadata(raw: Raw, field: str, what: str) -> str:
    value: str = getattr(read(raw, _Object, what).metadata, field)
    if not value:
        raise BadRequest(f"{what}: metadata.{field} is missing")
    return value
