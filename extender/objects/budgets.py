"""A PodDisruptionBudget's JSON to its record."""

from msgspec import Raw, field

from extender.core.api.records import Budget
from extender.objects.decoding import Decoder, Int32, Int64, Schema
from extender.objects.metadata import Metadata
from extender.objects.problems import Problems, summary
from extender.objects.selectors import LabelSelector, read_label_selector


class _Spec(Schema):
    selector: LabelSelector | None = None
    unhealthy_pod_eviction_policy: str = ""


class _Status(Schema):
    observed_generation: Int64 = 0
    disruptions_allowed: Int32 = 0
    current_healthy: Int32 = 0
    desired_healthy: Int32 = 0


class _Budget(Schema):
    metadata: Metadata = field(default_factory=Metadata)
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


_decoder = Decoder(_Budget)


def decode_budget(raw: bytes | Raw) -> Budget:
    problems: Problems = []
    budget = _decoder.decode(raw, problems)
    namespace, name, _ = budget.metadata.identity("PodDisruptionBudget")
    selector = read_label_selector(budget.spec.selector, "selector", problems)
    # What is left of a damaged selector matches more pods, not fewer, and none may be evicted.
    trusted = not problems and budget.status.observed_generation >= budget.metadata.generation
    allowed = max(budget.status.disruptions_allowed, 0) if trusted else 0
    lets_unready_go = not problems and _lets_unready_go(budget)
    return Budget(namespace, name, selector, allowed, summary(problems), lets_unready_go)


def _lets_unready_go(budget: _Budget) -> bool:
    """The Eviction API asks this before it looks whether the status is behind the spec."""
    is_healthy = budget.status.current_healthy >= budget.status.desired_healthy > 0
    return is_healthy or budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow"
