"""Our own annotation: it states a minimum, and the gang is the pods of one controller."""

from extender.core.api.naming import controller_name
from extender.core.api.records import Dialect, Labels, Membership, Owner
from extender.objects.dialects.minimum import stated_minimum
from extender.objects.problems import Problems

MIN_MEMBERS = "gang-extender.io/min-members"


def membership(
    labels: Labels, annotations: Labels, owner: Owner | None, problems: Problems
) -> Membership | None:
    if MIN_MEMBERS not in annotations or not (owner and (name := controller_name(owner, labels))):
        return None
    minimum = stated_minimum(annotations, MIN_MEMBERS, "annotation", problems)
    return Membership(Dialect.MIN_MEMBERS, name, minimum)
