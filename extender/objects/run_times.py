"""How long work says that it will run, and the word on which a pod was let into held room."""

from functools import lru_cache

import msgspec

from extender.core.api.records import Backfill, Labels, RunTime
from extender.durations import parse_duration
from extender.objects.decoding import Time, seconds, timestamp
from extender.objects.dialects.minimum import whole_number
from extender.objects.problems import Problems, shown, summary

MAX_RUNTIME = "gang-extender.io/max-runtime"
BACKFILL = "gang-extender.io/backfill"
FOR_KUEUE = "kueue.x-k8s.io/max-exec-time-seconds"
"""A label."""

ANNOTATIONS = (MAX_RUNTIME, BACKFILL)
UNDECLARED = RunTime()

_LONGEST = 10 * 365 * 86_400
_LONGEST_TEXT = 128
# A gang's name may come from an annotation, and must not overfill those of another's pod.
_LONGEST_NAME = 1024


class _Mark(msgspec.Struct):
    gang: str
    until: Time
    uid: str
    """A copy of the pod has given no word."""


_marks = msgspec.json.Decoder(_Mark)


def read_run_time(labels: Labels, annotations: Labels) -> RunTime:
    stated, for_kueue = annotations.get(MAX_RUNTIME), labels.get(FOR_KUEUE)
    if stated is None and for_kueue is None:
        return UNDECLARED
    return _run_time(stated and stated[:_LONGEST_TEXT], for_kueue and for_kueue[:_LONGEST_TEXT])


def read_deadline(deadline: int | None, labels: Labels) -> tuple[int, RunTime]:
    """Of a Job: its `activeDeadlineSeconds` or 0, and what else it declares."""
    run_time = read_run_time(labels, {})
    if deadline is None:
        return 0, run_time
    warnings = [run_time.warning] if run_time.warning else []
    deadline = _sensible(deadline, f"the Job's activeDeadlineSeconds {deadline}", warnings)
    return deadline, RunTime(0, run_time.for_kueue, summary(warnings))


def backfill_mark(backfill: Backfill, uid: str) -> str:
    mark = {"gang": backfill.gang[:_LONGEST_NAME], "until": timestamp(backfill.until), "uid": uid}
    return msgspec.json.encode(mark).decode()


def read_backfill(annotations: Labels, uid: str) -> Backfill | None:
    if BACKFILL not in annotations:
        return None
    try:
        mark = _marks.decode(annotations[BACKFILL])
    except (msgspec.DecodeError, RecursionError):
        return None
    until = seconds(mark.until)
    is_sound = mark.uid == uid and until > 0 and 0 < len(mark.gang) <= _LONGEST_NAME
    return Backfill(mark.gang, until) if is_sound else None


@lru_cache(1024)
def _run_time(stated: str | None, for_kueue: str | None) -> RunTime:
    warnings: Problems = []
    return RunTime(
        0 if stated is None else _stated(stated, warnings),
        0 if for_kueue is None else _for_kueue(for_kueue, warnings),
        summary(warnings),
    )


def _stated(text: str, warnings: Problems) -> int:
    what = f"annotation {MAX_RUNTIME} {shown(text)}"
    try:
        return _sensible(parse_duration(text), what, warnings)
    except ValueError as error:
        return _ignored(f"{what} {error}", warnings)


def _for_kueue(text: str, warnings: Problems) -> int:
    what, number = f"label {FOR_KUEUE} {shown(text)}", whole_number(text)
    if number is None:
        return _ignored(f"{what} is not a number of seconds", warnings)
    return _sensible(number, what, warnings)


def _sensible(length: int, what: str, warnings: Problems) -> int:
    if length <= 0:
        return _ignored(f"{what} is {'negative' if length else 'zero'}", warnings)
    return _ignored(f"{what} is longer than 10 years", warnings) if length > _LONGEST else length


def _ignored(why: str, warnings: Problems) -> int:
    warnings.append(f"{why}, so it counts as undeclared")
    return 0
