"""Draws of a pod and a node, one function for each rule of fit.

No draw says whether the pod fits: kube-scheduler does. Where amounts decide, the node has just
enough or one unit less, so that any other sum changes a verdict.
"""

from dataclasses import dataclass, field
from functools import partial

from testbed.objects import GPU

RULES = {}
HUGE = "hugepages-2Mi"
SIDECAR = {"restartPolicy": "Always"}


@dataclass
class Pair:
    pod: dict = field(default_factory=dict)
    """Fields of the pod's spec."""
    room: dict = field(default_factory=dict)
    """Allocatable, over ample cpu, memory and slots; None takes a resource away."""
    labels: dict = field(default_factory=dict)
    node: dict = field(default_factory=dict)
    """Fields of the node's spec."""
    occupants: list = field(default_factory=list)


@dataclass
class Occupant:
    spec: dict
    status: dict | None = None
    terminating: bool = False


def rule(draw):
    RULES[draw.__name__] = draw
    return draw


def variants(*values):
    def register(draw):
        RULES.update({f"{draw.__name__} {value}": partial(draw, value) for value in values})

    return register


def container(name="main", cpu=0, requests=None, **fields):
    requests = requests or ({"cpu": f"{cpu}m"} if cpu else {})
    return {"name": name, "image": "pause", "resources": {"requests": requests}, **fields}


def limited(limits):
    return container(resources={"limits": limits})


def asking(cpu):
    return {"containers": [container(cpu=cpu)]}


def amounts(rng, count):
    return rng.sample(range(100, 2000), count)


def barely(rng, amount):
    return amount - rng.randrange(2)


def barely_cpu(rng, millicores):
    return {"cpu": f"{barely(rng, millicores)}m"}


@rule
def containers_add_up(rng, _name):
    a, b, taken = amounts(rng, 3)
    spec = {"containers": [container("a", a), container("b", b)]}
    return Pair(spec, barely_cpu(rng, a + b + taken), occupants=[Occupant(asking(taken))])


@rule
def init_containers_run_one_at_a_time(rng, _name):
    main, a, b = amounts(rng, 3)
    spec = {**asking(main), "initContainers": [container("a", a), container("b", b)]}
    return Pair(spec, barely_cpu(rng, max(main, a, b)))


@rule
def sidecars_run_beside_all_that_follows(rng, _name):
    main, early, late = amounts(rng, 3)
    setup = rng.randrange(100, 5000)
    first, last = container("early", early, **SIDECAR), container("late", late, **SIDECAR)
    spec = {**asking(main), "initContainers": [first, container("setup", setup), last]}
    return Pair(spec, barely_cpu(rng, early + max(setup, late + main)))


@rule
def pod_level_requests_replace_the_containers(rng, _name):
    main, more = amounts(rng, 2)
    level = {rng.choice(["requests", "limits"]): {"cpu": f"{main + more}m"}}
    spec = {**asking(main if "requests" in level else 0), "resources": level}
    return Pair(spec, barely_cpu(rng, main + more))


@rule
def pod_level_requests_leave_other_resources_alone(rng, _name):
    gpus = rng.randint(1, 8)
    spec = {"containers": [limited({GPU: gpus})], "resources": {"requests": {"memory": "1Gi"}}}
    return Pair(spec, {GPU: barely(rng, gpus)})


@rule
def pod_level_hugepages(rng, _name):
    pages = rng.randint(2, 9)
    spec = {"resources": {"limits": {"memory": "1Gi", HUGE: f"{2 * pages}Mi"}}}
    return Pair(spec, {HUGE: f"{2 * barely(rng, pages)}Mi"})


@rule
def overhead_is_added(rng, _name):
    [main] = amounts(rng, 1)
    whole = {"resources": {"requests": {"cpu": f"{main}m"}}}
    spec = {**rng.choice([asking(main), whole]), "runtimeClassName": "with-250m-overhead"}
    return Pair(spec, barely_cpu(rng, main + 250))


@variants("container", "sidecar")
def resize_takes_the_larger_of_spec_and_status(kind, rng, _name):
    asked, wanted, had = amounts(rng, 3)
    held = {"cpu": f"{had}m"}
    state = {"name": "resized", "resources": {"requests": held}, "allocatedResources": held}
    if kind == "sidecar":
        spec = {"initContainers": [container("resized", wanted, **SIDECAR)]}
        occupant = Occupant(spec, {"initContainerStatuses": [state]})
    else:
        spec = {"containers": [container("resized", wanted)]}
        occupant = Occupant(spec, {"containerStatuses": [state]})
    return Pair(asking(asked), barely_cpu(rng, asked + max(wanted, had)), occupants=[occupant])


@rule
def infeasible_resize_takes_only_what_it_has(rng, _name):
    asked, had = amounts(rng, 2)
    status = {
        "containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": f"{had}m"}}}],
        "conditions": [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}],
    }
    occupant = Occupant(asking(had + 5000), status)
    return Pair(asking(asked), barely_cpu(rng, asked + had), occupants=[occupant])


@rule
def missing_request_defaults_to_its_limit(rng, _name):
    name, amount = rng.choice(["memory", "ephemeral-storage", GPU]), rng.randint(2, 64)
    return Pair({"containers": [limited({name: amount})]}, {name: barely(rng, amount)})


