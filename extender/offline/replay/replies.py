"""The engine's replies in words."""

from extender.core.api.effects import Filtered, Reply, Scored, Steered
from extender.words import some


def describe(reply: Reply | None) -> str:
    match reply:
        case Filtered() if reply.error:
            return f"error: {reply.error}"
        case Filtered() if reply.nodes:
            return f"passed {some(reply.nodes)}"
        case Filtered():
            return f"refused: {reply.refusal}"
        case Scored() if reply.scores:
            ranked = sorted(reply.scores.items(), key=lambda item: (-item[1], item[0]))
            return "scored " + some([f"{node}={score}" for node, score in ranked])
        case Scored():
            return "no node preferred"
        case Steered() if reply.candidates:
            choices = sorted(reply.candidates.items())
            return "may preempt " + some([f"{len(c.victims)} on {node}" for node, c in choices])
        case Steered():
            return "may not preempt"
    return "nothing"
