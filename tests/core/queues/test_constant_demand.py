"""Teams whose controllers make every evicted job again, on a cluster that is too small for all.

Evictions stop. By then no job waits that its guarantee covers, and for which evicting borrowed
jobs would make room: every set of them is tried.
"""

import random
from collections import Counter
from functools import cache
from itertools import chain, combinations

import pytest

from extender.core.api.settings import Settings
from tests.core.given import GPU, gang, node, pod
from tests.core.teams import of, parent, queue
from tests.core.test_state_machine import put_everything_off
from tests.core.world import World

TEAMS = ("red", "blue", "green")
SEEDS = range(24)


class Teams:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        settings = Settings(direct_bind=seed % 2 == 0, reserve_after=dice.choice([None, 30.0]))
        self.world = world = World(settings, scheduler_lags=False)
        self.guarantees = {team: dice.choice([0, 4, 8, 12, 16]) for team in TEAMS}
        self.jobs, self.serial = {}, 0
        world.put(parent("dept"))
        for team, guarantee in self.guarantees.items():
            above, least = dice.choice(["", "dept"]), dice.choice([0, 0, 20])
            world.put(queue(team, guarantee, parent=above, min_runtime=least))
        for index in range(3):
            world.put(node(f"node-{index}"))

    def add_job(self, team):
        dice = self.dice
        size, gpus = dice.choice([0, 0, 1, 2, 2, 3]), dice.choice([2, 4, 4, 8])
        self.submit((team, size, gpus, dice.choice([0, 0, 1, 2])))

    def submit(self, job):
        """One of size 0 is an ordinary pod."""
        team, size, gpus, priority = job
        self.serial += 1
        name, details = f"j{self.serial}", {"priority": priority, "created": int(self.world.now)}
        made = gang(name, size, gpus=gpus, **details) if size else [pod(name, gpus=gpus, **details)]
        self.jobs[name] = job, [each.name for each in made[bool(size) :]]
        for record in of(team, made):
            self.world.put(record)

    def run(self, seconds):
        """How many jobs were evicted."""
        world, evicted = self.world, 0
        for _ in range(seconds // 20):
            world.run(20)
            for name, (job, pods) in list(self.jobs.items()):
                if not all(each in world.pods for each in pods):
                    assert not any(each in world.pods for each in pods), f"{name} is split"
                    evicted += 1
                    del self.jobs[name]
                    self.submit(job)
        return evicted

    def owed(self):
        world, used, running, waiting = self.world, Counter(), [], []
        for (team, size, gpus, _), names in self.jobs.values():
            nodes = [world.pods[name].node for name in names]
            (running if all(nodes) else waiting).append((team, gpus, nodes))
            used[team] += all(nodes) * max(size, 1) * gpus
        for team, gpus, nodes in waiting:
            others = [each for each in running if each[0] != team]
            sets = chain.from_iterable(combinations(others, n) for n in range(len(others) + 1))
            is_covered = used[team] + gpus * len(nodes) <= self.guarantees[team]
            if is_covered and any(self._would_do(each, used, gpus, len(nodes)) for each in sets):
                yield team, gpus, len(nodes)

    def _would_do(self, victims, used, gpus, members):
        free, left = {name: self.world.free(name)[GPU] for name in self.world.nodes}, used.copy()
        for team, each, nodes in victims:
            left[team] -= each * len(nodes)
            for name in nodes:
                free[name] += each
        is_fair = all(left[team] >= self.guarantees[team] for team, *_ in victims)
        return is_fair and sum(each // gpus for each in free.values()) >= members


@cache
def play(seed):
    with pytest.MonkeyPatch.context() as patch:
        if seed % 3 == 0:
            put_everything_off(patch, steps=200)
        teams = Teams(seed)
        for team in TEAMS:
            for _ in range(4):
                teams.add_job(team)
            teams.run(20)
            teams.dice.choice([teams.world.restart, teams.world.replace_twin])()
        teams.run(400)
        return teams.run(600), list(teams.owed()), teams.world.seen["reclaims"]


@pytest.mark.parametrize("seed", SEEDS)
def test_evictions_stop_and_guaranteed_work_runs(seed):
    assert play(seed)[:2] == (0, [])


def test_most_seeds_reclaim():
    assert sum(play(seed)[2] > 0 for seed in SEEDS) > len(SEEDS) / 2
