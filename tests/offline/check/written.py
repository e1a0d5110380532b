"""Gangs to check, and ways to read the findings."""

from extender.offline.check import report
from tests.offline.manifests.written import node, pod_group, template, workload

NODES = [node("node-0"), node("node-1")]


def gang(name, size, minimum=None, gpus=8, **spec):
    job = workload("Job", name, template(name, gpus, **spec), parallelism=size)
    return pod_group(name, minimum or size), job


def outcomes(findings):
    return {each.name.removeprefix("default/"): each.outcome for each in findings.gangs}


def text(findings):
    return "\n".join(report.lines(findings))
