"""What a pod requires of the pods around it: affinity, anti-affinity and topology spread."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from extender.core.api.records import Labels, PodSelector, PodTerm, Relations, Requirement, Spread
from extender.objects.metadata import Metadata
from extender.objects.pod_schema import PodAffinityTerm, Spec, SpreadConstraint
from extender.objects.problems import Problems
from extender.objects.selectors import read_label_selector
from extender.objects.sharing import shared_part, shared_text


class Subject(NamedTuple):
    """All that a pod's relations depend on, besides its spec."""

    namespace: str
    labels: Labels
    """Only those that its `matchLabelKeys` and `mismatchLabelKeys` name."""
    is_stored: bool


def subject_of(meta: Metadata, spec: Spec) -> Subject | None:
    """None if the pod has no relations."""
    affinity = spec.affinity
    has_terms = affinity and (affinity.pod_affinity or affinity.pod_anti_affinity)
    if not (has_terms or spec.topology_spread_constraints):
        return None
    together, apart, spread = _required(spec)
    if not (together or apart or spread):
        return None
    keys = [key for each in spread for key in each.match_label_keys]
    for term in together + apart:
        keys += term.match_label_keys + term.mismatch_label_keys
    labels = {key: meta.labels[key] for key in keys if key in meta.labels}
    return Subject(meta.namespace or "default", labels, bool(meta.resource_version))


def read_relations(spec: Spec, subject: Subject, problems: Problems) -> Relations:
    together, apart, spread = _required(spec)
    relations = Relations(
        tuple(_term(each, subject, "pod affinity", problems) for each in together),
        tuple(_term(each, subject, "pod anti-affinity", problems) for each in apart),
        tuple(_spread(each, subject, problems) for each in spread),
    )
    return shared_part(relations)


def _required(
    spec: Spec,
) -> tuple[list[PodAffinityTerm], list[PodAffinityTerm], list[SpreadConstraint]]:
    together = spec.affinity.pod_affinity if spec.affinity else None
    apart = spec.affinity.pod_anti_affinity if spec.affinity else None
    spread = spec.topology_spread_constraints
    return (
        together.required if together else [],
        apart.required if apart else [],
        [each for each in spread if each.when_unsatisfiable == "DoNotSchedule"],
    )


def _term(term: PodAffinityTerm, subject: Subject, what: str, problems: Problems) -> PodTerm:
    labels = read_label_selector(term.label_selector, what, problems)
    if labels is not None:
        # The API server merges these keys once, at creation. Later label changes do not count.
        merged = {(each.key, each.operator) for each in labels} if subject.is_stored else set()
        own = (
            *_own(term.match_label_keys, "In", subject),
            *_own(term.mismatch_label_keys, "NotIn", subject),
        )
        labels = _joined(labels, (each for each in own if (each.key, each.operator) not in merged))
    further = read_label_selector(term.namespace_selector, f"{what} namespace", problems)
    namespaces = term.namespaces or ([subject.namespace] if further is None else [])
    selector = PodSelector(labels, tuple(map(shared_text, sorted(set(namespaces)))), further)
    return shared_part(PodTerm(selector, shared_text(term.topology_key)))


def _spread(constraint: SpreadConstraint, subject: Subject, problems: Problems) -> Spread:
    labels = read_label_selector(constraint.label_selector, "topology spread", problems)
    if labels is not None:
        labels = _joined(labels, _own(constraint.match_label_keys, "In", subject))
    numbers = {"maxSkew": constraint.max_skew, "minDomains": constraint.min_domains}
    problems += [f"topology spread {k} {n} is less than 1" for k, n in numbers.items() if n < 1]
    selector = PodSelector(labels, (shared_text(subject.namespace),))
    return Spread(
        shared_part(PodTerm(selector, shared_text(constraint.topology_key))),
        max(constraint.max_skew, 1),
        max(constraint.min_domains, 1),
        honors_affinity=constraint.node_affinity_policy != "Ignore",
        honors_taints=constraint.node_taints_policy == "Honor",
    )


def _own(
    keys: Iterable[str], operator: Literal["In", "NotIn"], subject: Subject
) -> Iterator[Requirement]:
    labels = subject.labels
    return (Requirement(key, operator, (labels[key],)) for key in keys if key in labels)


def _joined(stated: Iterable[Requirement], own: Iterable[Requirement]) -> tuple[Requirement, ...]:
    return tuple(dict.fromkeys((*stated, *own)))
