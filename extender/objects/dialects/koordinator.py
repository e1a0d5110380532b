"""Koordinator: one annotation names the gang and another states its minimum."""

from extender.core.api.naming import NAMING_ANNOTATIONS
from extender.core.api.records import Dialect, Labels, Membership
from extender.objects.dialects.minimum import stated_minimum
from extender.objects.problems import Problems

MIN_AVAILABLE = "gang.scheduling.koordinator.sh/min-available"


def membership(annotations: Labels, problems: Problems) -> Membership | None:
    name = annotations.get(NAMING_ANNOTATIONS[Dialect.KOORDINATOR])
    if not name:
        return None
    minimum = stated_minimum(annotations, MIN_AVAILABLE, "annotation", problems)
    return Membership(Dialect.KOORDINATOR, name, minimum)
