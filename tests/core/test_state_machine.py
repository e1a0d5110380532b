"""Pods, nodes and groups come and go, calls come in any order, bindings fail and time passes.

Throughout: no node is promised beyond its room, no bind is released below a gang's minimum, no
reservation outlives its gang, no eviction breaks a budget, an extender that is stale or on standby
keeps still, a new run needs its own minimum, no gang evicts twice in a minute, and an engine that
was restored from a snapshot and finds members by selector decides the same. In the end every gang
that fits beside held room is released, as is every member of a started run, and nothing is left.
"""

import random
from collections import Counter
from functools import cache

import pytest
from msgspec import json
from msgspec.structs import replace

from extender.core.api import events
from extender.core.api.events import Mode
from extender.core.api.records import Job, Owner, Phase, Topology
from extender.core.api.settings import Placement, Settings
from tests.core.constrained import (
    HOST,
    apart_from,
    app,
    devices,
    free_disk,
    near,
    spread,
    with_devices,
    with_disks,
)
from tests.core.given import GPU, RACK, amounts, budget, group, node, pod
from tests.core.world import World

GANGS = "abcd"
SEEDS = range(70)


class Chaos:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.serial, self.runs = 0, {}
        self.has_constraints = seed % 4 > 1
        self.world = World(
            Settings(
                placement=dice.choice(list(Placement)),
                reserve_after=dice.choice([None, 3.0]),
                preemption=dice.random() < 0.8,
                evict_broken_after=dice.choice([None, None, 8.0]),
                max_parked=dice.choice([5, 100]),
            )
        )
        for _ in range(3):
            self.put_node()
        if seed % 2:
            self.fill()

    def fill(self):
        """Take the free GPUs with work that anybody may evict."""
        for name in self.world.nodes:
            for _ in range(self.world.free(name, released=True)[GPU] // 4):
                self.serial += 1
                labels = {"guarded": self.dice.choice(["yes", "no", "no"])}
                filler = pod(f"p{self.serial}", gpus=4, node=name, priority=-1, labels=labels)
                self.world.put(filler)

    def step(self):
        weights = {
            self.put_node: 2, self.delete_node: 1, self.put_group: 2, self.delete_group: 0.5,
            self.add_gang: 3, self.add_pod: 5, self.end_pod: 5, self.filter: 22, self.bind: 22,
            self.stray_bind: 1, self.world.verify: 10, self.write_binding: 10, self.hang_up: 1,
            self.wait: 5, self.world.replace_twin: 2, self.world.restart: 0.5,
            self.preempt: 3, self.evict: 5, self.switch: 2, self.put_budget: 0.5, self.fill: 1,
            self.follow_claims: 5, self.crash: 0.7, self.retry: 2,
        }  # fmt: skip
        self.dice.choices(list(weights), list(weights.values()))[0]()

    def pick(self, items, act):
        if items := list(items):
            act(self.dice.choice(items))

    def put_node(self):
        dice = self.dice
        name, gpus, rack = f"node-{dice.randrange(5)}", dice.choice([4, 8, 8]), dice.choice("xy")
        self.world.put(node(name, gpus, 8, pods=4, rack=rack, cordoned=dice.random() < 0.1))
        if self.has_constraints:
            self.serial += 1
            self.world.put(devices(name, 3))
            self.world.put(free_disk(f"disk-{self.serial}", name))

    def follow_claims(self):
        self.world.unreserve()
        self.world.collect_garbage()
        if self.world.giving_back:
            self.world.give_back()

    def constraint(self):
        """A way to give a pod relations or a claim."""
        dice = self.dice
        if not self.has_constraints:
            return lambda pod: [pod]
        own, target, key = dice.choice("ab"), dice.choice("ab"), dice.choice([HOST, RACK])
        relate = dice.choice([apart_from, near, spread, None, None, None])
        claim = dice.choice([with_devices, with_devices, with_disks, None, None])

        def constrain(pod):
            pod = app(own, relate(target, pod, key) if relate else pod)
            return claim(pod) if claim and not pod.node else [pod]

        return constrain

    def delete_node(self):
        self.pick(self.world.nodes.values(), self.world.delete)

    def put_group(self):
        dice = self.dice
        terms = group(
            dice.choice(GANGS),
            dice.randint(1, 4),
            timeout=dice.choice([2, 10]),
            created=int(self.world.now),
            topology=dice.choice([Topology()] * 4 + [Topology(RACK), Topology("", RACK)]),
            resources=dice.choice([()] * 5 + [amounts(cpu=6)]),
        )
        if terms.minimum > 1 and dice.random() < 0.2:
            terms = replace(terms, roles=(("head", 1), ("worker", 1)))
        self.world.put(terms)
        return terms

    def delete_group(self):
        self.pick(self.world.groups.values(), self.world.delete)

    def add_gang(self):
        terms, priority = self.put_group(), self.dice.choice([0, 0, 1, 2])
        constrain, name = self.constraint(), f"job-{self.serial}"
        self.runs[terms.name] = owner = self.dice.choice([None, *[Owner("Job", name, name)] * 3])
        if owner:
            self.world.put(Job("default", name, name, size=terms.minimum))
        for _ in range(terms.minimum):
            self.add_pod(terms.name, constrain, priority=priority)

    def crash(self):
        running = [name for name in GANGS if self.world.placed(name)]
        for each in self.world.members(self.dice.choice(running or GANGS)):
            if each.placed:
                self.world.put(replace(each, phase=Phase.FAILED))
        self.world.check_promises()
        self.world.check_holders()

    def retry(self):
        gang = self.dice.choice(GANGS)
        for _ in [each for each in self.world.members(gang) if each.phase is Phase.FAILED][:3]:
            self.add_pod(gang)

    def add_pod(self, gang=None, constrain=None, **fields):
        dice = self.dice
        self.serial += 1
        gang = gang or dice.choice([*GANGS, "", ""])
        fields.setdefault("priority", dice.choice([0, 0, 1]))
        if not gang and self.world.nodes and dice.random() < 0.3:  # Another scheduler's doing.
            fields["node"] = dice.choice(sorted(self.world.nodes))
        details = {"gpus": dice.choice([0, 2, 2, 4, 8]), "cpu": dice.choice([1, 1, 3])}
        fields |= {"owner": self.runs.get(gang), "created": int(self.world.now)}
        new = pod(f"p{self.serial}", gang, **details, **fields)
        labels = {**new.labels, "guarded": dice.choice(["yes", "no", "no"])}
        new = replace(new, labels=labels, role=dice.choice(["head", "worker"]))
        for record in (constrain or self.constraint())(new):
            self.world.put(record)

    def put_budget(self):
        self.world.put(budget(self.dice.randrange(3), guarded="yes"))

    def switch(self):
        self.world.switch(self.dice.choice([Mode.ACTIVE] * 6 + [Mode.STALE, Mode.STANDBY]))

    def preempt(self):
        self.pick(self.world.schedulable(), self.world.preempt)

    def evict(self):
        if self.world.evictions:
            self.world.evict(stops_at=self.dice.choice([None, None, 0, 1]))

    def end_pod(self):
        def end(item):
            phase = self.dice.choice([Phase.FAILED, Phase.SUCCEEDED])
            change = self.dice.choice([{"terminating": True}, {"phase": phase}])
            if item.placed and self.dice.random() < 0.7:
                self.world.put(replace(item, **change))
            else:
                self.world.delete(item)

        self.pick(self.world.pods.values(), end)

    def filter(self):
        hidden = self.dice.choice([()] * 5 + [("node-0", "node-1")])
        is_sample = self.dice.random() < 0.2
        self.pick(self.world.schedulable(), lambda name: self.world.filter(name, hidden, is_sample))

    def bind(self):
        self.pick(self.world.chosen, self.world.bind)

    def stray_bind(self):
        """A member's bind call that no filter call has led up to."""
        names = [name for name in self.world.schedulable() if self.world.pods[name].memberships]
        names = [name for name in names if not self.world.pods[name].uses]
        self.pick(names, lambda name: self.world.bind(name, f"node-{self.dice.randrange(5)}"))

    def write_binding(self):
        error = self.dice.choice([""] * 6 + ["denied"])
        self.pick(self.world.bindings, lambda uid: self.world.write_binding(uid, error))

    def hang_up(self):
        self.pick(self.world.open_calls, lambda call: self.world.send(events.HungUp(call)))

    def wait(self):
        self.world.wait(self.dice.choice([0.03, 0.3, 0.3, 1.5, 4]))


@cache
def play(seed):
    """How often each kind of thing has happened."""
    chaos = Chaos(seed)
    world = chaos.world
    for _ in range(300):
        chaos.step()
        if chaos.dice.random() < 0.5:  # Looking settles the work queue, which would hide lag.
            world.check_promises()
            world.check_holders()

    world.run(700)
    assert list(world.gangs_left_waiting()) == []
    assert not world.open_calls

    for record in [*world.pods.values(), *world.groups.values(), *world.budgets.values()]:
        world.delete(record)
    world.collect_garbage()
    world.wait(700)
    memory = json.decode(json.encode(world.engine.snapshot().memory))
    assert leftovers(memory) == []
    return world.seen


@pytest.mark.parametrize("seed", SEEDS)
def test_invariants_hold_whatever_happens(seed):
    assert play(seed)["FilterCall"]


def test_the_seeds_reach_what_is_rare():
    seen = sum(map(play, SEEDS), Counter())
    rare = ("Evict", "EvictionFailed", "victims of kube-scheduler", "liveness beside held room")
    rare += ("Deallocate", "released with claims", "released with relations")
    rare += ("released beside another run", "room kept for a retry")
    rare += ("member of a started run left pending",)
    assert [each for each in rare if not seen[each]] == []


def leftovers(memory):
    owners = ("assumed", "work", "bind_calls", "kept_out", "evictions", "activity")
    parts = {name: part for each in owners for name, part in memory.pop(each, {}).items()} | memory
    return [name for name, part in parts.items() if part and isinstance(part, dict | list)]
