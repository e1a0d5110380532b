"""Gangs with slices and sub-groups, at random: no binding or eviction breaks one."""

import random
from collections import Counter, defaultdict

import pytest
from msgspec.structs import replace

from extender.core.api import effects
from extender.core.api.records import Topology
from extender.core.api.settings import Placement, Settings
from tests.core.given import RACK, group, pod
from tests.core.networks import BLOCK, LEVELS, RANK, policy, racks, sliced
from tests.core.world import World


class NetworkWorld(World):
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.made, self.wanted = 0, {}
        how = {"direct_bind": dice.random() < 0.3, "placement": dice.choice(list(Placement))}
        super().__init__(Settings(**LEVELS, **how), dice.random() < 0.5)
        for each in racks(**{name: dice.randint(1, 4) for name in ("x1", "x2", "y1", "y2")}):
            self.put(each)

    def _check_release(self, binds):
        after = {bind.pod.name: bind.node for bind in binds}
        for name in {m.name for each in after for m in self.pods[each].memberships}:
            victims = {victim.uid for each in self.evictions for victim in each.victims}
            live = [p for p in self.members(name) if not (p.terminating or p.uid in victims)]
            where = {p.name: node for p in live if (node := after.get(p.name) or self.where(p))}
            assert len(where) >= self.groups[name].minimum or self.placed(name), "below minimum"
            domains, sizes = defaultdict(set), Counter()
            for each in (p for p in live if p.name in where):
                sizes[each.labels.get("copy")] += 1
                for part, width in self._parts(name, each):
                    domains[part].add(where[each.name][:width])
            assert all(len(each) == 1 for each in domains.values()), ("torn", name, where)
            for terms in self.groups[name].sub_groups:
                old = {p.labels["copy"] for p in self.placed(name)}
                new = {p.labels["copy"] for p in live if p.name in after} - old
                assert all(sizes[each] >= terms.size for each in new), ("part started", name, where)
            self.seen["released"] += 1

    def _parts(self, name, member):
        """Each with how much of a node's name tells its domain."""
        terms, width = self.groups[name], {BLOCK: 1, RACK: 2}
        if terms.topology.required:
            yield "gang", width[terms.topology.required]
        for each in member.topology.slices:
            yield (each.level, int(member.labels[RANK]) // each.size), width[each.level]
        for each in terms.sub_groups:
            if each.topology.required:
                yield member.labels["copy"], width[each.topology.required]

    def _perform(self, effect):
        if isinstance(effect, effects.Evict):
            self.seen["evicted"] += 1
            gone = {v.name for each in (*self.evictions, effect) for v in each.victims}
            victims = [self.pods[each.name] for each in effect.victims]
            for each in (p for p in victims if "copy" in p.labels):
                name = each.memberships[0].name
                left = [p for p in self.placed(name) if p.name not in gone]
                own = sum(p.labels["copy"] == each.labels["copy"] for p in left)
                assert not 0 < own < self.groups[name].sub_groups[0].size, ("part evicted", gone)
        super()._perform(effect)

    def create(self, template):
        self.made += 1
        self.put(replace(template, uid=f"uid-{self.made}", created=int(self.now)))

    def add_gang(self):
        dice, name = self.dice, f"g{self.made}"
        outer = dice.choice([Topology(), Topology(), Topology(BLOCK), Topology("", RACK)])
        asks = {"gpus": dice.choice([4, 8, 8]), "priority": dice.choice([0, 0, 5, 9])}
        if dice.random() < 0.5:
            size, own = dice.randint(2, 6), sliced(*dice.choice([(2,), (3,), (4, 2)]))
            terms = group(name, dice.choice([size, size, dice.randint(1, size)]), topology=outer)
            labels = [{RANK: str(rank)} for rank in range(size)]
        else:
            size, copies, own = dice.randint(1, 3), dice.randint(1, 3), Topology()
            least, inner = dice.randint(0, copies), dice.choice([Topology(), Topology(RACK)])
            policies = (policy("p", size, least, inner),)
            terms = group(name, max(least * size, 1), topology=outer, sub_groups=policies)
            each = size + (dice.random() < 0.2)
            labels = [{"part": "p", "copy": str(n // each)} for n in range(each * copies)]
        self.put(replace(terms, created=int(self.now)))
        for index, more in enumerate(labels):
            member = pod(f"{name}-{index}", name, topology=own, **asks)
            self.wanted[member.name] = replace(member, labels=member.labels | more)
        self.create_missing()

    def create_missing(self):
        for name, template in self.wanted.items():
            if name not in self.pods and self.dice.random() < 0.9:
                self.create(template)

    def step(self):
        dice, scheduler, roll = self.dice, self.scheduler, self.dice.random()
        if roll < 0.06 and len(self.groups) < 4:
            self.add_gang()
        elif roll < 0.08 and self.groups:
            name = dice.choice(sorted(self.groups))
            self.wanted = {k: v for k, v in self.wanted.items() if not k.startswith(name + "-")}
            for each in (*self.members(name), self.groups[name]):
                self.delete(each)
        elif roll < 0.13 and self.pods:
            self.delete(self.pods[dice.choice(sorted(self.pods))])
        elif roll < 0.2:
            self.create_missing()
        elif roll < 0.22:
            self.restart()
        elif roll < 0.55 and scheduler.schedulable():
            hidden = {name for name in self.nodes if dice.random() < 0.3 * (roll < 0.35)}
            scheduler.begin_cycle(dice.choice(scheduler.schedulable()), hidden, bool(hidden))
            scheduler.end_cycle()
        elif roll < 0.75 and scheduler.chosen:
            scheduler.bind(dice.choice(sorted(scheduler.chosen)))
        elif roll < 0.85 and self.bindings:
            self.write_binding(dice.choice(sorted(self.bindings)), "denied" * (dice.random() < 0.1))
        elif roll < 0.97:
            self.verify()
            scheduler.read_watch()
            self.wait(dice.choice([0.05, 0.3, 2]))
        else:
            self.run(dice.choice([1, 70]))


@pytest.mark.parametrize("seed", range(20))
def test_no_slice_or_sub_group_is_broken(seed):
    world = NetworkWorld(seed)
    for _ in range(250):
        world.step()
    world.run(100)
    world.check_promises()
