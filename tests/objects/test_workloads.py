import pytest

from extender.core.api.records import PriorityClass
from extender.objects.jobs import decode_job
from extender.objects.priority_classes import decode_priority_class
from extender.objects.quotas import decode_quota
from tests.objects.written import raw


def written(spec, status=None, **metadata):
    return raw({"metadata": {"name": "x"} | metadata, "spec": spec, "status": status or {}})


@pytest.mark.parametrize(
    ("spec", "status", "size"),
    [
        ({}, {}, 1),
        ({"parallelism": 0}, {}, 1),
        ({"parallelism": 8}, {"succeeded": 3}, 8),
        ({"parallelism": 8, "completions": 20}, {"succeeded": 3}, 8),
        ({"parallelism": 8, "completions": 10}, {"succeeded": 3, "failedIndexes": "1,4-6"}, 3),
        ({"parallelism": 8, "completions": 8}, {"succeeded": 8}, 1),
    ],
)
def test_job_wants_its_parallelism_or_the_completions_that_remain(spec, status, size):
    job = decode_job(written(spec, status))
    assert (job.size, job.is_over, job.problem) == (size, False, "")


@pytest.mark.parametrize("indexes", ["x", "1,", "9" * 5000])
def test_failed_indexes_that_cannot_be_read_are_a_problem(indexes):
    job = decode_job(written({"parallelism": 2, "completions": 2}, {"failedIndexes": indexes}))
    assert job.size == 2
    assert "failedIndexes" in job.problem


@pytest.mark.parametrize("ending", ["Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"])
@pytest.mark.parametrize("status", ["True", "False"])
def test_job_is_over_once_its_end_is_decided(ending, status):
    job = decode_job(written({}, {"conditions": [{"type": ending, "status": status}]}))
    assert job.is_over is (status == "True")


def test_job_that_is_suspended_or_being_deleted_is_over():
    assert decode_job(written({"suspend": True})).is_over
    assert decode_job(written({}, deletionTimestamp="2026-01-01T00:00:00Z")).is_over


def test_priority_class_has_its_value():
    body = raw({"metadata": {"name": "low"}, "value": -5})
    assert decode_priority_class(body) == PriorityClass("low", -5)


def test_quota_keeps_its_limits_on_pods_and_their_requests_even_if_zero():
    ignored = {"limits.cpu": "1", "services": "1", "requests.storage": "1Gi"}
    hard = {"cpu": "4", "requests.a.io/gpu": "0", "count/pods": "9"} | ignored
    quota = decode_quota(written({"hard": hard}))
    assert quota.hard == (("a.io/gpu", 0), ("cpu", 4000), ("pods", 9))


def test_quota_goes_by_its_status_and_by_the_key_with_the_least_left():
    status = {"hard": {"pods": "5", "count/pods": "9"}, "used": {"pods": "1", "count/pods": "8"}}
    quota = decode_quota(written({"hard": {"cpu": "1"}}, status))
    assert (quota.hard, quota.used) == ((("pods", 9),), (("pods", 8),))


@pytest.mark.parametrize(
    "scope",
    [{"scopes": ["BestEffort"]}, {"scopeSelector": {"matchExpressions": [{"scopeName": "x"}]}}],
)
def test_quota_with_scopes_limits_nothing(scope):
    assert decode_quota(written({"hard": {"cpu": "1"}} | scope)).hard == ()
