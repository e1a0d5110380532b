"""A line of gangs behind work that says when it will end."""

from extender.core.api.records import Rare, RunTime
from tests.core.given import gang, given, nodes, pod

HOUR = 3600


def lasting(seconds):
    return Rare(run_time=RunTime(seconds))


def tenant(seconds=HOUR):
    return pod("tenant", gpus=8, node="node-0", rare=lasting(seconds))


def line(first=HOUR):
    """One node, taken for an hour. `first` is the run time of the first of two gangs."""
    cluster = given(nodes(1), tenant(), gang("first", 1, gpus=8, rare=lasting(first)))
    return cluster.wait(2).put(gang("second", 1, gpus=8)).wait(2)
