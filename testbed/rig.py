"""The product beside a real control plane, driven only through its command line and routes."""

import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import cache
from http.client import HTTPConnection
from pathlib import Path

import yaml

from testbed.cluster import Cluster
from testbed.objects import Json, node, pod
from testbed.processes import free_port
from testbed.programs import Programs
from testbed.waiting import wait_until

COMMAND = (sys.executable, "-m", "extender")


def run(*arguments: object, command: Sequence[str] = COMMAND) -> subprocess.CompletedProcess[str]:
    line = [*command, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, timeout=120)


@cache
def _scheduler_config(command: tuple[str, ...], *flags: str) -> str:
    done = run("scheduler-config", *flags, command=command)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Rig(Cluster):
    """With `record`, each run of the extender is recorded in a folder of its own."""

    def __init__(
        self,
        command: Sequence[str] = COMMAND,
        *,
        programs: Programs | None = None,
        audit: bool = False,
        record: bool = False,
    ) -> None:
        super().__init__(programs=programs, audit=audit)
        self.command = tuple(command)
        self.extender_port = free_port()
        self.extender_address = f"127.0.0.1:{self.extender_port}"
        self.url = f"http://{self.extender_address}"
        self.recordings: list[Path] = []
        self._record = record

    def start(self, *flags: object) -> None:
        """Start the extender and the scheduler, and see an ordinary pod through both."""
        if self.items("/api/v1/pods?limit=1"):
            # The scheduler would back off from each pod that it tried without the extender.
            self.start_extender(*flags)
        else:
            self.spawn_extender(*flags)
        self.start_configured_scheduler()
        self.wait_for_extender()
        self.wait_for_scheduler()

    def start_extender(self, *flags: object, within: float = 60) -> int:
        """Start the extender and wait until it is ready; its process id."""
        process = self.spawn_extender(*flags)
        self.wait_for_extender(within)
        return process.pid

    def spawn_extender(self, *flags: object) -> subprocess.Popen[bytes]:
        if self._record and "--record" not in flags:
            folder = self.dir / f"recording-{len(self.recordings)}"
            folder.mkdir()
            self.recordings.append(folder / "run.jsonl")
            flags = (*flags, "--record", self.recordings[-1])
        where = ("--kubeconfig", self.extender_kubeconfig, "--bind", self.extender_address)
        return self.spawn("extender", *self.command, "serve", *where, *flags)

    def wait_for_extender(self, within: float = 60) -> None:
        process = self.running["extender"]
        answered = wait_until(
            lambda: process.poll() is not None or self.ask("GET", "/readyz")[0] == 200, within
        )
        assert answered and process.poll() is None, f"no extender:\n{self.log_tail('extender')}"

    def start_configured_scheduler(self, *flags: str) -> None:
        self.start_scheduler(self.scheduler_config(*flags))

    def scheduler_config(self, *flags: str) -> Json:
        """What `scheduler-config` prints for this extender, given these flags."""
        config: Json = yaml.safe_load(_scheduler_config(self.command, "--url", self.url, *flags))
        return config

    def wait_for_scheduler(self, scheduler_name: str = "default-scheduler") -> None:
        """See a pod placed, on a node that is there for it alone."""
        mark = {"canary": "yes"}
        perch = node(
            "canary", gpus=0, labels=mark, taints=[{"key": "canary", "effect": "NoSchedule"}]
        )
        tolerations = [{"key": "canary"}]
        canary = pod(
            "canary", nodeSelector=mark, tolerations=tolerations, schedulerName=scheduler_name
        )
        self.create(perch, canary)
        placed = wait_until(lambda: self.get(canary)["spec"].get("nodeName"), 60)
        assert placed, f"no pod is placed: {self.why(canary)}\n{self.log_tail('scheduler')}"
        self.delete(canary, perch)

    def ask(self, method: str, path: str, body: bytes | None = None) -> tuple[int, str]:
        """One HTTP call to the extender: its status and text."""
        connection = HTTPConnection("127.0.0.1", self.extender_port, timeout=10)
        try:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def expect(
        self, prefix: str, count: int, within: float = 8, namespace: str = "default"
    ) -> None:
        """Exactly `count` pods named `prefix`... come to be placed."""
        wait_until(lambda: len(self.placed(prefix, namespace)) >= count, within)
        placed = self.placed(prefix, namespace)
        assert len(placed) == count, f"want {count} of {prefix}* placed, have {placed}"

    def stays(
        self, prefix: str, count: int, seconds: float = 1, namespace: str = "default"
    ) -> None:
        """Exactly `count` pods named `prefix`... are placed after a while."""
        time.sleep(seconds)
        self.expect(prefix, count, within=0, namespace=namespace)

    def refused(self, item: Json, because: str = "", within: float = 8) -> str:
        """The pod comes to be unschedulable, with `because` in its message; that message."""

        def found() -> bool:
            why = self.why(item)
            return why.get("reason") == "Unschedulable" and because in why["message"]

        name = item["metadata"]["name"]
        assert wait_until(found, within), f"want {name} refused for {because!r}: {self.why(item)}"
        return str(self.why(item)["message"])

    def forget(self) -> None:
        """End all but etcd and kube-apiserver, and drop the logs and recordings."""
        for name in self.running.keys() - {"etcd", "apiserver"}:
            self.kill(name)
        for name in ("extender", "scheduler", "controller-manager", "audit"):
            self.log_path(name).write_text("")
        while self.recordings:
            shutil.rmtree(self.recordings.pop().parent)
