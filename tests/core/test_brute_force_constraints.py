"""Gangs with relations and claims on small random clusters, against trying every order."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from extender.core.api.records import DeviceClaim, Pod
from tests.core import oracle
from tests.core.constrained import (
    GPUS,
    HOST,
    LOCAL,
    READABLE,
    apart_from,
    app,
    bound_disk,
    devices,
    exclusive,
    free_disk,
    near,
    spread,
    using,
    with_devices,
    with_disks,
)
from tests.core.given import RACK, given, group, node, pod


def with_relations(dice, pods, most):
    for _ in range(dice.randint(0, most)):
        target, key = dice.choice("aab"), dice.choice([HOST, RACK])
        relate = dice.choice([apart_from, near, spread])
        details = {"max_skew": dice.choice([1, 1, 2])} if relate is spread else {}
        pods = relate(target, pods, key, **details)
    return pods


class Case:
    def __init__(self, dice, tenants, priority=0):
        self.dice = dice
        racks = [dice.choice(["x", "x", "y", "y", "z", None]) for _ in range(dice.randint(2, 4))]
        self.nodes = {f"n{i}": node(f"n{i}", 8, rack=rack) for i, rack in enumerate(racks)}
        self.objects = [devices(name, dice.randint(1, 4)) for name in self.nodes]
        homes = dice.choice([[(name, HOST) for name in self.nodes], [(r, RACK) for r in "xy"]])
        self.objects += [
            free_disk(f"disk-{i}", *dice.choice(homes), size=dice.randint(1, 2)) for i in range(4)
        ]
        self.objects += bound_disk("data", *dice.choice(homes))
        self.tenants = []
        for index in range(tenants):
            self._add_tenant(index)
        self.pods = [
            each for kind in range(dice.randint(1, 2)) for each in self._like(kind, priority)
        ]
        self.terms = group("g", max(len(self.pods) - dice.choice([0, 0, 0, 1]), 1))

    def _add_tenant(self, index):
        dice = self.dice
        one = pod(f"t{index}", gpus=dice.choice([0, 2, 4]), priority=dice.choice([0, 0, 1, 10]))
        one = app(dice.choice("abccc"), one)
        one = apart_from("a", one, dice.choice([HOST, RACK])) if dice.random() < 0.15 else one
        *claims, one = with_devices(one) if dice.random() < 0.4 else [one]
        where, objects = dice.choice(list(self.nodes.values())), self.objects + claims
        if oracle.passes(one, where, self.nodes, self.tenants, objects):
            self.objects = oracle.after(objects, oracle.commit(one, where, objects))
            self.tenants.append(replace(one, node=where.name))

    def _like(self, kind, priority):
        dice = self.dice
        details = {"gpus": dice.choice([1, 2, 4, 8]), "priority": priority}
        pods = [pod(f"m{kind}-{index}", "g", **details) for index in range(dice.randint(1, 3))]
        pods = with_relations(dice, app(dice.choice("aab"), pods), 2)
        records = dice.choice(
            [pods] * 3
            + [with_disks(pods, size=dice.randint(1, 2)), with_devices(pods, dice.randint(1, 2))]
            + [using("volume", pods, "data")]
        )
        self.objects += [each for each in records if not isinstance(each, Pod)]
        return [each for each in records if isinstance(each, Pod)]

    def engine(self, **settings):
        records = [*self.nodes.values(), *self.objects, *self.tenants, self.terms, *self.pods]
        return given(READABLE, LOCAL, GPUS, records, **settings)

    def can_start(self, gone=()):
        """In some order, with these tenants and their claims gone."""
        uids = {each.uid for each in gone}
        objects = [c for c in self.objects if not (isinstance(c, DeviceClaim) and c.owner in uids)]
        tenants, seen = [each for each in self.tenants if each not in gone], set()

        def extend(placed, objects):
            state = frozenset((each.name, each.node) for each in placed)
            if len(placed) == self.terms.minimum or state in seen:
                return state not in seen
            seen.add(state)
            return any(
                extend(
                    [*placed, replace(each, node=where.name)],
                    oracle.after(objects, oracle.commit(each, where, objects)),
                )
                for each in self.pods
                if each.name not in dict(state)
                for where in self.nodes.values()
                if oracle.passes(each, where, self.nodes, tenants + placed, objects)
            )

        return extend([], objects)

    def __repr__(self):
        return "\n".join(
            map(repr, (*self.nodes.values(), *self.objects, *self.tenants, *self.pods))
        )


class ExclusiveCase(Case):
    """Jobs that each want a domain to themselves. Some have a pod running, or an unlike member."""

    def __init__(self, dice, tenants):
        super().__init__(dice, tenants)
        key, self.pods = dice.choice([RACK, RACK, HOST]), []
        for job in map(str, range(dice.randint(2, 3))):
            sizes = [dice.choice([2, 4, 4, 8]) for _ in range(dice.randint(1, 2))]
            pods = [pod(f"m{job}-{index}", "g", gpus=gpus) for index, gpus in enumerate(sizes)]
            self.pods += exclusive(job, pods, key)
            if dice.random() < 0.15:
                earlier = pod(f"earlier-{job}", node=dice.choice(list(self.nodes)))
                self.tenants.append(exclusive(job, earlier, key))
        self.terms = group("g", len(self.pods) - dice.choice([0, 0, 0, 1]))


def starts_on_its_first_plan(case, cluster):
    """kube-scheduler takes members in any order, and commits their claims before it binds."""
    placed, objects, waiting = [], case.objects, list(case.pods)
    for _ in range(4 * len(waiting)):
        case.dice.shuffle(waiting)
        for each in list(waiting):
            offer = [
                name
                for name, where in case.nodes.items()
                if oracle.passes(each, where, case.nodes, case.tenants + placed, objects)
            ]
            if offer and (passed := cluster.filter(each, offer).nodes):
                changed = oracle.commit(each, case.nodes[passed[0]], objects)
                objects = oracle.after(objects, changed)
                cluster.put(changed).bind(each, passed[0])
                placed.append(replace(each, node=passed[0]))
                waiting.remove(each)
            if len(placed) == case.terms.minimum:
                return len(cluster.bound()) == len(placed) and "GaveUp" not in cluster.steps()
        cluster.wait(0.3)
    return False


def check_placement(seed, kind=Case):
    case = kind(random.Random(seed), tenants=3)
    cluster = case.engine(preemption=False)
    is_planned = bool(cluster.plan("g"))
    assert is_planned == case.can_start(), case
    assert not is_planned or starts_on_its_first_plan(case, cluster), case
    return is_planned


def check_victims(seed):
    case = Case(random.Random(seed), tenants=9, priority=10)
    evicted = case.engine().evicted()
    victims = [each for each in case.tenants if each.name in evicted]
    if victims:
        assert not case.can_start(), case
        assert case.can_start(victims), case
        spare = [each for each in victims if case.can_start([v for v in victims if v != each])]
        assert spare == [], case
    elif not case.can_start():
        # No gang evicts all that it has an affinity to, just to be the first of its kind.
        wishes = (m.shape.relations.affinity for m in case.pods if m.shape.relations)
        wanted = {each.selector.labels[0].values[0] for terms in wishes for each in terms}
        rest = [t for t in case.tenants if t.priority < 10 and t.labels["app"] not in wanted]
        assert not case.can_start(rest), case
    return bool(victims)


@pytest.mark.parametrize("batch", range(6))
def test_gang_is_planned_exactly_if_some_order_starts_it_and_then_it_starts(batch):
    outcomes = Counter(map(check_placement, range(100 * batch, 100 * batch + 100)))
    assert min(outcomes[True], outcomes[False]) >= 20


def test_exclusive_jobs_are_planned_exactly_if_some_order_starts_them():
    outcomes = Counter(check_placement(seed, ExclusiveCase) for seed in range(150))
    assert min(outcomes[True], outcomes[False]) >= 20


@pytest.mark.parametrize("batch", range(4))
def test_victims_are_enough_and_none_can_be_spared(batch):
    assert sum(map(check_victims, range(100 * batch, 100 * batch + 100))) >= 10
