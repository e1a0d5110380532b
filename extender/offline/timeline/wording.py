"""A run in words. The terminal and the page both print these."""

from collections.abc import Callable, Iterable, Iterator

from extender.offline.timeline.story import Chapter, Run
from extender.words import amounts, count, duration, some

_MOST_PODS = 8


def title(run: Run, among: int) -> str:
    return f"{run.gang}, run {run.number}" if among > 1 else run.gang


def outcome(run: Run) -> str:
    if not run.has_begun:
        return "no member came to this scheduler"
    parts = ["its wait is not recorded" if run.waited is None else f"waited {duration(run.waited)}"]
    if run.ran:
        parts.append(f"ran for {duration(run.ran)}")
    if times := len(run.evictions):
        parts.append("evicted" if times == 1 else f"evicted {times:,} times")
    if run.state:
        parts.append(f"still {'running' if run.state == 'running' else 'waiting'} at the end")
    return ", ".join(parts)


def rows(
    chapters: Iterable[Chapter], moment: Callable[[float], str]
) -> Iterator[tuple[str, str, str]]:
    """The time, the step and the text. A row without a time goes with the one before."""
    for chapter in chapters:
        text = ": ".join(filter(None, (chapter.message, some(chapter.pods, _MOST_PODS))))
        yield moment(chapter.at), chapter.step, text
        for holder in chapter.holders:
            how = "running" if holder.how == "running" else f"reserved: {holder.how}"
            yield "", "", f"{holder.name} held {amounts(holder.amounts)} ({how})"
        if chapter.more_holders:
            yield "", "", f"and {chapter.more_holders:,} more"
        if chapter.refusals:
            lasted = (chapter.until or chapter.at) - chapter.at
            over = f" over {duration(lasted)}" if lasted else ""
            yield "", "", f"{count(chapter.refusals, 'filter call')} refused{over}"
