"""The demo with no control plane: calls captured from kube-scheduler go to the real `serve`."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import fill
from typing import Any, Self

from examples.demo.board import board
from examples.demo.scenario import FIRST, SECOND, SUMMARY, WORKERS, workers
from examples.demo.stage import Derailed, await_that, console, heading, pause, replay, say
from examples.demo.stand_in import StandIn
from testbed.objects import Json
from testbed.rig import Rig

BUNDLE = Path(__file__).parent / "bundle"
CLUSTER = BUNDLE / "cluster.json"
CALLS = {FIRST: BUNDLE / "calls-1.jsonl", SECOND: BUNDLE / "calls-2.jsonl"}
"""The calls up to the start of each job."""
RECORDING = BUNDLE / "run.jsonl"
BETWEEN_ENDS = 0.5
"""Workers end this far apart, so that the next gang is planned on the same nodes in every run."""


class _StandInRig(Rig):
    def __enter__(self) -> Self:
        self.api = StandIn(json.loads(CLUSTER.read_text())["items"])
        threading.Thread(target=self.api.serve_forever, daemon=True).start()
        self.write_kubeconfig({"server": f"http://127.0.0.1:{self.api.server_port}"})
        return self


def show() -> None:
    say("So this sends calls captured from kube-scheduler to the real `gang-extender serve`,")
    say("which reads a bundled example cluster from a stand-in API server.")
    say(f"\n{SUMMARY} Placed one pod at a time, they would take half the nodes each and deadlock.")
    with _StandInRig() as rig:
        rig.start_extender()
        heading("1. kube-scheduler asks about both jobs")
        _start(rig, FIRST)
        say(f"{FIRST} started whole. {SECOND} holds nothing, and was told why it waits.")
        pause(3)

        heading(f"2. {FIRST} finishes, and the extender wakes {SECOND}")
        rig.api.woken.clear()
        _finish(rig, FIRST)
        await_that(f"{SECOND} is woken", rig.api.woken.is_set)
        _start(rig, SECOND)
        _finish(rig, SECOND)
        say(f"{SECOND} started as soon as {FIRST} was done. Both jobs finished.", "bold green")
        pause(3)
    heading("3. The run that those calls came from, from its bundled recording")
    replay(RECORDING)


def _start(rig: _StandInRig, job: str) -> None:
    with ThreadPoolExecutor(WORKERS) as parked:
        binds = []
        for call in map(json.loads, CALLS[job].read_text().splitlines()):
            if call["verb"] == "bind":
                binds.append(parked.submit(_bind, rig, call["body"]))
            elif call["verb"] == "filter":
                _filter(rig, call["body"])
            else:
                _send(rig, call["verb"], call["body"])
            pause(0.4)
        for bind in binds:
            say(bind.result(), "green")
    console.print(board(rig.api.listed("Pod")))


def _filter(rig: Rig, body: Json) -> None:
    reply = _send(rig, "filter", body)
    answer = ", ".join(reply["NodeNames"] or set(reply["FailedAndUnresolvableNodes"].values()))
    style = "" if reply["NodeNames"] else "yellow"
    head = f"  filter  {body['Pod']['metadata']['name']:8} "
    say(fill(answer, console.width, initial_indent=head, subsequent_indent=" " * len(head)), style)


def _bind(rig: Rig, body: Json) -> str:
    say(f"  bind    {body['PodName']:8} waits for the whole gang", "dim")
    _send(rig, "bind", body)
    return f"  bound   {body['PodName']:8} {body['Node']}"


def _send(rig: Rig, verb: str, body: Json) -> Any:
    status, text = rig.ask("POST", f"/{verb}", json.dumps(body).encode())
    reply = json.loads(text)
    if status != 200 or (isinstance(reply, dict) and reply.get("Error")):
        raise Derailed(f"{verb} was answered with {text}")
    return reply


def _finish(rig: _StandInRig, job: str) -> None:
    for worker in workers(job):
        rig.api.change_pod(worker["metadata"]["name"], "status", phase="Succeeded")
        time.sleep(BETWEEN_ENDS)
