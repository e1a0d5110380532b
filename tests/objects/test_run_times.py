import pytest

from extender.core.api.records import Backfill, Dialect, RunTime
from extender.objects.groups import decode_group
from extender.objects.jobs import decode_job
from extender.objects.rare import USUAL
from extender.objects.run_times import BACKFILL, FOR_KUEUE, MAX_RUNTIME, backfill_mark
from tests.objects.written import GROUP_LABEL, pod, raw

WORD = Backfill("ml/big", 1_800_000_000)


def job(labels=None, **spec):
    status = {"startTime": "1970-01-01T01:00:00Z"}
    meta = {"name": "j", "labels": labels or {}}
    return decode_job(raw({"metadata": meta, "spec": spec, "status": status}))


@pytest.mark.parametrize("labels", [{}, {GROUP_LABEL: "train"}])
def test_pod_declares_by_our_annotation_or_by_kueues_label(labels):
    assert pod(labels=labels).rare is USUAL
    assert pod(labels=labels | {FOR_KUEUE: "600"}).run_time == 600
    both = pod(labels=labels | {FOR_KUEUE: "600"}, annotations={MAX_RUNTIME: "4h30m"})
    assert (both.rare.run_time, both.rare.inherited) == (RunTime(16_200, 600), None)


def test_pod_group_declares_by_the_annotation():
    meta = {"name": "g", "annotations": {MAX_RUNTIME: "90m"}}
    group = decode_group(Dialect.PLUGINS, raw({"metadata": meta, "spec": {"minMember": 1}}))
    assert group.run_time == RunTime(5400)


def test_job_keeps_its_start_only_with_a_deadline():
    timed = job(activeDeadlineSeconds=60)
    assert (timed.deadline, timed.started, timed.run_time) == (60, 3600, RunTime())
    labelled = job({FOR_KUEUE: "60"})
    assert (labelled.started, labelled.run_time) == (0, RunTime(for_kueue=60))


@pytest.mark.parametrize("text", ["", "soon", "90", "2d", "0", "0s", "-5m", "87601h", "9" * 9999])
def test_run_time_that_makes_no_sense_is_a_warning_and_undeclared(text):
    found = pod(labels={FOR_KUEUE: text + "0" * 9}, annotations={MAX_RUNTIME: text})
    assert (found.run_time, found.problem) == (0, "")
    assert f'annotation {MAX_RUNTIME} "{text[:40]}' in found.rare.run_time.warning
    assert f'label {FOR_KUEUE} "{text[:40]}' in found.rare.run_time.warning
    assert len(found.rare.run_time.warning) < 500


@pytest.mark.parametrize("deadline", [0, -1, 2**63 - 1])
def test_deadline_that_makes_no_sense_leaves_kueues_label(deadline):
    found = job({FOR_KUEUE: "60"}, activeDeadlineSeconds=deadline)
    assert (found.deadline, found.run_time.for_kueue, found.problem) == (0, 60, "")
    assert f"activeDeadlineSeconds {deadline} is" in found.run_time.warning


def test_word_counts_only_on_the_bound_pod_that_gave_it():
    mark = {BACKFILL: backfill_mark(WORD, "u")}
    assert pod(annotations=mark, metadata={"uid": "u"}, nodeName="n").rare.backfill == WORD
    assert pod(annotations=mark, metadata={"uid": "u"}).rare is USUAL
    assert pod(annotations=mark, metadata={"uid": "copy"}, nodeName="n").rare is USUAL


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"gang": "ml/big", "uid": "u"}',
        '{"gang": "ml/big", "until": 5, "uid": "u"}',
        '{"gang": "", "until": "2027-01-01T00:00:00Z", "uid": "u"}',
        '{"gang": "ml/big", "until": "0001-01-01T00:00:00Z", "uid": "u"}',
        '{"deep": ' + "[" * 100_000,
    ],
    ids=lambda text: text[:40],
)
def test_malformed_word_is_ignored(text):
    found = pod(annotations={BACKFILL: text}, metadata={"uid": "u"}, nodeName="n")
    assert (found.rare, found.problem) == (USUAL, "")
