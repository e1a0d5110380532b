"""A device selector, evaluated.

A verdict depends only on the expression, the driver and the device, never on what is cached.
"""

from enum import Enum, auto
from functools import lru_cache

from extender.core.api.records import Device
from extender.core.cache.claims.cel.program import Facts, Program


class Verdict(Enum):
    YES = auto()
    NO = auto()
    UNKNOWN = auto()
    """We cannot evaluate it, or it is an error for this device."""


def evaluate(expression: str, driver: str, device: Device) -> Verdict:
    program = _compile(expression, driver)
    if program is None:
        return Verdict.UNKNOWN
    return _judge(expression, driver, program.facts_of(device))


@lru_cache(1024)
def _compile(expression: str, driver: str) -> Program | None:
    try:
        return Program(expression, driver)
    except (RuntimeError, ValueError):
        return None


@lru_cache(4096)
def _judge(expression: str, driver: str, facts: Facts) -> Verdict:
    """Keyed by the text, so that a verdict does not keep its program in memory."""
    program = _compile(expression, driver)
    try:
        result = program and program.run(facts)
    except (RuntimeError, ValueError):
        return Verdict.UNKNOWN
    if not isinstance(result, bool):
        return Verdict.UNKNOWN
    return Verdict.YES if result else Verdict.NO
