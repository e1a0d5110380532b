import pytest

from testbed.objects import lasting
from tests.offline.check.written import NODES, gang, text
from tests.offline.manifests.written import pod


def tenant():
    started = {"phase": "Running", "startTime": "2026-01-01T00:00:00Z"}
    return pod("tenant", gpus=8, nodeName="node-0", status=started)


def test_starts_are_estimated_from_the_latest_time_in_the_files(checked):
    group, job = gang("first", 2)
    job["spec"]["activeDeadlineSeconds"] = 7200
    findings = checked(*NODES, lasting(tenant(), "1h"), group, job, *gang("second", 2))
    starts = [each.starts_in for each in findings.gangs]
    assert starts == pytest.approx([3600, 3 * 3600], abs=10)
    assert "should start within about 60 min" in text(findings)


def test_missing_run_time_is_named_only_where_the_files_have_some(checked):
    group, job = gang("train", 2)
    assert "run time" not in text(checked(*NODES, tenant(), group, job))
    findings = checked(*NODES, tenant(), lasting(group, "1h"), job)
    assert findings.gangs[0].undeclared == ["pod default/tenant"]
    assert "the run time of pod default/tenant is undeclared" in text(findings)


def test_run_time_that_makes_no_sense_gets_a_note(checked):
    group, job = gang("train", 2)
    findings = checked(*NODES, lasting(group, "2 days"), job)
    assert findings.fits
    assert "note: PodGroup default/train: annotation gang-extender.io/max-runtime" in text(findings)
