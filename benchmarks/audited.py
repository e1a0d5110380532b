"""A control plane whose API server logs every write, and a backlog of gangs that never start."""

import json
import os
import time
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import yaml

from testbed.objects import GPU, members, pod_group
from testbed.rig import Rig

PER_NODE = 4
QUIET = 2.5
"""Seconds without a write or a filter call; longer than the scheduler's back-off."""
WRITERS = {"gang-extender": "extender", "kube-scheduler": "scheduler"}
POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "verbs": ["create", "update", "patch", "delete"]}],
}


class Write(NamedTuple):
    who: str | None
    what: str
    name: str
    at: float
    status: int


class Audited(Rig):
    _read = 0

    def start_apiserver(self, *flags):
        (policy := self.dir / "policy.json").write_text(json.dumps(POLICY))
        log = f"--audit-log-path={self.log_path('audit')}", "--audit-log-maxsize=0"
        super().start_apiserver(f"--audit-policy-file={policy}", *log, *flags)

    def start_scheduler(self, config, *flags):
        """Unlike other rigs' it keeps the configuration's client rate limit."""
        connection = {**config["clientConnection"], "kubeconfig": str(self.kubeconfig)}
        path = self.dir / "scheduler.yaml"
        path.write_text(yaml.safe_dump({**config, "clientConnection": connection}))
        self._start_component("scheduler", f"--config={path}", *flags)

    def add_gang(self, name, size, **spec):
        self.create(pod_group(name, size, **spec))
        self.create_many(members(name, size, gpus=8 // PER_NODE))

    def add_backlog(self, gangs, size, node_count):
        """Each asks for the whole cluster in minResources, and so takes no room that comes free."""
        for index in range(gangs):
            self.add_gang(f"backlog{index}", size, minResources={GPU: 8 * node_count})

    def writes(self):
        """Those since the last call."""
        with self.log_path("audit").open("rb") as log:
            log.seek(self._read)
            text = log.read().rpartition(b"\n")[0]
        self._read += len(text) + bool(text)
        return [_write(entry) for entry in map(json.loads, text.splitlines())]

    def writes_until_quiet(self):
        found = self.writes()
        while True:
            calls = self.filter_calls()
            time.sleep(QUIET)
            found += (more := self.writes())
            if calls == self.filter_calls() and not any(write.who for write in more):
                return found

    def filter_calls(self):
        series = 'gang_extender_request_duration_seconds_count{verb="filter"} '
        return int(float(self.ask("GET", "/metrics")[1].partition(series)[2].partition("\n")[0]))

    def cpu_seconds(self):
        """By program."""
        return {name: _cpu_seconds(process.pid) for name, process in self.running.items()}


def _cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(_cpu_seconds, children))


def _write(entry):
    target = entry.get("objectRef", {})
    path = "/".join(filter(None, (target.get("resource"), target.get("subresource"))))
    return Write(
        WRITERS.get(entry.get("userAgent", "").partition("/")[0]),
        f"{entry['verb']} {path}",
        target.get("name", ""),
        datetime.fromisoformat(entry["stageTimestamp"]).timestamp(),
        entry["responseStatus"]["code"],
    )
