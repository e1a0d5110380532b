"""What `check`, `replay` and `simulate` share."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress

from extender.offline.errors import InputError
from extender.recording.errors import RecordingError
from extender.words import printable

html_option = click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a page with a timeline of the gangs and the room in use.",
)


@contextmanager
def exit_on_unusable_input() -> Iterator[None]:
    try:
        yield
    except (InputError, RecordingError) as error:
        click.echo(f"Error: {printable(str(error))}", err=True)
        sys.exit(2)
    except MemoryError:
        # A traceback would exit with 1, which is a verdict.
        click.echo("Error: the input does not fit in memory", err=True)
        sys.exit(2)


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Shown on a terminal only. It yields a function that advances it. A total of 0 is unknown."""
    hidden = not sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=hidden) as bar:
        task = bar.add_task(title, total=total or None)
        yield lambda steps: bar.advance(task, steps)


def echo_lines(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(printable(line))
