"""The demo on the real etcd, kube-apiserver and kube-scheduler. It plays the kubelets itself."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from signal import SIGTERM

from rich.live import Live

from examples.demo.board import board, reason
from examples.demo.scenario import (
    FIRST,
    GROUPS,
    JOBS,
    NODES,
    SECOND,
    SUMMARY,
    WORKERS,
    arrivals,
    workers,
)
from examples.demo.stage import Derailed, await_that, console, heading, pause, replay, say
from testbed import crds
from testbed.programs import Programs
from testbed.rig import Rig
from testbed.wipe import wipe


def show(programs: Programs) -> None:
    say("Starting the real etcd, kube-apiserver and kube-scheduler on loopback.", style="dim")
    with Rig(programs=programs, record=True) as rig:
        rig.install_crd(crds.PLUGINS)
        rig.start_scheduler()
        rig.wait_for_scheduler()
        say(f"\n{SUMMARY}")
        pause(2)
        heading("1. kube-scheduler alone")
        _deadlock(rig)

        heading("2. The same jobs, with gang-extender")
        rig.kill("scheduler")
        wipe(rig)
        rig.start()
        _one_after_the_other(rig)

        heading("3. That run again, from its recording")
        rig.kill("extender", SIGTERM)
        replay(*rig.recordings)


def _deadlock(rig: Rig) -> None:
    with _watching(rig):
        _submit(rig)
        await_that("every node is taken", lambda: len(rig.placed()) == len(NODES))
        time.sleep(2)
    if any(len(rig.placed(job)) == WORKERS for job in JOBS):
        raise Derailed("a job started")
    say("Deadlock: each job holds GPUs that the other needs. Neither will ever start.", "bold red")
    pause(3)


def _one_after_the_other(rig: Rig) -> None:
    def why_second_waits() -> str:
        return reason([rig.get(worker) for worker in workers(SECOND)])

    with _watching(rig):
        _submit(rig)
        _start(rig, FIRST)
        await_that(f"{SECOND} is told why it waits", lambda: "fit" in why_second_waits())
    say(f"{FIRST} started whole. {SECOND} holds nothing, and its pods say why it waits.")
    pause(4)
    with _watching(rig):
        _set_phase(rig, FIRST, "Succeeded")
        _start(rig, SECOND)
        pause(3)
        _set_phase(rig, SECOND, "Succeeded")
    say(f"{SECOND} started as soon as {FIRST} was done. Both jobs finished.", "bold green")
    pause(3)


@contextmanager
def _watching(rig: Rig) -> Iterator[None]:
    """Keep the board up to date, and leave its last state on the screen."""
    with Live(console=console, get_renderable=lambda: board(rig.pods()), refresh_per_second=10):
        yield
    if not console.is_terminal:
        console.line()


def _submit(rig: Rig) -> None:
    rig.create(*NODES, *GROUPS)
    for worker in arrivals():
        rig.create(worker)
        time.sleep(0.1)
        pause(0.6)


def _start(rig: Rig, job: str) -> None:
    await_that(f"{job} is placed", lambda: len(rig.placed(job)) == WORKERS)
    _set_phase(rig, job, "Running")


def _set_phase(rig: Rig, job: str, phase: str) -> None:
    for worker in workers(job):
        rig.patch(worker, {"status": {"phase": phase}})
