"""Gangs with an unjudged constraint get their plans one at a time.

One that waits only for its turn does fit, so `check` lets those before it start.
"""

from collections.abc import Container, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from extender.core.api.records import Phase, Pod
from extender.core.explain.pictures import Explanation, GangState
from extender.core.explain.view import Members, View


class Sight(NamedTuple):
    """A gang at one moment."""

    explanation: Explanation
    members: Members


def look_at(view: View, gang: str, now: float) -> Sight | None:
    explanation = view.explain(gang, now)
    return Sight(explanation, view.members(gang)) if explanation else None


def holding_up_others(view: View, now: float, started: Container[str]) -> dict[str, Sight]:
    """The planned gangs that have the turn, if another gang waits for it."""
    gangs = [each for each in view.gangs(now) if each.name not in started]

    def unjudged(is_planned: bool) -> Iterator[Sight]:
        for gang in gangs:
            if gang.state is GangState.PLANNED if is_planned else gang.place:
                sight = look_at(view, gang.name, now)
                if sight and sight.explanation.unjudged:
                    yield sight

    planned = {each.explanation.name: each for each in unjudged(is_planned=True)}
    waiting = (each.explanation for each in unjudged(is_planned=False))
    return planned if planned and any((each.fit or 0) >= each.minimum for each in waiting) else {}


def as_bound(sight: Sight) -> Iterator[Pod]:
    nodes = {each.uid: each.planned for each in sight.explanation.members}
    for pod in sight.members.pending:
        if node := nodes.get(pod.uid):
            yield replace(pod, node=node, phase=Phase.RUNNING, shape=pod.shape.as_written)
