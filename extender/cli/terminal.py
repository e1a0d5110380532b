"""JSON for a terminal or a pipe. It is ASCII, so that no name can steer either."""

import json

import click


def echo_json(report: object) -> None:
    click.echo(json.dumps(report, indent=2))
