"""Compares what an engine decides now with what a recording says that it decided.

Only decisions count. The wording of a message, the order of nodes or effects, reports and timers
may all change between versions without making a difference.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from extender.core.api.effects import (
    Answer,
    Bind,
    Deallocate,
    DelayScaleUp,
    Effect,
    Evict,
    Filtered,
    Reply,
    Report,
    Scored,
    SetTimer,
    Wake,
    Withdraw,
    WriteQueueStatus,
    WriteStatus,
)
from extender.core.api.events import BindCall, FilterCall, PreemptCall, PrioritizeCall
from extender.core.api.records import QueueStatus, Ref
from extender.objects.decoding import timestamp
from extender.offline.replay.replies import describe
from extender.recording.reader import Handled
from extender.words import amounts, some


@dataclass(frozen=True)
class Difference:
    at: float
    decision: str
    """A verb, or answer, wake, evict, status, queue-status, scale-up, deallocate or crash."""
    pod: str
    """namespace/name, of the PodGroup or the claim if it is about one. Or a queue's name."""
    recorded: str
    replayed: str
    reason: str


class _Outcome(NamedTuple):
    substance: Hashable
    words: str


_NOTHING = _Outcome(None, "nothing")
_NO_DECISIONS = (Report, SetTimer)
_VERBS = {FilterCall: "filter", PrioritizeCall: "prioritize", PreemptCall: "preempt"}


class Comparison:
    """For the entries that follow one state."""

    def __init__(self) -> None:
        # Pods by open bind call. The two sides may answer a call at different times.
        self._recorded_calls: dict[int, str] = {}
        self._replayed_calls: dict[int, str] = {}

    def differences(
        self, entry: Handled, reply: Reply | None, effects: Sequence[Effect]
    ) -> list[Difference]:
        event, found = entry.event, []
        if type(event) is BindCall:
            pod = f"{event.namespace}/{event.name}"
            self._recorded_calls[event.call] = self._replayed_calls[event.call] = pod
        elif (
            reply != entry.reply
            and _substance(reply) != _substance(entry.reply)
            and isinstance(event, FilterCall | PrioritizeCall | PreemptCall)
        ):
            pod = f"{event.pod.namespace}/{event.pod.name}"
            words = describe(entry.reply), describe(reply), _why_reply(entry.reply, reply)
            found.append(Difference(entry.at, _VERBS[type(event)], pod, *words))
        if not (effects or entry.effects):
            return found
        if effects == entry.effects or _deciding(effects) == _deciding(entry.effects):
            for answer in effects:
                if type(answer) is Answer:
                    self._recorded_calls.pop(answer.call, None)
                    self._replayed_calls.pop(answer.call, None)
            return found
        recorded = _outcomes(entry.effects, self._recorded_calls)
        replayed = _outcomes(effects, self._replayed_calls)
        for key in recorded | replayed:
            was, now = recorded.get(key, _NOTHING), replayed.get(key, _NOTHING)
            if was.substance != now.substance:
                reason = _why_effect(entry, effects)
                found.append(Difference(entry.at, *key, was.words, now.words, reason))
        return found


def _deciding(effects: Sequence[Effect]) -> list[Effect]:
    return [each for each in effects if type(each) not in _NO_DECISIONS]


def _substance(reply: Reply | None) -> object:
    if isinstance(reply, Filtered):
        return set(reply.nodes), reply.cause, bool(reply.error)
    if isinstance(reply, Scored):
        return {node: score for node, score in reply.scores.items() if score}
    return reply and {node: set(choice.victims) for node, choice in reply.candidates.items()}


