"""Pods, nodes and groups come and go, calls come in any order, bindings fail and time passes.

Throughout: no node is promised beyond its room, no binding overbooks a node or breaks a rule about
other pods however kube-scheduler's cache lags, no bind is released below a gang's minimum, no
reservation outlives its gang, no eviction breaks a budget, an extender that is stale or on standby
keeps still, a new run needs its own minimum, no gang evicts twice in a minute, and an engine that
was restored from a snapshot and finds members by selector decides the same. In the end every gang
and ordinary pod that fits beside held room is bound, as is every member of a started run, and
nothing is left. With teams' queues, no binding passes a limit and no reclaim takes a queue below
its guarantee.
"""

import random
from collections import Counter
from functools import cache

import pytest
from msgspec import json
from msgspec.structs import replace

from extender.core.api import events
from extender.core.api.events import Mode
from extender.core.api.records import QUEUE_LABEL, Job, Owner, Phase, Pool, Topology
from extender.core.api.settings import Placement, Settings
from extender.core.fit import meter
from extender.core.preemption import survey
from extender.core.reconcile import settling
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
from tests.core.teams import of_gpus, parent, queue
from tests.core.world import World

GANGS = "abcd"
TEAMS = ("red", "blue", "green")
SEEDS = [*range(80), 102, 118, 193, 1181, 2269, 30001]
FIRST_WITH_QUEUES = 56


class Chaos:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.serial, self.runs = 0, {}
        self.has_constraints = seed % 4 > 1
        direct_bind = seed % 8 > 3
        settings = Settings(
            placement=dice.choice([*Placement, *[Placement.PACK, Placement.SPREAD] * direct_bind]),
            reserve_after=dice.choice([None, 3.0]),
            preemption=dice.random() < 0.8,
            evict_broken_after=dice.choice([None, None, 8.0]),
            max_parked=dice.choice([5, 100]),
            direct_bind=direct_bind,
        )
        self.world = World(settings, scheduler_lags=direct_bind or dice.random() < 0.3)
        self.scheduler = self.world.scheduler
        self.teams = {} if seed >= FIRST_WITH_QUEUES else None
        for _ in range(3):
            self.put_node()
        for name in () if self.teams is None else ("dept", *TEAMS):
            self.put_queue(name)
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
            self.follow_claims: 5, self.crash: 0.7, self.retry: 2, self.read_watch: 12,
            self.race: 2,
        }  # fmt: skip
        if self.teams is not None:
            weights[self.put_queue] = 1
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

    def put_queue(self, name=None):
        """Green stands alone, and the others are one department's."""
        dice, name = self.dice, name or self.dice.choice(["dept", *TEAMS])
        guarantee, limit = dice.choice([None, 0, 4, 8, 12]), dice.choice([None, None, 12, 16])
        in_x = Pool("x", ((RACK, "x"),), *dice.choice([((), of_gpus(4)), (of_gpus(4), ())]))
        fields = {"pools": dice.choice([(), (), (in_x,)]), "min_runtime": dice.choice([0, 0, 3])}
        if name == "dept":
            self.world.put(parent(name, guarantee, limit, **fields))
        else:
            above, age = "" if name == "green" else "dept", TEAMS.index(name)
            self.world.put(queue(name, guarantee, limit, parent=above, created=age, **fields))

    def team_of(self, gang):
        if self.teams is None:
            return {}
        team = self.dice.choice(TEAMS)
        return {QUEUE_LABEL: self.teams.setdefault(gang, team) if gang else team}

    def follow_claims(self):
        self.scheduler.unreserve()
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

    def add_gang(self, constrain=None):
        terms, priority = self.put_group(), self.dice.choice([0, 0, 1, 2])
        constrain, name = constrain or self.constraint(), f"job-{self.serial}"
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
        gang = dice.choice([*GANGS, "", ""]) if gang is None else gang
        fields.setdefault("priority", dice.choice([0, 0, 1]))
        if not gang and self.world.nodes and dice.random() < 0.3:  # Another scheduler's doing.
            fields["node"] = dice.choice(sorted(self.world.nodes))
        details = {"gpus": dice.choice([0, 2, 2, 4, 8]), "cpu": dice.choice([1, 1, 3])}
        fields |= {"owner": self.runs.get(gang), "created": int(self.world.now)}
        new = pod(f"p{self.serial}", gang, **details, **fields)
        labels = {**new.labels, "guarded": dice.choice(["yes", "no", "no"])}
        labels |= self.team_of(gang)
        new = replace(new, labels=labels, role=dice.choice(["head", "worker"]))
        for record in (constrain or self.constraint())(new):
            self.world.put(record)

    def put_budget(self):
        self.world.put(budget(self.dice.randrange(3), guarded="yes"))

    def switch(self):
        self.world.switch(self.dice.choice([Mode.ACTIVE] * 6 + [Mode.STALE, Mode.STANDBY]))

    def preempt(self):
        self.scheduler.end_cycle()
        self.pick(self.scheduler.schedulable(), self.scheduler.preempt)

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

    def read_watch(self):
        self.scheduler.read_watch(self.dice.choice([1, 3, None]))

    def filter(self):
        dice, scheduler = self.dice, self.scheduler
        hidden, is_sample = dice.choice([()] * 5 + [("node-0", "node-1")]), dice.random() < 0.2
        scheduler.end_cycle()
        self.pick(scheduler.schedulable(), lambda n: scheduler.begin_cycle(n, hidden, is_sample))
        if not scheduler.lags or dice.random() < 0.8:
            scheduler.end_cycle()

    def race(self):
        """An ordinary pod is on its way to a node when a gang like it comes."""
        scheduler, constrain = self.scheduler, self.constraint()
        self.add_pod("", constrain)
        scheduler.catch_up()
        if (name := f"p{self.serial}") in scheduler.schedulable():
            scheduler.begin_cycle(name)
        if self.dice.random() < 0.5:
            scheduler.end_cycle()
        self.add_gang(constrain)
        self.world.wait(0.03)

    def bind(self):
        self.pick(self.scheduler.chosen, self.scheduler.bind)

    def stray_bind(self):
        """A member's bind call that no filter call has led up to."""
        scheduler, node = self.scheduler, f"node-{self.dice.randrange(5)}"
        pods = [scheduler.pods[name] for name in scheduler.schedulable()]
        names = [each.name for each in pods if each.memberships and not each.uses]
        self.pick(names, lambda name: scheduler.bind_unfiltered(name, node))

    def write_binding(self):
        error = self.dice.choice([""] * 6 + ["denied"])
        self.pick(self.world.bindings, lambda uid: self.world.write_binding(uid, error))

    def hang_up(self):
        self.pick(self.scheduler.open_calls, lambda call: self.world.send(events.HungUp(call)))

    def wait(self):
        self.world.wait(self.dice.choice([0.03, 0.3, 0.3, 1.5, 4]))


