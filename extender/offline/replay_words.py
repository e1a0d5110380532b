"""Times and answers as a replay prints them, the same on every machine."""

from datetime import UTC, datetime, timedelta

from extender.core.effects import Filtered, Reply, Scored, Steered
from extender.words import some

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def timestamp(at: float) -> str:
    moment = _EPOCH + timedelta(seconds=at)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def duration(seconds: float) -> str:
    if 0 < seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    for unit, size, below in (("s", 1, 120), ("min", 60, 120), ("h", 3600, 48)):
        if seconds / size < below:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 86400:,.1f} days"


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


def amount(resource: str, number: int) -> str:
    """Roughly, for the eye."""
    if resource == "cpu":
        return f"{number / 1000:,.3f}".rstrip("0").rstrip(".")
    if resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-"):
        for power, unit in ((50, "Pi"), (40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")):
            if number >= 2**power:
                return f"{round(number / 2**power, 1):g}{unit}"
    return f"{number:,}"
