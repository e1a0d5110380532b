"""A PodDisruptionBudget's JSON to its record."""

from msgspec import Raw, field

from extender.core.api.records import Budget, Requirement
from extender.objects.decoding import Decoder, Int32, Int64, Schema
from extender.objects.metadata import Metadata
from extender.objects.problems import Problems, summary
from extender.objects.selectors import LABEL_OPERATORS, Expression, read_requirements


class _Selector(Schema):
    match_labels: dict[str, str] = {}
    match_expressions: list[Expression] = []


class _Spec(Schema):
    selector: _Selector | None = None


class _Status(Schema):
    observed_generation: Int64 = 0
    disruptions_allowed: Int32 = 0


class _Budget(Schema):
    metadata: Metadata = field(default_factory=Metadata)
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


_decoder = Decoder(_Budget)


def decode_budget(raw: bytes | Raw) -> Budget:
    problems: Problems = []
    budget = _decoder.decode(raw, problems)
    namespace, name, _ = budget.metadata.identity("PodDisruptionBudget")
    selector = _requirements(budget.spec.selector, problems) if budget.spec.selector else None
    # What is left of a damaged selector matches more pods, not fewer, and none may be evicted.
    trusted = not problems and budget.status.observed_generation >= budget.metadata.generation
    allowed = max(budget.status.disruptions_allowed, 0) if trusted else 0
    return Budget(namespace, name, selector, allowed, summary(problems))


def _requirements(selector: _Selector, problems: Problems) -> tuple[Requirement, ...]:
    equal = [Expression(key, "In", [value]) for key, value in sorted(selector.match_labels.items())]
    expressions = equal + selector.match_expressions
    return read_requirements(expressions, LABEL_OPERATORS, "selector", problems)
