"""`gang-extender explain`."""

import click

from extender.cli.explanation import Explanation, echo_explanation
from extender.cli.remote import AtUrl, Extender, ask, json_option, parse_gang, url_option
from extender.cli.terminal import echo_json


@click.command("explain")
@click.argument("gang", metavar="NAMESPACE/NAME", callback=parse_gang)
@url_option
@json_option
def command(gang: tuple[str, str], url: str, as_json: bool) -> None:
    """Say why a gang waits, who holds the room, and when or by what it would start.

    Exits with 1 if the gang is unknown, and with 2 if the extender cannot be reached, is syncing
    or is on standby.
    """
    show(AtUrl(url), gang, as_json)


def show(extender: Extender, gang: tuple[str, str], as_json: bool) -> None:
    found, reply = ask(extender, Explanation, gang)
    if as_json:
        echo_json(reply)
    else:
        echo_explanation(found)
