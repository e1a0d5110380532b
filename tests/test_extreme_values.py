"""Whatever numbers, times and names a user writes, nothing breaks and other gangs are bound.

Objects go the whole way: decoders, engine, views, recording, and the bodies of the API writes.
"""

import json
import tracemalloc
from collections import Counter
from functools import partial
from itertools import count
from math import inf

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from extender.core.api import effects, events, records
from extender.core.api.records import Dialect, Phase, Pod, QueueSource
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.core.forecast import forecast
from extender.kube.writes import Writes
from extender.objects import devices, storage
from extender.objects.budgets import decode_budget
from extender.objects.decoding import timestamp
from extender.objects.dialects import koordinator
from extender.objects.dialects.kueue import TOTAL_COUNT
from extender.objects.dialects.labels_alone import MIN_AVAILABLE
from extender.objects.dialects.min_members import MIN_MEMBERS
from extender.objects.groups import GROUP_APIS, decode_group
from extender.objects.jobs import decode_job
from extender.objects.namespaces import decode_namespace
from extender.objects.nodes import decode_node
from extender.objects.pods import decode_pod
from extender.objects.priority_classes import decode_priority_class
from extender.objects.queues import QUEUE_APIS
from extender.objects.quotas import decode_quota
from extender.objects.run_times import BACKFILL, FOR_KUEUE, MAX_RUNTIME
from extender.objects.scale_up import DELAY, OUR_DELAY
from extender.recording.encoder import EntryEncoder, encode_state
from testbed import objects
from tests.objects.written import REQUIRED, container, raw

MAX_STATE_BYTES = 320_000
"""The selectors of the largest device claims alone take 200,000."""
NOW = 1_800_000_000.0
LONG_NODE = "n" * 253
STORAGE, DEVICES = "storage.k8s.io/v1", "resource.k8s.io/v1"
DECODERS = {
    ("v1", "Pod"): decode_pod,
    ("v1", "Node"): decode_node,
    ("policy/v1", "PodDisruptionBudget"): decode_budget,
    ("batch/v1", "Job"): decode_job,
    ("scheduling.k8s.io/v1", "PriorityClass"): decode_priority_class,
    ("v1", "ResourceQuota"): decode_quota,
    ("v1", "Namespace"): decode_namespace,
    ("v1", "PersistentVolumeClaim"): storage.decode_volume_claim,
    ("v1", "PersistentVolume"): storage.decode_volume,
    (STORAGE, "StorageClass"): storage.decode_storage_class,
    (STORAGE, "CSINode"): storage.decode_csi_node,
    (STORAGE, "CSIDriver"): storage.decode_csi_driver,
    (DEVICES, "ResourceClaim"): devices.decode_device_claim,
    (DEVICES, "ResourceSlice"): devices.decode_device_slice,
    (DEVICES, "DeviceClass"): devices.decode_device_class,
} | {
    (api.api_version, "PodGroup"): partial(decode_group, dialect)
    for dialect, api in GROUP_APIS.items()
}
DECODERS |= {(api.api_version, api.kind): api.decode for api in QUEUE_APIS.values()}


READABLE = [
    records.Readable(kind.__name__)
    for kind in (
        *(records.VolumeClaim, records.Volume, records.StorageClass),
        *(records.CsiNode, records.CsiDriver, records.Namespace),
        *(records.DeviceClaim, records.DeviceSlice, records.DeviceClass),
        *(records.Job, records.PriorityClass, records.ResourceQuota),
    )
]
# Three of each kind of claim, so that pods often share one.
CLAIMS = [letter * 253 for letter in "xyz"]
CLASS = "c" * 63
QUEUES = [letter * 63 for letter in "qrs"]
LWS = "leaderworkerset.sigs.k8s.io"


