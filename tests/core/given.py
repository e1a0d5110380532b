"""Builders for records, and a cluster that drives the real engine by a clock of its own."""

import itertools

from msgspec.structs import replace

from extender.core.api import effects, events
from extender.core.api.naming import NAMING_LABELS
from extender.core.api.records import (
    Budget,
    Constraints,
    Dialect,
    Group,
    Membership,
    Node,
    Owner,
    Pod,
    Requirement,
    Shape,
)
from extender.core.api.settings import Settings
from extender.core.engine import Engine

GPU = "nvidia.com/gpu"
RACK = "example.com/rack"
START = 1_000_000


def amounts(**wanted):
    named = {GPU if name == "gpus" else name: amount for name, amount in wanted.items()}
    if "cpu" in named:
        named["cpu"] = int(named["cpu"] * 1000)
    return tuple(sorted((name, amount) for name, amount in named.items() if amount))


def node(name, gpus=8, cpu=64, pods=110, rack=None, labels=None, **fields):
    labels = {"kubernetes.io/hostname": name, **({RACK: rack} if rack else {}), **(labels or {})}
    return Node(name, labels, amounts(gpus=gpus, cpu=cpu, pods=pods), **fields)


def nodes(count, prefix="node", **details):
    return [node(f"{prefix}-{index}", **details) for index in range(count)]


def shape(gpus=0, cpu=1, ports=(), unjudged=(), selector=None, **constraints):
    where = Constraints(tuple(sorted((selector or {}).items())), **constraints)
    return Shape(amounts(gpus=gpus, cpu=cpu), ports, where, unjudged)


def pod(name, gang="", namespace="default", run=None, **details):
    asks = ("gpus", "cpu", "ports", "unjudged", "selector", "affinity", "tolerations")
    fields = {
        "uid": f"uid-{name}" if namespace == "default" else f"uid-{namespace}-{name}",
        "created": START,
        "shape": shape(**{key: details.pop(key) for key in asks if key in details}),
        "labels": {NAMING_LABELS[Dialect.PLUGINS]: gang} if gang else {},
        "memberships": (Membership(Dialect.PLUGINS, gang),) if gang else (),
        "owner": Owner("Job", "job", run) if run else None,
    }
    return Pod(namespace, name, **{**fields, **details})


def members(gang, count, on=(), **details):
    """`on` names the nodes of the first members, which are then bound."""
    places = itertools.chain(on, itertools.repeat(""))
    return [pod(f"{gang}-{index}", gang, node=next(places), **details) for index in range(count)]


def group(name, minimum, namespace="default", **fields):
    fields = {"uid": f"group-{name}", "created": START, "dialect": Dialect.PLUGINS, **fields}
    return Group(namespace=namespace, name=name, minimum=minimum, **fields)


def gang(name, size, minimum=None, timeout=0, resources=(), created=START, **details):
    terms = group(name, minimum or size, timeout=timeout, resources=resources, created=created)
    return [terms, *members(name, size, created=created, **details)]


def urgent(size, **details):
    return gang("urgent", size, **{"gpus": 8, "priority": 10, **details})


def on(*indexes):
    return [f"node-{index}" for index in indexes]


def occupants(count, per_node=1, gpus=8, **details):
    return [
        pod(f"occupant-{index}", gpus=gpus, node=f"node-{index // per_node}", **details)
        for index in range(count)
    ]


def budget(allowed, **labels):
    selector = tuple(Requirement(key, "In", (value,)) for key, value in labels.items())
    return Budget("default", "budget", selector, allowed)


def given(*records, **settings):
    cluster = Cluster(Settings(**settings))
    cluster.put(*records)
    cluster.send(events.ModeChanged(events.Mode.ACTIVE))
    return cluster


def flat(records):
    return [each for item in records for each in (item if isinstance(item, list) else [item])]


