"""Legitimate clusters that are hard on the engine. Each has a size, and checks its outcome."""

import gc
import random
import time

from msgspec.structs import replace

from extender.core.api import events
from extender.core.api.records import Budget, HostPort, Pod, Requirement, Topology
from extender.core.api.settings import Settings
from tests.core.constrained import exclusive_jobs
from tests.core.given import (
    RACK,
    START,
    Cluster,
    flat,
    gang,
    group,
    members,
    node,
    pod,
    shape,
    urgent,
)
from tests.core.networks import ranked, sliced

NODES = 5000


class Timed(Cluster):
    """From the moment that it is active and at rest, it notes the CPU time of each step."""

    def __init__(self, *records, **settings):
        super().__init__(Settings(**settings))
        self.times = []
        self.send(events.Observed(put=flat(records)))
        self.send(events.ModeChanged(events.Mode.ACTIVE))
        self.rest()
        gc.collect()
        gc.freeze()  # As the server does.
        handle = self.engine.handle
        self.engine.handle = lambda *arguments: self.timed(handle, *arguments)

    def timed(self, work, *arguments):
        began = time.process_time()
        result = work(*arguments)
        self.times.append(time.process_time() - began)
        return result

    def rest(self):
        self.wait()
        while self.engine.is_busy:
            self.wait()
        return self

    def watch(self, put=(), gone=()):
        """An event each, as from a watch."""
        for record in flat(gone):
            self.send(events.Observed(gone=[record]))
        for record in flat(put):
            self.send(events.Observed(put=[record]))
        return self.rest()

    def churn(self, seconds):
        """A small pod is bound and ends, ten times a second."""
        names = self.state.nodes.names
        for number in range(10 * seconds):
            where = {"node": names[number * 37 % len(names)], "created": int(self.now)}
            visitor = tenant(f"visitor-{number}", shape(cpu=0.1), **where)
            self.put(visitor).delete(visitor)
        return self.rest()


def cores(number):
    """A request that no other number gives. The half survives being cut to whole millicores."""
    return 1 + (number + 0.5) / 1000


def tenant(name, its_shape, **fields):
    fields.setdefault("created", START - 1000)
    return Pod("default", name, f"uid-{name}", shape=its_shape, **fields)


def racks(count=NODES, each=20):
    return [node(f"node-{row}", rack=f"r{row // each}") for row in range(count)]


