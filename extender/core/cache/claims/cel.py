"""A device selector, evaluated."""

from enum import Enum, auto

from extender.core.api.records import Device


class Verdict(Enum):
    YES = auto()
    NO = auto()
    UNKNOWN = auto()
    """We cannot evaluate it, or it is an error for this device."""


def evaluate(expression: str, driver: str, device: Device) -> Verdict:
    return Verdict.UNKNOWN
