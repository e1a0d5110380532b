"""The flags of every command that reads from the API server."""

from collections.abc import Callable
from typing import Any

import click

from extender.cli.settings import option

kubeconfig_option: Callable[[Any], Any] = option(
    "--kubeconfig",
    metavar="FILE",
    help="By default $KUBECONFIG, else the pod's own credentials, else ~/.kube/config.",
)
page_size_option: Callable[[Any], Any] = option(
    "--page-size",
    type=click.IntRange(min=1),
    metavar="COUNT",
    default=500,
    help="Objects in each page of a list.",
)
