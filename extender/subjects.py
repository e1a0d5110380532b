"""Whom an effect is about: its `gang` may be the namespace/name of a pod that acts alone."""

from typing import Literal, TypeAlias

from extender.core.api.effects import Evict, Report, Step
from extender.core.api.naming import gang_key, gang_keys
from extender.core.explain.view import View

Subject: TypeAlias = Literal["gang", "pod"]


def subject_of(effect: Report | Evict, view: View) -> Subject:
    """Ask before the next event. A pod may have the name of a gang, even of its own."""
    if isinstance(effect, Evict):
        return "gang" if view.pods_of(effect.gang) else "pod"
    if effect.step is Step.NOT_A_GANG:
        return "pod"
    about = effect.about
    if about is None or about.dialect or gang_key(about.namespace, about.name) != effect.gang:
        return "gang"
    pod = view.find(about)
    return "pod" if pod and effect.gang not in gang_keys(pod) else "gang"
