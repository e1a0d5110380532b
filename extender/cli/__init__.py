"""The `gang-extender` command. Each subcommand is the `command` of one module here."""

from importlib import import_module

import click

from extender import __version__

COMMANDS = (
    "serve",
    "scheduler-config",
    "gangs",
    "explain",
    "queues",
    "members",
    "replay",
    "check",
    "simulate",
)
CONTEXT_SETTINGS = {"show_default": True, "max_content_width": 100}


class LazyGroup(click.Group):
    """Imports only the command that runs: offline ones need neither gevent nor the API client."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command
        return command


@click.group(cls=LazyGroup, context_settings=CONTEXT_SETTINGS)
@click.version_option(__version__, prog_name="gang-extender")
def main() -> None:
    """Gang scheduling for the stock kube-scheduler: pods are bound whole or not at all."""