def mostly(usual, extreme):
    """A gang that is extreme in everything is refused at once, and reaches little of the engine."""
    return st.sampled_from([*usual] * (2 * len(extreme) // len(usual)) + extreme)


def some_of(**fields):
    return st.fixed_dictionaries({}, optional=fields)


INT32 = [-(2**31), -1, 0, 2_000_000_000, 2**31 - 1]
INT64 = [*INT32, -(2**63), 2**31, 2**63 - 1]
counts = st.sampled_from([1, 2, *INT32])
minimums = mostly([1, 2], INT32)
stated_minimums = mostly([1, 2], [*INT64, 10**9 - 1, 10**62]).map(str)
QUANTITIES = ["0", "1n", "8Ei", "1e30", "1e-30", str(2**63 - 1)]
requests = some_of(**dict.fromkeys(["cpu", "memory", objects.GPU], mostly(["1"], QUANTITIES)))
times = st.sampled_from(
    [
        "2027-01-15T08:00:00Z",
        "9999-12-31T23:59:59-01:00",
        "0001-01-01T00:00:00+14:00",
        "1969-12-31T23:59:59Z",
        "1970-01-01T00:00:00Z",
    ]
)
metadata = some_of(
    creationTimestamp=times,
    resourceVersion=st.sampled_from([1, 10**18 - 1, 2**63 - 1, 2**64, 10**100]).map(str),
    generation=st.sampled_from([1, 2**63 - 1]),
)
group_statuses = some_of(
    phase=st.sampled_from(["Pending", "Scheduling", "Running", "Finished", "Completed", "Failed"]),
    running=counts,
    succeeded=counts,
    failed=counts,
    scheduleStartTime=times,
)


queue_labels = mostly([{}], [{objects.QUEUE_LABEL: each} for each in QUEUES])
claim_names = st.sampled_from(CLAIMS)
homes = st.sampled_from(["node-0", LONG_NODE])
sizes = st.fixed_dictionaries({"storage": mostly(["1Gi"], QUANTITIES)})
large_counts = mostly([1, 2], INT64)
label_selectors = st.sampled_from(
    [
        None,
        {},
        {"matchExpressions": [{"key": "k" * 63, "operator": "NotIn", "values": ["v" * 63]}]},
        {"matchExpressions": [{"key": objects.GROUP_LABEL, "operator": "Exists"}]},
    ]
)


durations = mostly(["10m", "2h"], ["0", "-1s", "1ns", "87600h", "2562047h", "9" * 200 + "h"])
run_times = some_of(**{MAX_RUNTIME: durations})
kueue_times = some_of(**{FOR_KUEUE: stated_minimums})
levels = mostly([objects.HOSTNAME], ["host", "k" * 63, "k " * 150, "k " * 100_000])
slice_sizes = mostly([1, 2], [*INT64, 2**31 - 1, 2**31 - 1, 2**30, 10**62])
layers = st.lists(st.fixed_dictionaries({"topology": levels, "size": slice_sizes}), max_size=3)
KUEUE, KAI = "kueue.x-k8s.io/", "kai.scheduler/segment-"
topologies = st.one_of(
    st.just({}),
    st.fixed_dictionaries(
        {
            f"{KUEUE}podset-slice-required-topology": levels,
            f"{KUEUE}podset-slice-size": slice_sizes.map(str),
        },
        optional={
            f"{KUEUE}pod-index-offset": slice_sizes.map(str),
            f"{KUEUE}pod-group-pod-index-label": st.just(objects.RANK),
            f"{KUEUE}podset-preferred-topology": levels,
        },
    ),
    some_of(
        **{
            f"{KUEUE}podset-slice-required-topology-constraints": layers.map(json.dumps),
            f"{KUEUE}podset-unconstrained-topology": st.just("true"),
        }
    ),
    st.fixed_dictionaries(
        {f"{KAI}size": slice_sizes.map(str)},
        optional={f"{KAI}topology-{each}-placement": levels for each in ("required", "preferred")},
    ),
    some_of(
        **{
            "volcano.sh/network-topology-mode": st.sampled_from(["hard", "soft"]),
            "volcano.sh/network-topology-highest-tier": slice_sizes.map(str),
        }
    ),
)
ranks = some_of(
    **dict.fromkeys(
        [objects.RANK, "jobset.sigs.k8s.io/job-index"],
        st.sampled_from(["0", "1", "2", "999999999", "9" * 63]),
    )
)
networks = some_of(mode=st.sampled_from(["hard", "soft"]), highestTierAllowed=large_counts)
sub_group_policies = st.lists(
    st.fixed_dictionaries(
        {"name": st.sampled_from(["p" * 63, "d"])},
        optional={
            "subGroupSize": mostly([1, 2], [*INT32, 2**31 - 1]),
            "minSubGroups": counts,
            "labelSelector": label_selectors,
            "matchLabelKeys": st.just([objects.RANK]),
            "networkTopology": networks,
        },
    ),
    max_size=2,
    unique_by=lambda policy: policy["name"],
)


def pod_terms(**optional):
    # No ordinary node has the second key, and each is a domain of its own by the first.
    keys = st.sampled_from([objects.HOSTNAME, "k" * 63])
    optional["matchLabelKeys"] = st.just([objects.GROUP_LABEL, "absent"])
    required = {"topologyKey": keys, "labelSelector": label_selectors}
    return st.fixed_dictionaries(required, optional=optional)


affinities = st.fixed_dictionaries(
    {REQUIRED: st.lists(pod_terms(namespaceSelector=label_selectors), max_size=2)}
)
spreads = pod_terms(maxSkew=minimums, minDomains=minimums, nodeTaintsPolicy=st.just("Honor")).map(
    lambda term: [term | {"whenUnsatisfiable": "DoNotSchedule"}]
)
volumes = claim_names.map(lambda name: {"persistentVolumeClaim": {"claimName": name}})
odd_volumes = st.sampled_from([{"name": "v" * 63, "ephemeral": {}}, {"iscsi": {}}])
pod_constraints = st.one_of(
    st.just({}),
    some_of(
        affinity=some_of(podAffinity=affinities, podAntiAffinity=affinities),
        topologySpreadConstraints=spreads,
    ),
    some_of(
        volumes=st.lists(volumes | volumes | odd_volumes, max_size=2),
        resourceClaims=claim_names.map(lambda name: [{"name": "d", "resourceClaimName": name}]),
        overhead=some_of(
            **{f"deviceclass.resource.kubernetes.io/{CLASS}": mostly(["1"], QUANTITIES)}
        ),
    ),
)


def on_node(home):
    pin = {"key": "metadata.name", "operator": "In", "values": [home]}
    return {"nodeSelectorTerms": [{"matchFields": [pin]}]}


def thing(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


@st.composite
def extreme_storage(draw):
    provisioner = draw(st.sampled_from([CLASS, "kubernetes.io/no-provisioner"]))
    late = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}
    limit = {"name": CLASS, "allocatable": {"count": draw(counts)}}
    items = [
        thing(STORAGE, "StorageClass", CLASS, **late),
        thing(STORAGE, "CSINode", draw(homes), spec={"drivers": [limit]}),
        thing(STORAGE, "CSIDriver", CLASS, spec={"storageCapacity": draw(st.booleans())}),
    ]
    for name in CLAIMS:
        mode = draw(st.sampled_from(["ReadWriteOnce", "ReadWriteOncePod"]))
        like = {"storageClassName": CLASS, "accessModes": [mode]}
        wish = like | {"resources": {"requests": draw(sizes)}, "selector": draw(label_selectors)}
        claim = thing("v1", "PersistentVolumeClaim", name, spec=wish)
        offer = like | {"capacity": draw(sizes), "csi": {"driver": CLASS}}
        volume = thing("v1", "PersistentVolume", name, spec=offer, status={"phase": "Available"})
        zones = draw(st.sampled_from(["", "__", "a__b", "z" * 63]))
        volume["metadata"]["labels"] = {"topology.kubernetes.io/zone": zones}
        if draw(st.booleans()):
            claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
            wish["volumeName"], offer["claimRef"] = name, {"namespace": "default", "name": name}
        items += [claim, volume]
    return items


@st.composite
def extreme_devices(draw):
    expressions = [
        "device.attributes['d'].index >= 0",
        "device.capacity['d'].memory.compareTo(quantity('1e30')) < 0",
        "(" * 2000,
    ]
    selectors = st.lists(
        st.sampled_from([{"cel": {"expression": each}} for each in expressions]), max_size=1
    )
    of_class = thing(DEVICES, "DeviceClass", CLASS, spec={"selectors": draw(selectors)})
    of_class["metadata"] |= draw(metadata)
    home = draw(homes)
    device = {
        "attributes": {"index": {"int": draw(large_counts)}, "v": {"version": "9" * 64}},
        "capacity": {"memory": {"value": draw(st.sampled_from(QUANTITIES))}},
    }
    numbers = {"generation": draw(large_counts), "resourceSliceCount": draw(large_counts)}
    named = [device | {"name": f"d{n}"} for n in range(draw(st.sampled_from([0, 2, 65])))]
    spec = {"driver": "d", "nodeName": home, "pool": {"name": home} | numbers, "devices": named}
    items = [of_class, thing(DEVICES, "ResourceSlice", home, spec=spec)]
    modes = mostly(["ExactCount"], ["All", "Some"])
    for name in CLAIMS:
        wish = draw(some_of(count=large_counts, allocationMode=modes, selectors=selectors))
        request = {"name": "r", "exactly": wish | {"deviceClassName": CLASS}}
        wanted = {"requests": [request] * draw(mostly([1], [32]))}
        claim = thing(DEVICES, "ResourceClaim", name, spec={"devices": wanted})
        claim["metadata"] |= draw(metadata)
        if draw(st.booleans()):
            given = {"results": [{"driver": "d", "pool": home, "device": "d0"}]}
            claim["status"] = {"allocation": {"devices": given, "nodeSelector": on_node(home)}}
        items.append(claim)
    return items


@st.composite
def extreme_nodes(draw):
    nodes = [objects.node("node-0"), objects.node(LONG_NODE, labels={objects.HOSTNAME: "n" * 63})]
    amounts = mostly(["2", "8"], QUANTITIES)
    room = some_of(**dict.fromkeys(["cpu", "memory", "pods", objects.GPU], amounts))
    for node in nodes:
        node["metadata"] |= draw(metadata)
        node["status"]["allocatable"] |= draw(room)
    return nodes


@st.composite
def extreme_pods(draw, name):
    """One to three like pods, of which the first may be on a node already."""
    spec = draw(some_of(priority=counts, activeDeadlineSeconds=st.sampled_from([1, *INT64])))
    spec["containers"] = [container(**draw(requests)), container("second", **draw(requests))]
    spec |= draw(pod_constraints)
    spec |= draw(mostly([{}], [{"schedulingGroup": {"podGroupName": "g" * 253}}]))
    size = draw(st.integers(1, 3))
    pods = [objects.pod(f"{name}-{index}".ljust(253, "p"), **spec) for index in range(size)]
    wishes, for_kueue = draw(topologies) | draw(run_times), draw(kueue_times)
    for pod in pods:
        pod["metadata"] |= draw(metadata)
        objects.annotated(objects.labelled(pod, draw(ranks) | for_kueue), wishes)
        objects.labelled(pod, draw(queue_labels))
        objects.annotated(pod, draw(mostly([{}], [{DELAY: OUR_DELAY}, {DELAY: "9" * 99}])))
    if draw(st.booleans()):
        pods[0]["spec"]["nodeName"] = draw(st.sampled_from(["node-0", LONG_NODE]))
        pods[0]["metadata"] |= draw(
            some_of(deletionTimestamp=times, deletionGracePeriodSeconds=large_counts)
        )
        uid = f"Pod/default/{pods[0]['metadata']['name']}"
        word = json.dumps({"gang": f"default/{'a' * 63}", "until": draw(times), "uid": uid})
        objects.annotated(pods[0], draw(some_of(**{BACKFILL: st.just(word)})))
        phase = draw(mostly(["Running"], ["Succeeded", "Failed"]))
        pods[0]["status"] = {"phase": phase, "startTime": draw(times)}
        pods[0]["status"] |= draw(
            some_of(conditions=st.just([{"type": "Ready", "status": "True"}]))
        )
    if draw(mostly([False], [True])):
        marks = {f"{LWS}/size": draw(stated_minimums)}
        marks |= draw(some_of(**{f"{LWS}/exclusive-topology": st.just(objects.HOSTNAME)}))
        pods[0] = objects.annotated(objects.labelled(pods[0], {f"{LWS}/worker-index": "0"}), marks)
    return pods


@st.composite
def extreme_job(draw, name, pods):
    """The Job, which is made the pods' controller."""
    spec = draw(
        some_of(parallelism=minimums, completions=minimums, suspend=mostly([False], [True]))
    )
    indexes = st.sampled_from(["0", "0-2147483647", "9-1"])
    conditions = mostly([[]], [[{"type": "FailureTarget", "status": "True"}]])
    status = draw(some_of(succeeded=counts, failedIndexes=indexes, conditions=conditions))
    for pod in pods:
        pod["metadata"]["ownerReferences"] = [{"kind": "Job", "name": name, "controller": True}]
    spec |= draw(some_of(activeDeadlineSeconds=large_counts))
    status |= draw(some_of(startTime=times))
    job = thing("batch/v1", "Job", name, spec=spec, status=status)
    return objects.labelled(job, draw(kueue_times))


@st.composite
def extreme_workload(draw, letter):
    """A gang in any dialect, or ordinary pods."""
    name, pods = letter * 63, draw(extreme_pods(letter))
    groups, labels, annotations = [], {}, {}
    has_job = draw(st.booleans())
    match draw(st.sampled_from([Dialect.PLUGINS, Dialect.VOLCANO, *Dialect, None])):
        case Dialect.PLUGINS:
            groups = [objects.pod_group(name, draw(minimums))]
            labels = {objects.GROUP_LABEL: name}
        case Dialect.LEGACY:
            groups = [objects.legacy_group(name, draw(minimums))]
            labels = {"pod-group.scheduling.sigs.k8s.io": name}
        case Dialect.VOLCANO:
            name, roles = letter * 253, draw(some_of(worker=minimums, ps=counts))
            groups = [objects.volcano_group(name, draw(minimums), minTaskMember=roles)]
            groups[0]["spec"] |= draw(some_of(priorityClassName=st.just(CLASS)))
            groups[0]["spec"] |= draw(
                some_of(networkTopology=networks, subGroupPolicy=sub_group_policies)
            )
            annotations = {"scheduling.k8s.io/group-name": name, "volcano.sh/task-spec": "worker"}
        case Dialect.LABELS:
            labels = {"pod-group.scheduling.sigs.k8s.io/name": name}
            labels[MIN_AVAILABLE] = draw(stated_minimums)
        case Dialect.KUEUE:
            labels = {"kueue.x-k8s.io/pod-group-name": name}
            annotations = {TOTAL_COUNT: draw(stated_minimums)}
        case Dialect.KOORDINATOR:
            annotations = {"gang.scheduling.koordinator.sh/name": letter * 1000}
            annotations[koordinator.MIN_AVAILABLE] = draw(stated_minimums)
        case Dialect.MIN_MEMBERS:
            annotations = {MIN_MEMBERS: draw(stated_minimums)}
        case Dialect.JOB:
            has_job = True
        case None:
            annotations = draw(some_of(**{"pod-group-name": st.just(name)}))
    jobs = [draw(extreme_job(letter * 63, pods))] if has_job else []
    for group in groups:
        group["metadata"] |= draw(metadata)
        group["spec"] |= draw(some_of(scheduleTimeoutSeconds=counts, minResources=requests))
        group["spec"] |= draw(some_of(queue=st.sampled_from(QUEUES)))
        objects.labelled(group, draw(queue_labels))
        objects.annotated(group, draw(run_times) | draw(st.just({}) | topologies))
        group["status"] = draw(group_statuses)
    return (
        groups
        + jobs
        + [objects.annotated(objects.labelled(pod, labels), annotations) for pod in pods]
    )


@st.composite
def extreme_budgets(draw):
    status = draw(some_of(disruptionsAllowed=counts, observedGeneration=st.sampled_from(INT64)))
    status |= draw(some_of(currentHealthy=counts, desiredHealthy=counts))
    spec = {"selector": {}, "minAvailable": 2**31 - 1}
    spec |= draw(some_of(unhealthyPodEvictionPolicy=st.just("AlwaysAllow")))
    budget = objects.resource("policy/v1", "PodDisruptionBudget", "b" * 253, spec=spec)
    budget["metadata"] |= draw(metadata)
    return [budget | {"status": status}]


@st.composite
def extreme_policies(draw):
    keys = ["cpu", "requests.memory", f"requests.{objects.GPU}", "pods", "count/pods"]
    amounts = some_of(**dict.fromkeys(keys, mostly(["1"], QUANTITIES)))
    return [
        thing("v1", "ResourceQuota", "q" * 253, status=draw(some_of(hard=amounts, used=amounts))),
        thing("scheduling.k8s.io/v1", "PriorityClass", CLASS, value=draw(counts)),
    ]


@st.composite
def extreme_queues(draw):
    keys = ["cpu", "memory", "pods", objects.GPU, f"deviceclass.resource.kubernetes.io/{CLASS}"]
    amounts = some_of(**dict.fromkeys(keys, mostly(["1", "8"], QUANTITIES)))
    selectors = st.sampled_from([{objects.HOSTNAME: "node-0"}, {"k" * 63: "v" * 63}])
    pool = st.fixed_dictionaries(
        {"name": st.just("p" * 63), "nodeSelector": selectors},
        optional={"guarantee": amounts, "limit": amounts},
    )
    numbers = st.sampled_from([0, 5e-324, NOW, 2.0**63, 1e308, -1])
    past = some_of(average=some_of(**dict.fromkeys(keys, numbers)), at=numbers, since=amounts)
    conditions = [{"type": each, "status": "True"} for each in ("Valid", "Overcommitted")]
    statuses = some_of(used=amounts, waiting=counts, pastUse=past)
    parents = mostly([""], [*QUEUES, "root"])
    ours = some_of(
        parent=parents,
        guarantee=amounts,
        limit=amounts,
        weight=minimums,
        minRuntime=st.sampled_from(["0", "1ns", "2562047h", "9" * 30 + "h"]),
        pools=st.lists(pool, max_size=1),
    )
    volcanos = some_of(parent=parents, deserved=amounts, capability=amounts, weight=minimums)
    items = [
        objects.gang_queue(name, namespaces=draw(mostly([["default"]], [[], ["*"]])), **draw(ours))
        | {"status": draw(statuses) | {"conditions": conditions}}
        for name in QUEUES
    ]
    items.append(objects.elastic_quota(QUEUES[0], **draw(some_of(min=amounts, max=amounts))))
    items.append(objects.volcano_queue(QUEUES[1], **draw(volcanos)))
    for item in items:
        item["metadata"] |= draw(metadata)
    return [item for item in items if draw(st.booleans())]


extreme_clusters = st.tuples(
    extreme_nodes(),
    *map(extreme_workload, "abc"),
    st.just([]) | extreme_budgets(),
    extreme_policies(),
    st.just([]) | extreme_queues(),
    extreme_storage(),
    extreme_devices(),
    st.just([thing("v1", "Namespace", name) for name in ("default", "n" * 63)]),
).map(lambda parts: [item for part in parts for item in part])


def ordinary_gang(gpus, namespace="default"):
    """With nodes that no extreme pod tolerates."""
    taint = {"key": "own", "effect": "NoSchedule"}
    stay = {"nodeSelector": {"pool": "own"}, "tolerations": [taint | {"operator": "Exists"}]}
    return [
        *(objects.node(f"own-{n}", gpus, labels={"pool": "own"}, taints=[taint]) for n in "01"),
        objects.pod_group("ordinary", 2, namespace),
        *objects.members("ordinary", 2, gpus=gpus, cpu="64", namespace=namespace, **stay),
    ]


def decode(items):
    return [DECODERS[item["apiVersion"], item["kind"]](raw(item)) for item in items]


def fail(error):
    raise error


class RecordingClient:
    def __init__(self):
        self.bodies = []

    def call(self, method, path, body, lean=False):
        self.bodies.append(json.loads(json.dumps(body, allow_nan=False)))
        return b"{}"


class Cluster:
    """kube-scheduler and the server, as far as the engine can tell."""

    def __init__(self, settings):
        self.engine = Engine(settings, on_error=fail)
        self.client = RecordingClient()
        self.binds = Counter()
        self._writes, self._encoder = Writes(self.client), EntryEncoder()
        self._now, self._tick_at, self._numbers = NOW, inf, count(1)
        self._evicted = set()

    def send(self, event):
        reply, asked = self.engine.handle(event, self._now)
        self._encoder.encode(next(self._numbers), self._now, event, reply, asked, None)
        for outcome in [self._perform(effect) for effect in asked]:
            if outcome:
                self.send(outcome)
        return reply

    def _perform(self, effect):
        match effect:
            case effects.Bind(pod, node, _, backfill):
                self._writes.bind(pod, node, backfill)
                self.binds[pod.name] += 1
                return events.BindEnded(pod.uid)
            case effects.Verify(gang):
                return events.Verified(gang)
            case effects.Wake(pod, nominate):
                self._writes.wake(pod, nominate)
            case effects.Evict(_, victims, message):
                for victim in victims:
                    self._writes.evict(victim)
                    self._writes.event(victim, "Preempted", message)
                    self._evicted.add(victim.uid)
            case effects.WriteStatus(group, status):
                self._writes.status(group, status)
            case effects.WriteQueueStatus(queue, status):
                self._writes.queue_status(queue, status)
            case effects.DelayScaleUp(pod, is_delayed):
                self._writes.delay_scale_up(pod, is_delayed)
            case effects.Report(_, step, message, about) if about:
                self._writes.event(about, step, message)
            case effects.SetTimer(at):
                self._tick_at = at
        return None

    def pods(self):
        return self.engine.view.records(Pod)

    def schedule(self, nodes):
        """Tries each pending pod once."""
        self.send(events.Observed(gone=[pod for pod in self.pods() if pod.uid in self._evicted]))
        chosen = {}
        for pod in self.pods():
            if pod.pending and (node := self._try(pod, nodes)):
                chosen[pod.name] = replace(pod, node=node, phase=Phase.RUNNING, started=int(NOW))
        self.send(events.Observed(put=[pod for name, pod in chosen.items() if self.binds[name]]))

    def _try(self, pod, nodes):
        selector = pod.shape.constraints.selector
        offered = [node for node in nodes if node.startswith("own-") == bool(selector)]
        passed = self.send(events.FilterCall(pod, offered)).nodes
        if not passed:
            victims = {
                node: events.Candidate(tuple(each.uid for each in self.pods() if each.node == node))
                for node in offered
            }
            self.send(events.PreemptCall(pod, victims))
            return None
        scores = self.send(events.PrioritizeCall(pod, passed)).scores
        node = max(passed, key=lambda name: scores.get(name, 0))
        self.send(events.BindCall(next(self._numbers), pod.namespace, pod.name, pod.uid, node))
        return node

    def wait(self, seconds):
        self._now += seconds
        if self._tick_at <= self._now:
            self._tick_at = inf
            self.send(events.Tick())

    def inspect(self):
        view = self.engine.view
        gangs = view.gangs(self._now)
        msgspec.json.encode([gangs, [view.explain(gang.name, self._now) for gang in gangs]])
        json.dumps(msgspec.to_builtins(view.queues(self._now)), allow_nan=False)
        for start in forecast(self.engine, self._now).starts.values():
            timestamp(round(start))
        view.usage()
        view.nodes()
        assert sum(map(len, encode_state(self.engine.snapshot(), 0))) < MAX_STATE_BYTES


@settings(max_examples=150)
@given(extreme_clusters, st.booleans())
@example(
    [
        objects.node("node-0"),
        objects.volcano_group("odd", 2_000_000_000)
        | {"status": {"phase": "Running", "succeeded": 2_000_000_000}},
        objects.volcano_pod("odd-0", "odd", nodeName="node-0") | {"status": {"phase": "Running"}},
        objects.volcano_pod("odd-1", "odd"),
    ],
    False,
)
@example(
    [
        objects.node("node-0"),
        objects.pod_group("odd", 1)
        | {"status": {"scheduleStartTime": "9999-12-31T23:59:59-01:00"}},
        *objects.members("odd", 1),
    ],
    False,
)
def test_extreme_values_break_nothing_and_stop_no_other_gang(items, evict_broken):
    cluster = Cluster(
        Settings(
            queues_from=(QueueSource.ELASTIC_QUOTA, QueueSource.VOLCANO),
            volcano_status=True,
            gang_jobs=True,
            topology_levels=("k" * 63, f"host={objects.HOSTNAME}"),
            evict_broken_after=60 if evict_broken else None,
        )
    )
    ordinary = ordinary_gang(gpus=8)
    if any(item["kind"].endswith(("Queue", "ElasticQuota")) for item in items):
        # Their limits are meant to stop the gangs that are in them.
        ordinary = [objects.gang_queue("own"), *ordinary_gang(gpus=8, namespace="own")]
    nodes = [item["metadata"]["name"] for item in items + ordinary if item["kind"] == "Node"]

    def run(*pauses):
        for seconds in pauses:
            cluster.schedule(nodes)
            cluster.wait(seconds)
            cluster.inspect()

    cluster.send(events.Observed(put=[*READABLE, *decode(items)]))
    cluster.send(events.ModeChanged(events.Mode.ACTIVE))
    # Long enough for barriers to time out, and for room to be held for a gang that waits.
    run(1, 700)

    cluster.send(events.Observed(put=decode(ordinary)))
    run(1, 1)
    assert (cluster.binds["ordinary-0"], cluster.binds["ordinary-1"]) == (1, 1)

    done = [replace(pod, phase=Phase.SUCCEEDED) for pod in cluster.pods() if pod.placed]
    cluster.send(events.Observed(put=done))
    run(1)
    cluster.send(events.Observed(gone=cluster.pods()))
    run(700)


def test_min_resources_that_no_cluster_has_keeps_no_gang_off_its_own_nodes():
    odd = [
        objects.node("node-0"),
        objects.pod_group("odd", 1, minResources={objects.GPU: "1e30"}),
        objects.pod("odd-0", "odd", nodeName="node-0"),
    ]
    cluster = Cluster(Settings())
    cluster.send(events.Observed(put=decode(odd + ordinary_gang(gpus=8))))
    cluster.send(events.ModeChanged(events.Mode.ACTIVE))
    cluster.schedule(["own-0", "own-1"])
    assert cluster.binds == {"ordinary-0": 1, "ordinary-1": 1}


def test_largest_64_bit_number_is_no_problem():
    [pod] = decode([objects.pod("p", activeDeadlineSeconds=2**63 - 1)])
    assert (pod.lifetime, pod.problem) == (2**63 - 1, "")


def test_min_resources_of_a_resumed_gang_keeps_no_gang_off_its_own_nodes():
    group = objects.pod_group("odd", 2, minResources={objects.GPU: "1e30"})
    job = thing("batch/v1", "Job", "odd", spec={"completions": 9}, status={"succeeded": 1})
    pod = objects.pod("odd-0", "odd")
    pod["metadata"]["ownerReferences"] = [{"kind": "Job", "name": "odd", "controller": True}]
    odd = [objects.node("node-0"), group | {"status": {"phase": "Scheduling"}}, job, pod]
    cluster = Cluster(Settings())
    cluster.send(events.Observed(put=[*READABLE, *decode(odd)]))
    cluster.send(events.ModeChanged(events.Mode.ACTIVE))
    cluster.schedule(["node-0"])
    cluster.send(events.Observed(put=decode(ordinary_gang(gpus=8))))
    cluster.schedule(["own-0", "own-1"])
    assert cluster.binds["ordinary-0"] == 1


LARGEST = 2**31 - 1
SLICED = {f"{KUEUE}podset-slice-required-topology": objects.RACK}


@pytest.mark.parametrize("rank", ["", "999999999"])
@pytest.mark.parametrize(
    ("annotations", "policy", "bound"),
    [
        (SLICED | {f"{KUEUE}podset-slice-size": str(LARGEST)}, {}, 2),
        (
            SLICED | {f"{KUEUE}podset-slice-size": "1", f"{KUEUE}pod-index-offset": str(LARGEST)},
            {},
            2,
        ),
        ({f"{KAI}size": str(LARGEST), f"{KAI}topology-preferred-placement": objects.RACK}, {}, 2),
        ({"volcano.sh/network-topology-highest-tier": "9" * 64}, {}, 0),
        ({}, {"subGroupSize": LARGEST, "minSubGroups": LARGEST}, 0),
        ({}, {"minSubGroups": LARGEST, "matchLabelKeys": [objects.RANK]}, 0),
    ],
)
def test_largest_numbers_of_a_topology_take_no_memory(annotations, policy, bound, rank):
    pods = [objects.volcano_pod(f"odd-{n}", "odd", gpus=8) for n in range(3)]
    if annotations:  # Slices are also worked out from where members are.
        pods[0]["spec"]["nodeName"] = "a-0"
    for pod, index in zip(pods, ("0", "1", rank), strict=True):
        labels = {objects.RANK: index, "jobset.sigs.k8s.io/job-index": index} if rank else {}
        objects.annotated(objects.labelled(pod, labels), annotations)
    group = objects.volcano_group("odd", 3, subGroupPolicy=[policy] if policy else [])
    cluster = Cluster(Settings(direct_bind=True))
    tracemalloc.start()
    try:
        cluster.send(events.Observed(put=decode([*objects.racks(a=3), group, *pods])))
        cluster.send(events.ModeChanged(events.Mode.ACTIVE))
        cluster.wait(1)
        cluster.inspect()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (cluster.binds.total(), peak < 20 * 2**20) == (bound, True)
