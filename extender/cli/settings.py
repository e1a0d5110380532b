"""The flags that bear on decisions, shared by every command that runs the engine."""

import functools
import math
import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from extender.core.api.records import QueueSource
from extender.core.api.settings import Profile, Settings
from extender.words import printable

Command = TypeVar("Command", bound=Callable[..., Any])

_DEFAULTS = Settings()
_LEVEL = re.compile(r"([\w.-]+=)?([a-z0-9.-]+/)?[\w.-]+", re.ASCII)
_FOREIGN_QUEUES = (QueueSource.ELASTIC_QUOTA.value, QueueSource.VOLCANO.value)


def option(flag: str, *names: str, **details: Any) -> Callable[[Command], Command]:
    """A flag that can also be set as GANG_EXTENDER_<FLAG>."""
    variable = "GANG_EXTENDER_" + flag.split("/")[0].lstrip("-").replace("-", "_").upper()
    return click.option(flag, *names, envvar=variable, show_envvar=True, **details)


def _seconds_or_off(_ctx: click.Context, _param: click.Parameter, text: str) -> float | None:
    if text == "off":
        return None
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < math.inf:
        raise click.BadParameter(f"{text!r} is neither a number of seconds nor 'off'")
    return seconds


def split_names(
    _ctx: click.Context, _param: click.Parameter, texts: Iterable[str]
) -> tuple[str, ...]:
    """People also list names with commas, which no name has."""
    names = (name for text in texts for name in text.replace(",", " ").split())
    return tuple(dict.fromkeys(names))


def _levels(_ctx: click.Context, _param: click.Parameter, text: str) -> tuple[str, ...]:
    levels = tuple(text.replace(",", " ").split())
    if bad := next((each for each in levels if not _LEVEL.fullmatch(each)), None):
        raise click.BadParameter(f"{bad!r} is neither a node label key nor ALIAS=KEY")
    names = [name for each in levels for name in set(each.split("="))]
    if twice := next((each for each in names if names.count(each) > 1), None):
        raise click.BadParameter(f"{twice!r} is named twice")
    return levels


def _queue_sources(
    ctx: click.Context, param: click.Parameter, texts: Iterable[str]
) -> tuple[QueueSource, ...]:
    choice = click.Choice(_FOREIGN_QUEUES)
    names = split_names(ctx, param, texts)
    return tuple(QueueSource(choice.convert(name, param, ctx)) for name in names)


def _profiles(
    _ctx: click.Context, _param: click.Parameter, path: str | None
) -> tuple[Profile, ...]:
    if not path:
        return ()
    # Every command imports this module, and most have no use for the readers of manifests.
    from extender.cli.profiles import read_profiles
    from extender.offline.errors import InputError

    try:
        return read_profiles(path)
    except InputError as error:
        raise click.BadParameter(printable(str(error))) from None


def _choice(default: StrEnum) -> dict[str, Any]:
    kind = type(default)
    return {
        "type": click.Choice([each.value for each in kind]),
        "default": default.value,
        "callback": lambda _ctx, _param, text: kind(text),
    }


_OPTIONS = (
    option(
        "--scheduler-name",
        "scheduler_names",
        multiple=True,
        metavar="NAME",
        default=_DEFAULTS.scheduler_names,
        callback=split_names,
        help="Schedule the pods with this schedulerName. Repeatable.",
    ),
    option(
        "--scheduler-config",
        "profiles",
        metavar="FILE",
        callback=_profiles,
        help="kube-scheduler's configuration, for its added affinity and ignored resources.",
    ),
    option(
        "--lookup",
        **_choice(_DEFAULTS.lookup),
        help="Find members through the index, or by scanning their namespace.",
    ),
    option(
        "--placement",
        **_choice(_DEFAULTS.placement),
        help="Fill nodes, spread over them, or follow kube-scheduler's scores.",
    ),
    option(
        "--max-parked",
        type=click.IntRange(min=1),
        metavar="COUNT",
        default=_DEFAULTS.max_parked,
        help="Bind calls that may wait at once, and so the largest gang.",
    ),
    option(
        "--reserve-after",
        metavar="SECONDS|off",
        default=f"{_DEFAULTS.reserve_after:g}",
        callback=_seconds_or_off,
        help="Hold room for a gang that later pods have kept waiting this long.",
    ),
    option(
        "--preemption",
        type=click.Choice(["on", "off"]),
        default="on",
        callback=lambda _ctx, _param, text: text == "on",
        help="With 'off' the extender evicts nobody.",
    ),
    option(
        "--evict-broken-after",
        metavar="SECONDS|off",
        default="off",
        callback=_seconds_or_off,
        help="Evict the rest of a gang that has been below its minimum this long.",
    ),
    option(
        "--status/--no-status",
        default=_DEFAULTS.status,
        help="Write the status of scheduler-plugins PodGroups.",
    ),
    option(
        "--volcano-status/--no-volcano-status",
        default=_DEFAULTS.volcano_status,
        help="Write the status of Volcano PodGroups. Leave it off where Volcano runs.",
    ),
    option(
        "--gang-jobs/--no-gang-jobs",
        default=_DEFAULTS.gang_jobs,
        help="Make a gang of each Job whose pods name none.",
    ),
    option(
        "--direct-bind/--no-direct-bind",
        default=_DEFAULTS.direct_bind,
        help="Bind a fully judged gang at once. Only if kube-scheduler has no plugins of your own.",
    ),
    option(
        "--topology-levels",
        metavar="[ALIAS=]KEY,...",
        default="",
        callback=_levels,
        help="The node labels of the network's levels, the widest first.",
    ),
    option(
        "--queues-from",
        multiple=True,
        metavar="|".join(_FOREIGN_QUEUES),
        callback=_queue_sources,
        help="Also read these projects' queues. Repeatable, or with commas.",
    ),
    option(
        "--usage-half-life",
        metavar="SECONDS|off",
        default=f"{_DEFAULTS.usage_half_life:g}",
        callback=lambda ctx, param, text: _seconds_or_off(ctx, param, text) or 0.0,
        help="How long a queue's past use takes to count half as much towards its share.",
    ),
)


def decision_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags. The command gets `overrides`: the fields of `Settings` that the user set."""

    @functools.wraps(command)
    def with_overrides(**values: Any) -> Any:
        source = click.get_current_context().get_parameter_source
        settings = {name: values.pop(name) for name in Settings.__struct_fields__}
        overrides = {
            name: value
            for name, value in settings.items()
            if source(name) is not ParameterSource.DEFAULT
        }
        return command(overrides=overrides, **values)

    return functools.reduce(lambda inner, add: add(inner), reversed(_OPTIONS), with_overrides)