@variants("binary", "decimal", "exponent")
def quantity(form, rng, _name):
    units = {
        "binary": {f"{prefix}i": 1024**power for power, prefix in enumerate("KMGT", 1)},
        "decimal": {prefix: 1000**power for power, prefix in enumerate("kMGT", 1)},
        "exponent": {"e3": 10**3, "E6": 10**6, "e+9": 10**9},
    }[form]
    unit, halves = rng.choice(list(units)), rng.randint(1, 999)
    spec = {"containers": [container(requests={"memory": f"{halves / 2}{unit}"})]}
    return Pair(spec, {"memory": barely(rng, halves * units[unit] // 2)})


@rule
def cpu_is_rounded_up_to_millicores(rng, _name):
    whole = rng.randint(1, 999)
    cpu = rng.choice([f"{whole}001u", f"{whole}000001n", f"{whole}.2m", f"0.{whole:03}5"])
    return Pair({"containers": [container(requests={"cpu": cpu})]}, barely_cpu(rng, whole + 1))


@rule
def fractions_are_summed_before_rounding(rng, _name):
    parts = amounts(rng, 3)
    containers = [container(f"c{part}", requests={"memory": f"{part}m"}) for part in parts]
    return Pair({"containers": containers}, {"memory": barely(rng, -(-sum(parts) // 1000))})


@rule
def every_pod_takes_a_slot(rng, _name):
    occupants = [Occupant({}) for _ in range(rng.randrange(3))]
    return Pair(room={"pods": barely(rng, len(occupants) + 1)}, occupants=occupants)


@rule
def absent_resource_is_zero(rng, _name):
    name = rng.choice(["cpu", "ephemeral-storage", "example.com/fpga"])
    return Pair({"containers": [limited({name: rng.randrange(2)})]}, {name: None})


@rule
def overdrawn_resource_stops_only_pods_that_ask_for_it(rng, _name):
    return Pair(asking(rng.randrange(2)), {"cpu": "1"}, occupants=[Occupant(asking(1500))])


@variants("Pending", "Running", "terminating", "Succeeded", "Failed")
def occupant(state, rng, _name):
    asked, taken = amounts(rng, 2)
    leaving = state == "terminating"
    other = Occupant(asking(taken), {"phase": "Running" if leaving else state}, leaving)
    counted = 0 if state in ("Succeeded", "Failed") else taken
    return Pair(asking(asked), barely_cpu(rng, asked + counted), occupants=[other])


def toleration(rng, key):
    effect = rng.choice(["", "", "NoSchedule", "NoExecute"])
    exists = {"key": rng.choice([key, "", "other"]), "operator": "Exists"}
    equal = {"key": key, "operator": rng.choice(["Equal", ""]), "value": rng.choice(["a", "b"])}
    return {**rng.choice([exists, equal]), "effect": effect}


@variants("NoSchedule", "NoExecute")
def taint(effect, rng, _name):
    harmless = {"key": "soft", "effect": "PreferNoSchedule"}
    taints = [{"key": "pool", "value": "a", "effect": effect}, harmless]
    return Pair({"tolerations": [toleration(rng, "pool")]}, node={"taints": taints})


@rule
def cordon_blocks_unless_tolerated(rng, _name):
    tolerations = [toleration(rng, "node.kubernetes.io/unschedulable") for _ in range(2)]
    return Pair({"tolerations": tolerations}, node={"unschedulable": True})


@rule
def node_selector(rng, _name):
    labels = {"zone": "a", "spot": ""}
    wanted = dict(rng.sample([*labels.items(), ("zone", "b"), ("absent", "")], rng.randint(1, 2)))
    return Pair({"nodeSelector": wanted}, labels=labels)


def requiring(*terms):
    required = {"nodeSelectorTerms": list(terms)}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
    return {"affinity": affinity}


@variants("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt")
def affinity(operator, rng, _name):
    count = {"In": 2, "NotIn": 2, "Gt": 1, "Lt": 1}.get(operator, 0)
    numbers = ["2", "9", "10"]  # as text, 10 would come first
    expression = {"key": "size", "operator": operator, "values": rng.sample(numbers, count)}
    others = [{"size": size} for size in (*numbers, "1", "11", "big")]
    labels = rng.choice([{}, *others] if count else [{}, {"size": ""}])
    return Pair(requiring({"matchExpressions": [expression]}), labels=labels)


@rule
def terms_are_ored_and_their_expressions_anded(rng, _name):
    def term():  # an empty one matches no node
        keys = rng.sample("abcd", rng.randrange(3))
        return {"matchExpressions": [{"key": key, "operator": "Exists"} for key in keys]}

    return Pair(requiring(term(), term()), labels=dict.fromkeys("abc", "yes"))


@variants("In", "NotIn")
def match_fields(operator, rng, name):
    by_name = {"key": "metadata.name", "operator": operator, "values": [rng.choice([name, "x"])]}
    return Pair(requiring({"matchFields": [by_name]}))


def listening(name="main", **port):
    return container(name, ports=[{"containerPort": 80, "hostPort": 80, **port}])


@variants("hostPort", "protocol", "hostIP")
def host_ports_differ_in(part, rng, _name):
    values = {
        "hostPort": [80, 81],
        "protocol": ["TCP", "UDP"],
        "hostIP": ["", "0.0.0.0", "127.0.0.1", "127.0.0.2", "127.0.0.3", "127.0.0.4"],
    }[part]
    ours, theirs = ({"containers": [listening(**{part: rng.choice(values)})]} for _ in range(2))
    return Pair(ours, occupants=[Occupant(theirs)])


@rule
def host_ports_are_held_by_sidecars_and_on_the_host_network(rng, _name):
    unpublished = {"containers": [listening(hostPort=0)]}
    theirs = [
        unpublished,
        {**unpublished, "hostNetwork": True},
        {"initContainers": [listening("setup")]},
        {"initContainers": [{**listening("proxy"), **SIDECAR}]},
    ]
    return Pair({"containers": [listening()]}, occupants=[Occupant(rng.choice(theirs))])
