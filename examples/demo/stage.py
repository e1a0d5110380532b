"""What both forms of the demo use to tell their story."""

import time
from collections.abc import Callable
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from examples.demo.scenario import SECOND
from testbed.rig import run
from testbed.waiting import wait_until

console = Console(highlight=False, markup=False)
console.width = min(console.width, 100)


class Derailed(Exception):
    """What the story says next did not happen."""


def heading(text: str) -> None:
    console.print()
    console.rule(Text(text, style="bold"), align="left")


def say(text: str, style: str = "") -> None:
    console.print(text, style=style)


def pause(seconds: float) -> None:
    """Time to read, if someone is watching."""
    if console.is_terminal:
        time.sleep(seconds)


def await_that(claim: str, check: Callable[[], object]) -> None:
    if not wait_until(check, 30):
        raise Derailed(f"it did not come true that {claim}")


def replay(recording: Path) -> None:
    say("`replay` makes every recorded decision again, with no cluster, and compares.")
    for flags in (), ("--gang", f"default/{SECOND}"):
        say(" ".join(("\n$ gang-extender replay", recording.name, *flags)), style="bold")
        done = run("replay", recording, *flags)
        console.print(Padding((done.stdout + done.stderr).rstrip(), (0, 0, 0, 2), expand=False))
        if done.returncode:
            raise Derailed(f"replay ended with status {done.returncode}")
        pause(2)
