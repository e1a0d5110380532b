"""Volumes, as stock: free volumes to match, a driver's attachments, and the use of one claim."""

from extender.core.api.records import CsiNode, Record, Volume
from extender.core.fit.rule import Rule
from extender.core.fit.stock import UNLIMITED

FREE_VOLUMES = "free volumes of class "
ATTACHMENTS = "volume attachments of "
EXCLUSIVE_USE = "the ReadWriteOncePod claim "


class Volumes(Rule):
    def reads(self, record: Record) -> object:
        if isinstance(record, Volume):
            return record if record.offers else None
        return record.limits or None if isinstance(record, CsiNode) else None

    def size(self, resource: str) -> int:
        return UNLIMITED if resource.startswith((FREE_VOLUMES, ATTACHMENTS, EXCLUSIVE_USE)) else 0
