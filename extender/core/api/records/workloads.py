"""Jobs, priority classes and resource quotas."""

from extender.core.api.records.pods import RunTime
from extender.core.api.records.values import Address, Amounts, Value


class Job(Value, frozen=True, tag=True):
    """Of `batch/v1`."""

    namespace: str
    name: str
    uid: str
    size: int = 1
    """How many pods it wants now: its parallelism, or its remaining completions if fewer."""
    succeeded: int = 0
    is_over: bool = False
    """It will make no more pods: it has failed or completed, or is suspended or being deleted."""
    problem: str = ""
    remaining: int | None = None
    """Its completions that are left, if it has a number of them."""
    deadline: int = 0
    """`activeDeadlineSeconds`."""
    started: int = 0
    """`status.startTime`, kept only for a Job with a deadline."""
    run_time: RunTime = RunTime()

    @property
    def address(self) -> Address:
        return self.namespace, self.name


class PriorityClass(Value, frozen=True, tag=True):
    name: str
    value: int = 0
    problem: str = ""

    @property
    def address(self) -> Address:
        return "", self.name


class ResourceQuota(Value, frozen=True, tag=True):
    namespace: str
    name: str
    hard: Amounts = ()
    """Its limits on requests and on `pods`, zeros included. Nothing if it has scopes."""
    used: Amounts = ()
    problem: str = ""

    @property
    def address(self) -> Address:
        return self.namespace, self.name
