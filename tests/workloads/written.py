"""What the real controllers wrote, and a cluster that learns of it through the decoders.

`objects/` holds cut-down copies of objects from Kubernetes 1.34.3, with one pod of each kind.
Their status, UIDs and random suffixes are dropped. `$job` stands for the workload's name, `$index`
for a pod's, and `$attempt` and `$revision` for what changes when the workload is made again.
"""

import json
from functools import cache
from pathlib import Path
from string import Template

import yaml

from extender.core.api import effects
from extender.objects.decoding import timestamp
from extender.objects.groups import GROUP_APIS, decode_group
from extender.objects.jobs import decode_job
from extender.objects.nodes import decode_node
from extender.objects.pods import decode_pod
from extender.objects.priority_classes import decode_priority_class
from extender.objects.quotas import decode_quota
from tests.core.given import GPU, flat, given
from tests.objects.written import raw

SCHEDULERS = ("gang-scheduler", "scheduler-plugins-scheduler", "volcano")
WHOLE_NODE = {"cpu": "1", GPU: "8"}
GRACE = 30

_DIALECTS = {api.api_version: dialect for dialect, api in GROUP_APIS.items()}
_DECODERS = {
    "Job": decode_job,
    "Node": decode_node,
    "Pod": decode_pod,
    "PriorityClass": decode_priority_class,
    "ResourceQuota": decode_quota,
}


@cache
def _copies(file):
    return yaml.safe_load((Path(__file__).parent / "objects" / f"{file}.yaml").read_text())


class Workload:
    """The objects of one file. A later attempt makes anew all that is not named as the workload."""

    def __init__(self, file, name="a", attempt=0):
        self.name = name
        self._attempt = attempt
        self._copies = _copies(file)

    def one(self, key, index=0, **spec):
        """The object under `key`, with these fields of its spec changed."""
        values = {"job": self.name, "attempt": self._attempt, "revision": f"rev{self._attempt}"}
        item = json.loads(Template(json.dumps(self._copies[key])).substitute(values, index=index))
        metadata = item["metadata"]
        metadata["uid"] = self._uid(item["kind"], metadata["name"])
        for owner in metadata.get("ownerReferences", ()):
            owner["uid"] = self._uid(owner["kind"], owner["name"])
        item["spec"].update(spec)
        return item

    def many(self, key, count, first=0, **spec):
        return [self.one(key, index, **spec) for index in range(first, first + count)]

    def _uid(self, kind, name):
        return f"{kind}-{name}" if name == self.name else f"{kind}-{name}-{self._attempt}"


def merged(item, patch):
    """A copy with the merge patch applied: None removes a field."""
    if not (isinstance(item, dict) and isinstance(patch, dict)):
        return patch
    changed = {key: merged(item.get(key, {}), value) for key, value in patch.items()}
    return {key: value for key, value in {**item, **changed}.items() if value is not None}


def marked(item, labels=None, annotations=None):
    return merged(item, {"metadata": {"labels": labels or {}, "annotations": annotations or {}}})


def renamed(item, name):
    return merged(item, {"metadata": {"name": name, "uid": f"Pod-{name}"}})


def asking(requests):
    return {"containers": [{"name": "main", "resources": {"requests": requests}}]}


def loner(name="loner", requests=WHOLE_NODE, **spec):
    spec = {"schedulerName": SCHEDULERS[0], **asking(requests), **spec}
    return {"kind": "Pod", "metadata": {"name": name}, "spec": spec}


def node(name, **labels):
    labels = {"kubernetes.io/hostname": name, "pool": "gpu", **labels}
    allocatable = {"cpu": "64", "memory": "512Gi", "pods": "110", GPU: "8"}
    metadata = {"name": name, "labels": labels}
    return {"kind": "Node", "metadata": metadata, "status": {"allocatable": allocatable}}


def nodes(count):
    return [node(f"node-{index}") for index in range(count)]


def racks(**sizes):
    return [node(f"{rack}{i}", rack=rack) for rack, size in sizes.items() for i in range(size)]


def names(*items):
    return sorted(item["metadata"]["name"] for item in flat(items) if item["kind"] == "Pod")


def _decode(item):
    if item["kind"] == "PodGroup":
        return decode_group(_DIALECTS[item["apiVersion"]], raw(item))
    return _DECODERS[item["kind"]](raw(item))


def _address(item):
    return ("Pod", item) if isinstance(item, str) else (item["kind"], item["metadata"]["name"])


class Cluster:
    """Plays the API server, kube-scheduler and the kubelets around the real engine.

    Each method takes its objects in turn, so that the scheduler sees every step between. A pod
    that exists may be given by its name.
    """

    def __init__(self, *items, scheduler_names=SCHEDULERS, **settings):
        self.core = given(scheduler_names=scheduler_names, **settings)
        self._stored = {}
        self.apply(*items)

    @property
    def places(self):
        """The node of each pod that has been bound, and has neither ended nor gone."""
        pods = self._pods("Running")
        return {name: item["spec"]["nodeName"] for name, item in pods.items()}

    @property
    def running(self):
        return sorted(self.places)

    def apply(self, *items):
        """Create each, or replace it."""
        for item in flat(items):
            now = {"creationTimestamp": timestamp(int(self.core.now))}
            before = self._stored.get(_address(item), {"metadata": now})["metadata"]
            created = {"creationTimestamp": before["creationTimestamp"]}
            self._store(merged(item, {"metadata": created}))
            self._schedule()

    def patch(self, item, change):
        self.apply(merged(self._stored[_address(item)], change))

    def end(self, phase, *pods):
        for item in flat(pods):
            self.patch(item, {"status": {"phase": phase}})

    def terminate(self, *pods):
        for item in flat(pods):
            gone_by = timestamp(int(self.core.now) + GRACE)
            marks = {"deletionTimestamp": gone_by, "deletionGracePeriodSeconds": GRACE}
            self.patch(item, {"metadata": marks})

    def delete(self, *items):
        for item in flat(items):
            kind, name = _address(item)
            self.core.delete(_decode(self._stored.pop((kind, name))))
            if kind == "Pod":
                self.core.calls.pop(name, None)
            self._schedule()

    def wait(self, seconds):
        for _ in range(seconds):
            self.core.wait(1)
            self._schedule()

    def refusal(self, name):
        return self.core.filter(name).refusal

    def phases(self):
        return [write.status.phase for write in self.core.take(effects.WriteStatus)]

    def was_split(self):
        """Whether a Split warning has been given since this was last asked."""
        return effects.Step.SPLIT in self.core.steps()

    def _pods(self, phase):
        return {
            name: item
            for (kind, name), item in self._stored.items()
            if kind == "Pod" and item.get("status", {}).get("phase", "Pending") == phase
        }

    def _store(self, item):
        self._stored[_address(item)] = item
        self.core.put(_decode(item))

    def _schedule(self):
        for name in self._pods("Pending"):
            is_parked = name in self.core.calls and self.core.answer(name) is None
            if self.core.pod(name).pending and not is_parked:
                self.core.schedule(name)
        bound = self.core.bound()
        for name, place in bound.items():
            status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
            started = {"spec": {"nodeName": place}, "status": status}
            self._store(merged(self._stored["Pod", name], started))
        if bound:
            self._schedule()
