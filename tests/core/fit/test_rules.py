"""A rule that is listed in RULES is obeyed by every kind of decision."""

import pytest

from extender.core.api.records import Node
from extender.core.fit import rules
from extender.core.fit.rule import Exclusion, Rule
from tests.core.given import gang, given, node, nodes, pod, urgent


class Licences(Rule):
    """A pod with a GPU needs a licensed node, and the one licence that it has."""

    def takes(self, shape):
        return (("licence", 1),) if len(shape.requests) > 1 else ()

    def size(self, resource):
        return int(resource == "licence")

    def exclusions(self, constraints, nodes):
        return [Exclusion("no licence", nodes.by_label("licence").among(["expired"]))]

    def reads(self, record):
        return record.problem if isinstance(record, Node) else None


@pytest.fixture(autouse=True)
def licences(monkeypatch):
    monkeypatch.setattr(rules, "RULES", (*rules.RULES, Licences()))
    rules.takes.cache_clear()
    yield
    rules.takes.cache_clear()


def test_plan_and_its_reservation_obey_it():
    cluster = given(nodes(3), gang("train", 2, gpus=1))
    assert cluster.plan("train") == ["node-0", "node-1"]
    assert cluster.filter(pod("solo", gpus=1)).nodes == ["node-2"]


def test_explain_names_what_it_lacks_and_what_it_excludes():
    expired = node("old", labels={"licence": "expired"})
    why = given(nodes(1), expired, gang("train", 2, gpus=1)).explain("train")
    assert (why.short, why.ruled_out) == ({"licence": 1}, {"no licence": 1})


def test_preemption_evicts_the_pod_that_has_what_it_lacks():
    running = pod("web", node="node-0"), pod("licensed", gpus=1, node="node-0")
    assert given(nodes(1), *running, urgent(1, gpus=1)).evicted() == ["licensed"]


def test_change_that_only_it_reads_is_worth_a_retry():
    assert rules.is_worth_a_retry(node("a"), node("a", problem="x"))
    assert not rules.is_worth_a_retry(node("a"), node("a"))
