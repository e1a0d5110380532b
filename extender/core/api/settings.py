"""Everything that an operator can set and that bears on a decision."""

from enum import StrEnum

from msgspec import Struct

from extender.core.api.records import QueueSource, Term


class Lookup(StrEnum):
    INDEX = "index"
    SELECTOR = "selector"


class Placement(StrEnum):
    PACK = "pack"
    SPREAD = "spread"
    SCHEDULER = "scheduler"


class Profile(Struct, frozen=True):
    """What a profile of the KubeSchedulerConfiguration changes in where its pods fit."""

    scheduler_name: str
    added_affinity: tuple[Term, ...] | None = None
    ignored_resources: tuple[str, ...] = ()
    ignored_groups: tuple[str, ...] = ()
    spreads_by_default: bool = False
    """It has a default spread constraint that is hard, which the model does not apply."""


class Settings(Struct, frozen=True, kw_only=True):
    scheduler_names: tuple[str, ...] = ("default-scheduler",)
    lookup: Lookup = Lookup.INDEX
    placement: Placement = Placement.PACK
    max_parked: int = 16_000
    """How many bind calls can wait at once. Each keeps a connection open."""
    reserve_after: float | None = 600.0
    """Seconds from quorum until room is held for an overtaken gang; None for never."""
    preemption: bool = True
    """False turns off every eviction, that of broken gangs too."""
    evict_broken_after: float | None = None
    status: bool = True
    volcano_status: bool = False
    profiles: tuple[Profile, ...] = ()
    gang_jobs: bool = False
    direct_bind: bool = False
    queues_from: tuple[QueueSource, ...] = ()
    """Beside our own GangQueues."""
    usage_half_life: float = 86_400.0
    """0 leaves past use out of the order."""
    topology_levels: tuple[str, ...] = ()
    """Node label keys, the widest first, each perhaps as ALIAS=KEY."""
