"""Label selectors and node selectors."""

from collections.abc import Iterable
from typing import Any, cast

from extender.core.api.records import Requirement, Term
from extender.objects.decoding import Schema
from extender.objects.problems import Problems, shown
from extender.objects.sharing import pool, shared_part, shared_text

LABEL_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
NODE_OPERATORS = (*LABEL_OPERATORS, "Gt", "Lt")

# Local volumes and allocated claims have a selector for each node.
_shared_terms = pool(16384)


class Expression(Schema):
    key: str = ""
    operator: str = ""
    values: list[str] = []


class LabelSelector(Schema):
    match_labels: dict[str, str] = {}
    match_expressions: list[Expression] = []


class NodeSelectorTerm(Schema):
    match_expressions: list[Expression] = []
    match_fields: list[Expression] = []


class NodeSelector(Schema):
    node_selector_terms: list[NodeSelectorTerm] = []


def read_label_selector(
    selector: LabelSelector | None, what: str, problems: Problems
) -> tuple[Requirement, ...] | None:
    if selector is None:
        return None
    equal = [Expression(key, "In", [value]) for key, value in sorted(selector.match_labels.items())]
    expressions = equal + selector.match_expressions
    return shared_part(read_requirements(expressions, LABEL_OPERATORS, what, problems))


def read_node_selector(
    selector: NodeSelector | None, what: str, problems: Problems
) -> tuple[Term, ...] | None:
    if selector is None:
        return None
    terms = tuple(
        Term(
            read_requirements(term.match_expressions, NODE_OPERATORS, what, problems),
            read_requirements(term.match_fields, NODE_OPERATORS, what, problems),
        )
        for term in selector.node_selector_terms
    )
    return _shared_terms(terms)


def read_requirements(
    expressions: Iterable[Expression], operators: tuple[str, ...], what: str, problems: Problems
) -> tuple[Requirement, ...]:
    requirements = []
    for expression in expressions:
        if expression.operator in operators:
            key, operator = shared_text(expression.key), shared_text(expression.operator)
            requirements.append(Requirement(key, cast(Any, operator), tuple(expression.values)))
        else:
            problems.append(
                f"{what} operator {shown(expression.operator)} is not one of {', '.join(operators)}"
            )
    return tuple(requirements)