def _outcomes(effects: Sequence[Effect], calls: dict[int, str]) -> dict[tuple[str, str], _Outcome]:
    """The deciding effects, by kind and object. Answered calls are taken out of `calls`."""
    found = {}
    for effect in effects:
        match effect:
            case Bind(pod, node, _, backfill):
                words = f"bound to {node}"
                if backfill:
                    words += f", in room held for {backfill.gang} until {timestamp(backfill.until)}"
                found["bind", _name(pod)] = _Outcome((node, backfill), words)
            case Withdraw(gang):
                found["bind", gang] = _Outcome(True, "withdrawn, unless begun")
            case Answer(call, error):
                words = f"bind call failed: {error}" if error else "bind call succeeded"
                found["answer", calls.pop(call, f"bind call {call}")] = _Outcome(not error, words)
            case Wake(pod, nominate):
                words = f"woken and nominated to {nominate}" if nominate else "woken"
                words += " and its nomination cleared" if nominate == "" else ""
                found["wake", _name(pod)] = _Outcome((nominate,), words)
            case Evict(gang, victims, _, queue):
                words = f"evicted for {gang}" + (f", as queue {queue} reclaims" if queue else "")
                for victim in victims:
                    found["evict", _name(victim)] = _Outcome((gang, queue), words)
            case Deallocate(gang, claim):
                found["deallocate", _name(claim)] = _Outcome(gang, f"given back by {gang}")
            case DelayScaleUp(pod, is_delayed):
                words = "scale-up delayed" if is_delayed else "scale-up no longer delayed"
                found["scale-up", _name(pod)] = _Outcome(is_delayed, words)
            case WriteQueueStatus(ref, written):
                found["queue-status", ref.name] = _queue_status(written)
            case WriteStatus(group, status):
                found["status", _name(group)] = _Outcome(
                    status,
                    f"{status.phase} with {status.running} running, {status.succeeded} succeeded, "
                    f"{status.failed} failed, started at {status.started}",
                )
    return found


def _queue_status(status: QueueStatus) -> _Outcome:
    """Without its messages, and without the last digits of an average, which vary by machine."""
    past = ", ".join(f"{number:.6g} {name}" for name, number in status.past.average)
    reasons = [each.reason for each in (status.fault, status.overcommitted) if each]
    words = [
        f"uses {amounts(dict(status.used)) or 'nothing'}",
        f"borrows {amounts(dict(status.borrowed)) or 'nothing'}",
        f"{status.waiting} waiting",
        f"past use {past or 'none'}",
        *reasons,
    ]
    exact = status.used, status.borrowed, status.waiting, status.past.since
    return _Outcome((exact, past, *reasons), "; ".join(words))


def _name(ref: Ref) -> str:
    return f"{ref.namespace}/{ref.name}"


def _why_reply(recorded: Reply | None, replayed: Reply | None) -> str:
    if not (isinstance(recorded, Filtered) and isinstance(replayed, Filtered)):
        return "other nodes are preferred" if isinstance(replayed, Scored) else "the victims differ"
    if replayed.error:
        return "no decision is made now"
    if not replayed.nodes:
        before = f"; the cause was {recorded.cause}" if recorded.cause else ""
        return f"refused now, with the cause {replayed.cause}{before}"
    if not recorded.nodes:
        return f"the cause {recorded.cause} no longer holds" if recorded.cause else "decided now"
    was, now = set(recorded.nodes), set(replayed.nodes)
    changes = {"no longer passed": was - now, "newly passed": now - was}
    return "; ".join(f"{how}: {some(sorted(nodes))}" for how, nodes in changes.items() if nodes)


def _why_effect(entry: Handled, effects: Sequence[Effect]) -> str:
    """A step that only one side took says the most; failing that, name the event."""
    recorded, replayed = _steps(entry.effects), _steps(effects)
    for side, own, other in (("replay", replayed, recorded), ("recording", recorded, replayed)):
        for key, message in own.items():
            if key not in other:
                return f"only in the {side}: {message}"
    return f"the same {type(entry.event).__name__} event has another outcome"


def _steps(effects: Sequence[Effect]) -> dict[tuple[str, str], str]:
    return {(each.gang, each.step): each.message for each in effects if isinstance(each, Report)}
