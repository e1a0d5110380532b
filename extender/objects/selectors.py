"""The expressions of node affinities and label selectors."""

from collections.abc import Iterable
from typing import Any, cast

from extender.core.api.records import Requirement
from extender.objects.decoding import Schema
from extender.objects.problems import Problems, shown
from extender.objects.sharing import shared_part, shared_text

LABEL_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
NODE_OPERATORS = (*LABEL_OPERATORS, "Gt", "Lt")


class Expression(Schema):
    key: str = ""
    operator: str = ""
    values: list[str] = []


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
    return shared_part(tuple(requirements))