@cache
def play(seed):
    """How often each kind of thing has happened."""
    with pytest.MonkeyPatch.context() as patch:
        if seed % 3 == 0:
            put_everything_off(patch, steps=[1, 200, 500][seed // 3 % 3])
        return play_out(Chaos(seed))


def put_everything_off(patch, steps):
    """As in a large cluster: sweeps, surveys, waking and telling each take several events."""
    patch.setattr(meter, "_STEPS_AN_EVENT", steps)
    patch.setattr(settling, "_SHARE", 1)
    patch.setattr(survey, "_FEW_PODS", 0)
    patch.setattr(survey, "_STEPS_A_NODE", 10**6)
    patch.setattr(survey, "_STEPS_BEFORE_CHOOSING", steps)


def play_out(chaos):
    world = chaos.world
    for _ in range(300):
        chaos.step()
        if chaos.dice.random() < 0.5:  # Looking settles the work queue, which would hide lag.
            world.check_promises()
            world.check_holders()

    if world.queues:
        world.run(100)
    for each in list(world.queues.values()):
        world.put(replace(each, limit=(), pools=()))
    world.run(700)
    assert list(world.gangs_left_waiting()) == []
    assert world.pods_left_waiting() == []
    assert not world.scheduler.open_calls

    for record in [*world.pods.values(), *world.groups.values(), *world.budgets.values()]:
        world.delete(record)
    for record in list(world.queues.values()):
        world.delete(record)
    world.collect_garbage()
    world.wait(700)
    memory = json.decode(json.encode(world.engine.snapshot().memory))
    assert leftovers(memory) == []
    return world.seen


@pytest.mark.parametrize("seed", SEEDS)
def test_invariants_hold_whatever_happens(seed):
    assert play(seed)["Report"]


def test_holds_of_quota_and_a_preemptor_do_not_displace_each_other_for_ever():
    chaos = Chaos(77)
    for _ in range(300):
        chaos.step()
    assert chaos.world.seen["Report"] < 200


def test_the_seeds_reach_what_is_rare():
    seen = sum(map(play, SEEDS), Counter())
    rare = ("Evict", "EvictionFailed", "victims of kube-scheduler", "liveness beside held room")
    rare += ("Deallocate", "released with claims", "released with relations")
    rare += ("released beside another run", "room kept for a retry")
    rare += ("member of a started run left pending", "work put off", "member bound in mid-cycle")
    rare += ("bound directly with relations", "kept from unseen members")
    rare += ("bound beside a member that kube-scheduler had missed",)
    rare += ("reclaims", "bound up to a limit", "turn of a pod", "preemption of a pod")
    assert [each for each in rare if not seen[each]] == []


def leftovers(memory):
    owners = ("assumed", "work", "bind_calls", "kept_out", "evictions", "activity")
    owners += ("history", "queue_notes")
    parts = {name: part for each in owners for name, part in memory.pop(each, {}).items()} | memory
    return [name for name, part in parts.items() if part and isinstance(part, dict | list)]
