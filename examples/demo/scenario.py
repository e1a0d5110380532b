"""Two jobs that each need most of a small cluster."""

from itertools import chain

from testbed.objects import Json, members, nodes, pod_group

FIRST, SECOND = JOBS = ("bert", "llama")
WORKERS = 3
GPUS = 8
NODES = nodes(4, gpus=GPUS)
GROUPS = [pod_group(job, WORKERS) for job in JOBS]
SUMMARY = (
    f"{len(NODES)} nodes have {GPUS} GPUs each. Two jobs, {FIRST} and {SECOND}, each need "
    f"{WORKERS} workers of {GPUS} GPUs, all running at once."
)


def workers(job: str) -> list[Json]:
    return members(job, WORKERS, gpus=GPUS)


def arrivals() -> list[Json]:
    """The workers of both jobs in turn, as when they are submitted together."""
    return list(chain(*zip(*map(workers, JOBS), strict=True)))
