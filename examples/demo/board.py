"""A picture of the nodes and the jobs, drawn from nothing but the pods."""

import re

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from examples.demo.scenario import GPUS, JOBS, NODES, WORKERS
from testbed.objects import GROUP_LABEL, Json

COLOURS = dict(zip(JOBS, ("cyan", "magenta"), strict=True))


def board(pods: list[Json]) -> RenderableType:
    jobs = Table.grid(padding=(0, 2))
    for job in JOBS:
        own = [item for item in pods if _job(item) == job]
        jobs.add_row(Text(job, style=f"bold {COLOURS[job]}"), _state(own))
    return Padding(Group(_nodes(pods), "", jobs), (1, 2), expand=False)


def reason(pods: list[Json]) -> str:
    """Why the last of these pods to be refused waits, without kube-scheduler's framing."""
    messages = [
        condition["message"]
        for item in pods
        for condition in item["status"].get("conditions", [])
        if condition.get("reason") == "Unschedulable"
    ]
    if not messages:
        return ""
    # "0/4 nodes are available: 1 CAUSE, 3 OTHER CAUSE. preemption: ..."
    causes = re.split(r"[:,] \d+ (?!of )", messages[-1].split(". ")[0])[1:]
    return next((cause for cause in causes if cause.startswith("gang ")), ", ".join(causes))


def _job(item: Json) -> str:
    return str(item["metadata"]["labels"].get(GROUP_LABEL, ""))


def _nodes(pods: list[Json]) -> Table:
    active = (item for item in pods if item["status"]["phase"] != "Succeeded")
    occupants = {item["spec"].get("nodeName"): item for item in active}
    table = Table.grid(padding=(0, 2))
    for name in (item["metadata"]["name"] for item in NODES):
        if occupant := occupants.get(name):
            worker = f"{'■ ' * GPUS} {occupant['metadata']['name']}"
            table.add_row(name, Text(worker, style=COLOURS[_job(occupant)]))
        else:
            table.add_row(name, Text(f"{'· ' * GPUS} free", style="dim"))
    return table


def _state(own: list[Json]) -> RenderableType:
    phases = {item["status"]["phase"] for item in own}
    waiting = [item for item in own if not item["spec"].get("nodeName")]
    if phases == {"Succeeded"}:
        return Text("finished", style="green")
    if len(own) == WORKERS and not waiting:
        return Spinner("dots", Text("running", style="green"))
    state = Text(f"{len(own) - len(waiting)} of {WORKERS} placed")
    return state.append(f"  {reason(waiting)}", style="yellow")
