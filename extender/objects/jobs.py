"""A Job's JSON to its record."""

import re

from msgspec import Raw, field

from extender.core.api.records import Job
from extender.objects.decoding import Decoder, Int32, Int64, Schema, Time, seconds
from extender.objects.metadata import BareMetadata
from extender.objects.problems import Problems, shown, summary
from extender.objects.run_times import read_deadline

ENDINGS = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")
"""Conditions. The last two come first, while the Job's pods are still being deleted."""

_INDEXES = re.compile(r"([0-9]{1,10})(?:-([0-9]{1,10}))?")


class _Spec(Schema):
    parallelism: Int32 = 1
    completions: Int32 | None = None
    suspend: bool = False
    active_deadline_seconds: Int64 | None = None


class _Condition(Schema):
    type: str = ""
    status: str = ""


class _Status(Schema):
    succeeded: Int32 = 0
    failed_indexes: str = ""
    start_time: Time | None = None
    conditions: list[_Condition] = []


class _Job(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


_decoder = Decoder(_Job)


def decode_job(raw: bytes | Raw) -> Job:
    problems: Problems = []
    job = _decoder.decode(raw, problems)
    meta, spec, status = job.metadata, job.spec, job.status
    size, succeeded, remaining = spec.parallelism, max(status.succeeded, 0), None
    if spec.completions is not None:
        failed = count_indexes(status.failed_indexes, problems)
        remaining = max(spec.completions - succeeded - failed, 0)
        size = min(size, remaining)
    has_ended = any(each.type in ENDINGS and each.status == "True" for each in status.conditions)
    deadline, run_time = read_deadline(spec.active_deadline_seconds, meta.labels)
    return Job(
        *meta.identity("Job"),
        size=max(size, 1),
        succeeded=succeeded,
        is_over=has_ended or spec.suspend or meta.deletion_timestamp is not None,
        problem=summary(problems),
        remaining=remaining,
        deadline=deadline,
        started=max(seconds(status.start_time), 0) if deadline else 0,
        run_time=run_time,
    )


def count_indexes(indexes: str, problems: Problems) -> int:
    """How many a text such as "1,3-5" lists."""
    total = 0
    for part in indexes.split(",") if indexes else ():
        if not (match := _INDEXES.fullmatch(part)):
            problems.append(f"status.failedIndexes {shown(indexes)} is not a list such as 1,3-5")
            return 0
        total += max(int(match[2] or match[1]) - int(match[1]) + 1, 0)
    return total
