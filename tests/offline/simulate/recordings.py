"""What a recording tells of the time that a simulation leaves out."""

from extender.core.api.effects import Report, Step
from extender.recording.reader import Handled
from tests.recording.recorded import read


def scheduling_time(files):
    """From each plan to its release, in all."""
    planned, took = {}, 0.0
    for entry in (each for each in read(*files) if isinstance(each, Handled)):
        for report in (each for each in entry.effects if isinstance(each, Report)):
            if report.step is Step.PLANNED:
                planned[report.gang] = entry.at
            elif report.step is Step.RELEASED:
                took += entry.at - planned.pop(report.gang, entry.at)
    return took