class Cluster:
    """Plays the server: it verifies at once, and bindings succeed unless `holds_bindings`."""

    def __init__(self, settings):
        self.engine = Engine(settings, on_error=self.on_error)
        self.now = float(START)
        self.effects = []
        self.holds_bindings = False
        self.answers = {}
        self.calls = {}
        self._tick_at = None
        self._call_numbers = itertools.count()

    def on_error(self, error):
        """The engine would contain it, and so hide a fault from the test."""
        raise error

    @property
    def state(self):
        return self.engine._state

    @property
    def next_tick(self):
        return float("inf") if self._tick_at is None else self._tick_at

    def send(self, event):
        reply, caused = self.engine.handle(event, self.now)
        self.effects += caused
        for effect in caused:
            if isinstance(effect, effects.SetTimer):
                self._tick_at = effect.at
            elif isinstance(effect, effects.Answer):
                assert effect.call not in self.answers
                self.answers[effect.call] = effect.error
        for effect in caused:
            if isinstance(effect, effects.Verify):
                self.send(events.Verified(effect.gang))
            elif isinstance(effect, effects.Bind) and not self.holds_bindings:
                self.send(events.BindEnded(effect.pod.uid))
        return reply

    def wait(self, seconds=0.05):
        return self.wait_until(self.now + seconds)

    def wait_until(self, until):
        while self._tick_at is not None and self._tick_at <= until:
            self.now, self._tick_at = max(self.now, self._tick_at), None
            self.send(events.Tick())
        self.now = max(self.now, until)
        return self

    def put(self, *records):
        self.send(events.Observed(put=flat(records)))
        return self.wait()

    def delete(self, *records):
        found = [self.pod(each) if isinstance(each, str) else each for each in flat(records)]
        self.send(events.Observed(gone=found))
        return self.wait()

    def change(self, name, **fields):
        return self.put(replace(self.pod(name), **fields))

    def pod(self, name):
        return name if isinstance(name, Pod) else self.state.cluster.pods.get("default", name)

    def offer(self, name):
        """The nodes that kube-scheduler's own filters would leave, were nothing parked."""
        room = self.state.room
        return room.nodes.names_at(room.free().capacity(self.pod(name).shape).nonzero()[0])

    def filter(self, name, offered=None):
        offered = list(self.state.nodes.names) if offered is None else offered
        return self.send(events.FilterCall(self.pod(name), offered))

    def scores(self, name):
        names = list(self.state.nodes.names)
        scored = self.send(events.PrioritizeCall(self.pod(name), names)).scores
        return {each: scored.get(each, 0) for each in names}

    def preempt(self, name, **victims):
        """Victims by node, with `_` for `-` in the node's name; so is the result."""
        candidates = {
            key.replace("_", "-"): events.Candidate(tuple(f"uid-{each}" for each in names))
            for key, names in victims.items()
        }
        steered = self.send(events.PreemptCall(self.pod(name), candidates)).candidates
        return {
            key.replace("-", "_"): [uid.removeprefix("uid-") for uid in each.victims]
            for key, each in steered.items()
        }

    def bind(self, name, node):
        """The answer so far: "" for success, an error, or None while the call waits."""
        item, call = self.pod(name), next(self._call_numbers)
        self.calls[item.name] = call
        self.send(events.BindCall(call, item.namespace, item.name, item.uid, node))
        return self.answers.get(call)

    def answer(self, name):
        return self.answers.get(self.calls[name])

    def schedule(self, *names):
        """Filter each pod, and bind it to the first node that passes."""
        for name in names:
            if passed := self.filter(name, self.offer(name)).nodes:
                self.bind(name, passed[0])
        return self

    def take(self, kind):
        """The effects of this kind since they were last taken."""
        taken = [each for each in self.effects if isinstance(each, kind)]
        self.effects = [each for each in self.effects if not isinstance(each, kind)]
        return taken

    def woken(self):
        return sorted(wake.pod.name for wake in self.take(effects.Wake))

    def bound(self):
        return {bind.pod.name: bind.node for bind in self.take(effects.Bind)}

    def evicted(self):
        return sorted(each.name for evict in self.take(effects.Evict) for each in evict.victims)

    def steps(self):
        return [report.step for report in self.take(effects.Report)]

    def explain(self, name):
        return self.engine.view.explain(f"default/{name}", self.now)

    def plan(self, name):
        """The planned nodes of the gang's members, sorted."""
        return sorted(each.planned for each in self.explain(name).members if each.planned)

    def restarted(self):
        return given(self.engine.snapshot().records, **_fields(self.engine.settings))


def _fields(struct):
    return {name: getattr(struct, name) for name in struct.__struct_fields__}