def gpu_tenants(nodes=NODES, each=1, **fields):
    alike = shape(gpus=8 // each)
    return [
        tenant(f"t-{i}", alike, node=f"node-{i // each}", **fields) for i in range(nodes * each)
    ]


def small_tenants():
    alike = shape(cpu=0.1)
    return [tenant(f"s-{i}", alike, node=f"node-{i % NODES}") for i in range(27 * NODES)]


def running_gangs(size, nodes=NODES):
    places = ([f"node-{first + i}" for i in range(size)] for first in range(0, nodes, size))
    made = (
        gang(f"run{n}", size, gpus=8, created=START - 1000, on=on) for n, on in enumerate(places)
    )
    return flat(made)


def overtaken_gangs(count):
    made = (gang(f"g{n}", 8, gpus=8, cpu=cores(n), created=START - 5000 + n) for n in range(count))
    return flat(made)


def racks_one_gpu_short(gangs=50):
    cluster = Timed(racks(each=4), reserve_after=None)
    for n in range(gangs):
        head = pod(f"head{n}", f"g{n}", gpus=1, cpu=cores(n))
        terms = group(f"g{n}", 5, topology=Topology(RACK))
        cluster.send(events.Observed(put=[terms, head, *members(f"g{n}", 4, gpus=8)]))
    assert len(cluster.rest().churn(1).state.queue) == gangs
    return cluster


def disruption_budgets(count=300):
    guarded = [
        replace(each, labels={"app": f"a{index % count}"})
        for index, each in enumerate(gpu_tenants(each=4))
    ]
    budgets = [
        Budget("default", f"b{n}", (Requirement("app", "In", (f"a{n}",)),), 2) for n in range(count)
    ]
    cluster = Timed(racks(), guarded, budgets).watch(urgent(8))
    assert len(cluster.evicted()) == 32
    return cluster


def budgets_that_forbid(gangs=20):
    guarded = gpu_tenants(each=4, labels={"app": "a"})
    cluster = Timed(racks(), guarded, Budget("default", "b", (), 0))
    cluster.watch(gang(f"u{n}", 8, gpus=8, cpu=cores(n), priority=10) for n in range(gangs))
    assert not cluster.churn(5).evicted()
    return cluster


def urgent_gangs(count=50):
    cluster = Timed(racks(), gpu_tenants(), small_tenants())
    cluster.watch(gang(f"u{n}", 8, gpus=8, priority=10) for n in range(count))
    assert len(cluster.evicted()) == 8 * count
    return cluster


def urgent_gang_among_gangs(size=64):
    cluster = Timed(racks(each=64), running_gangs(4))
    cluster.watch(urgent(size, topology=Topology(RACK)))
    assert len(cluster.evicted()) == -(-size // 4) * 4
    return cluster


def urgent_gang_in_slices(size=160):
    cluster = Timed(racks(each=18), gpu_tenants())
    cluster.watch(ranked("urgent", size, topology=sliced(16), priority=10))
    assert len(cluster.evicted()) == size
    return cluster


def split_gangs(count=300):
    cluster = Timed(racks(8 * count), running_gangs(8, 8 * count))
    lost = [cluster.pod(f"run{n}-0") for n in range(count)]
    replacements = [pod(f"new{n}", f"run{n}", gpus=8) for n in range(count)]
    cluster.watch(replacements, gone=[*lost, *(node(each.node) for each in lost)])
    assert len(cluster.churn(3).state.queue) == count
    return cluster


def preempt_call(size=2500):
    cluster = Timed(racks(), running_gangs(size)).put(pod("high", gpus=8, priority=10))
    proposals = {
        f"node-{row}": events.Candidate((f"uid-run{row // size}-{row % size}",))
        for row in range(NODES // 10)
    }
    assert len(cluster.send(events.PreemptCall(cluster.pod("high"), proposals)).candidates) == 1
    return cluster


def taking_over(gangs=100):
    cluster = Timed(racks(), gpu_tenants(created=START - 10), small_tenants())
    cluster.send(events.ModeChanged(events.Mode.STANDBY))
    cluster.watch(overtaken_gangs(gangs)).send(events.ModeChanged(events.Mode.ACTIVE))
    assert "Holding" in cluster.rest().churn(5).steps()
    return cluster


def mixed_gangs(count=100):
    cluster = Timed(racks(), gpu_tenants(NODES - 16), reserve_after=None)
    for n in range(count):
        odd = [pod(f"launcher{n}", f"g{n}", cpu=cores(n)), pod(f"head{n}", f"g{n}", gpus=1)]
        cluster.send(events.Observed(put=[group(f"g{n}", 18), *odd, *members(f"g{n}", 16, gpus=8)]))
    assert len(cluster.rest().churn(1).state.queue) == count
    return cluster


def gang_to_search_for(size=200):
    dice = random.Random(1)
    uneven = [
        tenant(f"c{n}", shape(cpu=dice.randrange(1, 20)), node=f"node-{n}") for n in range(NODES)
    ]
    cluster = Timed(racks(), gpu_tenants(NODES - size // 2), uneven, reserve_after=None)
    kinds = [{"gpus": gpus, "cpu": 20 + 2 * n} for n, gpus in enumerate((5, 3, 2, 6))]
    cluster.watch([group("g", size), *(pod(f"g-{n}", "g", **kinds[n % 4]) for n in range(size))])
    return cluster.churn(2)


def refused_pods(count=5000):
    held = [gang(name, 8, gpus=8, priority=5, timeout=600) for name in ("held", "too")]
    cluster = Timed(racks(), gpu_tenants(NODES - 16), *held, gang("young", 2, timeout=600))
    told = {"created": START - 700, "refusal": "0/5000 nodes: the room is reserved for gang x"}
    cluster.watch(pod(f"o{n}", gpus=1, **told) for n in range(count))
    assert len(cluster.churn(1).state.kept_out.pods) == count
    return cluster


def explain_among_many_pods(gangs=100):
    waiting = (gang(f"g{n}", 2, cpu=63) for n in range(gangs))
    cluster = Timed(racks(), small_tenants(), *waiting, reserve_after=None)
    cluster.timed(cluster.engine.view.gangs, cluster.now)
    cluster.timed(cluster.engine.view.nodes)
    assert cluster.timed(cluster.explain, "g0").holders
    return cluster


def explain_many_shapes(count=500):
    cluster = Timed(racks(), gpu_tenants(NODES - count // 2))
    unlike = (pod(f"g-{n}", "g", gpus=8, cpu=cores(n)) for n in range(count))
    found = cluster.timed(cluster.watch([group("g", count), *unlike]).explain, "g")
    assert (found.fit, len(found.suggestions)) == (count // 2, 2)
    return cluster


def host_ports(count=1000):
    shapes = [shape(cpu=0.1, ports=(HostPort(10_000 + n),)) for n in range(count)]
    young = {"created": START - 10}
    servers = [
        tenant(f"h{n}", shapes[n % count], node=f"node-{n // 4}", **young) for n in range(20_000)
    ]
    cluster = Timed(racks(), gpu_tenants(**young), servers, overtaken_gangs(32))
    for number in range(5):
        cluster.watch([node(f"small-{number}", gpus=0)]).wait(1)
    assert cluster.steps().count("Holding") == 1  # They compete for the same nodes.
    return cluster


def exclusive_jobs_that_fit(jobs=50):
    cluster = Timed(racks()).watch(exclusive_jobs("set", jobs, 4, gpus=8))
    assert len(cluster.plan("set")) == 4 * jobs
    return cluster


def exclusive_jobs_one_rack_short(jobs=50):
    cluster = Timed(racks(), gpu_tenants(NODES - 20 * (jobs - 1)), reserve_after=None)
    cluster.watch(exclusive_jobs("set", jobs, 4, gpus=8)).churn(1)
    assert f"{4 * jobs - 4} of {4 * jobs} members fit" in cluster.filter("set-0").refusal
    return cluster


CASES = [
    racks_one_gpu_short,
    disruption_budgets,
    budgets_that_forbid,
    urgent_gangs,
    urgent_gang_among_gangs,
    urgent_gang_in_slices,
    split_gangs,
    preempt_call,
    taking_over,
    mixed_gangs,
    gang_to_search_for,
    refused_pods,
    explain_among_many_pods,
    explain_many_shapes,
    host_ports,
    exclusive_jobs_that_fit,
    exclusive_jobs_one_rack_short,
]
