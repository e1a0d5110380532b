import pytest

from extender.core.api.records import Requirement
from extender.objects.budgets import decode_budget
from tests.objects.written import raw


def budget(selector, observed=2):
    status = {"observedGeneration": observed, "disruptionsAllowed": 3}
    metadata = {"name": "b", "generation": 2}
    return decode_budget(
        raw({"metadata": metadata, "spec": {"selector": selector}, "status": status})
    )


def test_labels_and_expressions_become_one_selector():
    expressions = [{"key": "tier", "operator": "Exists"}]
    record = budget({"matchLabels": {"app": "db"}, "matchExpressions": expressions})
    assert record.selector == (Requirement("app", "In", ("db",)), Requirement("tier", "Exists"))
    assert record.allowed == 3


def test_no_selector_differs_from_an_empty_one():
    assert (budget(None).selector, budget({}).selector) == (None, ())


def test_status_that_is_behind_the_spec_allows_nothing():
    assert budget({}, observed=1).allowed == 0


def test_unreadable_selector_allows_nothing():
    record = budget({"matchExpressions": [{"key": "a", "operator": "Gt", "values": ["1"]}]})
    assert record.allowed == 0
    assert '"Gt"' in record.problem


@pytest.mark.parametrize(
    ("policy", "current", "desired", "goes"),
    [("AlwaysAllow", 0, 3, True), (None, 3, 3, True), (None, 2, 3, False), (None, 0, 0, False)],
)
def test_unready_pod_goes_as_the_eviction_api_decides_even_by_a_status_that_is_behind(
    policy, current, desired, goes
):
    body = {
        "metadata": {"name": "b", "generation": 2},
        "spec": {"unhealthyPodEvictionPolicy": policy},
        "status": {"observedGeneration": 1, "currentHealthy": current, "desiredHealthy": desired},
    }
    assert decode_budget(raw(body)).lets_unready_go is goes
