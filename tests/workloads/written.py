"""Objects in the API server's JSON, and a cluster that learns of them through the decoders."""

from extender.core.api import effects
from extender.core.api.records import Dialect, Phase
from extender.objects.groups import GROUP_APIS, decode_group
from extender.objects.nodes import decode_node
from extender.objects.pods import decode_pod
from tests.core.given import GPU, flat, given
from tests.objects.written import GROUP_LABEL, raw

SCHEDULER = "gang-scheduler"
GROUP_ANNOTATION = "scheduling.k8s.io/group-name"
ROLE = "volcano.sh/task-spec"
WHOLE_NODE = {"cpu": "4", GPU: "8"}
SMALL = {"cpu": "1"}

_DIALECTS = {api.api_version: dialect for dialect, api in GROUP_APIS.items()}


def node(name, labels=None):
    labels = {"kubernetes.io/hostname": name, **(labels or {})}
    allocatable = {"cpu": "8", "memory": "32Gi", "pods": "110", GPU: "8"}
    metadata = {"name": name, "labels": labels}
    return {"kind": "Node", "metadata": metadata, "status": {"allocatable": allocatable}}


def nodes(count):
    return [node(f"node-{index}") for index in range(count)]


def _metadata(name, owner, **marks):
    """`owner` is the controller, as KIND/NAME."""
    metadata = {"name": name, "namespace": "default", **marks}
    if owner:
        kind, owner_name = owner.split("/")
        reference = {"kind": kind, "name": owner_name, "uid": owner, "controller": True}
        metadata["ownerReferences"] = [reference]
    return metadata


def pod(name, requests, owner="", labels=None, annotations=None, **spec):
    containers = [{"name": "main", "resources": {"requests": requests}}]
    return {
        "kind": "Pod",
        "metadata": _metadata(name, owner, labels=labels or {}, annotations=annotations or {}),
        "spec": {"schedulerName": SCHEDULER, "containers": containers, **spec},
    }


def pod_group(name, owner="", dialect=Dialect.PLUGINS, **spec):
    return {
        "apiVersion": GROUP_APIS[dialect].api_version,
        "kind": "PodGroup",
        "metadata": _metadata(name, owner),
        "spec": spec,
    }


def labelled(gang):
    return {"labels": {GROUP_LABEL: gang}}


def annotated(gang, role=""):
    return {"annotations": {GROUP_ANNOTATION: gang} | ({ROLE: role} if role else {})}


def _decode(item):
    if item["kind"] == "PodGroup":
        return decode_group(_DIALECTS[item["apiVersion"]], raw(item))
    return {"Pod": decode_pod, "Node": decode_node}[item["kind"]](raw(item))


class Cluster:
    """Plays the API server, kube-scheduler and the kubelets around the real engine."""

    def __init__(self, *items, scheduler=SCHEDULER, **settings):
        self.core = given(scheduler_names=(scheduler,), **settings)
        self.running = {}
        """The node of each pod that has been bound and has not gone."""
        self._pending = {}
        self.apply(*items)

    def apply(self, *items):
        """Create or update each in turn, so that the scheduler sees every step between."""
        for item in flat(items):
            record = _decode(item)
            if item["kind"] == "Pod" and not record.gated:
                self._pending[record.name] = record
            self.core.put(record)
            self._schedule()

    def delete(self, *names):
        self.core.delete(*names)
        for name in names:
            del self.running[name]
        self._schedule()

    def refusal(self, name):
        return self.core.filter(name).refusal

    def phases(self):
        return [write.status.phase for write in self.core.take(effects.WriteStatus)]

    def _schedule(self):
        for name in self._pending:
            is_parked = name in self.core.calls and self.core.answer(name) is None
            if not is_parked:
                self.core.schedule(name)
        bound = self.core.bound()
        for name, place in bound.items():
            del self._pending[name]
            self.running[name] = place
            self.core.change(name, node=place, phase=Phase.RUNNING)
        if bound:
            self._schedule()
