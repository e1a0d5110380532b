"""Gangs whose members have many different rules about each other."""

import itertools
import random

import pytest

from extender.core.api.records import PodSelector, Requirement
from extender.core.fit.free import Free
from extender.core.fit.presence import Presence
from extender.core.fit.terms import Namespaces, Selectors
from extender.core.placement import place
from tests.core.constrained import apart_from, app, exclusive, exclusive_jobs, near
from tests.core.given import RACK, flat, given, group, node, pod


def racks(*sizes):
    return [node(f"r{r}-{i}", rack=f"r{r}") for r, size in enumerate(sizes) for i in range(size)]


def racks_of(cluster, name):
    return sorted({each.partition("-")[0] for each in cluster.plan(name)})


@pytest.fixture
def counts_asked(monkeypatch):
    """Each costs a few passes over all nodes."""
    asked, count = [], Presence.count
    monkeypatch.setattr(Presence, "count", lambda *both: asked.append(1) or count(*both))
    return asked


@pytest.mark.parametrize("jobs", [20, 80])
@pytest.mark.parametrize("racks_short", [0, 1])
def test_work_for_exclusive_jobs_is_in_proportion_to_their_number(counts_asked, jobs, racks_short):
    cluster = given(racks(*[2] * (jobs - racks_short)), exclusive_jobs("set", jobs, 2, gpus=8))
    cluster.wait(1)
    assert len(counts_asked) < 30 * jobs
    assert len(cluster.plan("set")) == (0 if racks_short else 2 * jobs)


def test_sparing_each_victim_is_ruled_out_without_a_look_at_each_job(monkeypatch):
    looks, capacity, jobs = [], Free.capacity, 30
    monkeypatch.setattr(Free, "capacity", lambda *both: looks.append(1) or capacity(*both))
    fleet = racks(*[2] * jobs)
    tenants = [pod(f"on-{each.name}", gpus=8, node=each.name) for each in fleet]
    cluster = given(fleet, tenants, exclusive_jobs("set", jobs, 2, gpus=8, priority=10)).wait(1)
    assert len(cluster.evicted()) == 2 * jobs
    assert len(looks) < 2 * jobs * jobs


def test_too_few_racks_is_a_certain_no():
    refusal = (
        given(racks(*[4] * 39), exclusive_jobs("set", 40, 2, gpus=8))
        .wait(1)
        .filter("set-0")
        .refusal
    )
    assert "78 of 80 members fit" in refusal and "gave up" not in refusal


def test_each_job_starts_in_a_rack_that_holds_all_of_it():
    cluster = given(racks(*[1] * 20, *[2] * 20), exclusive_jobs("set", 20, 2, gpus=8))
    assert racks_of(cluster.wait(1), "set") == [f"r{n}" for n in range(20, 40)]


def test_leader_that_is_unlike_its_workers_is_left_room_beside_them():
    def replica(n):
        workers = [pod(f"worker-{n}-{i}", "set", gpus=8) for i in range(2)]
        return exclusive(f"g{n}", [pod(f"leader-{n}", "set", gpus=8, cpu=2), *workers])

    cluster = given(racks(*[2] * 20, *[3] * 20), group("set", 60), flat(map(replica, range(20))))
    assert racks_of(cluster.wait(1), "set") == [f"r{n}" for n in range(20, 40)]


def test_jobs_with_no_affinity_may_share_a_node_that_is_in_no_rack():
    loners = [app(f"a{n}", apart_from(f"!a{n}", pod(f"g-{n}", "g"), RACK)) for n in range(3)]
    assert len(given(node("bare", cpu=2), racks(1), group("g", 3), loners).plan("g")) == 3


def test_job_may_be_split_between_racks_in_which_it_already_has_pods():
    earlier = [exclusive("set-0", pod(f"earlier-{r}", node=f"r{r}-0")) for r in (0, 1)]
    cluster = given(racks(1, 1, 2), earlier, exclusive_jobs("set", 2, 2, gpus=8))
    assert racks_of(cluster, "set") == ["r0", "r1", "r2"]


def chain(length):
    """Each must be near the next, so they can be placed only from the last to the first."""
    links = [app(f"a{n}", pod(f"g-{n:03}", "g")) for n in range(length)]
    return [
        group("g", length),
        *(near(f"a{n + 1}", p) for n, p in enumerate(links[:-1])),
        links[-1],
    ]


def test_long_chain_of_affinities_is_planned_with_work_in_proportion(counts_asked):
    assert len(given(racks(2), chain(100)).wait(1).plan("g")) == 100
    assert len(counts_asked) < 10 * 100


def test_rounds_that_run_out_of_steps_say_so(monkeypatch):
    monkeypatch.setattr(place, "_effort_for", lambda _: place.Effort(100))
    assert "gave up" in given(racks(2), chain(40)).wait(1).filter("g-000").refusal


def test_many_selectors_at_once_select_what_each_does_alone():
    dice, namespaces, values = random.Random(1), Namespaces(), ["", "1", "2", "x"]
    operators = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]

    def need():
        named = dice.sample(values, dice.randint(1, 2))
        return Requirement(dice.choice("ab"), dice.choice(operators), tuple(named))

    each = [PodSelector((need(), need())[: n % 3], ("default",)) for n in range(200)]
    together = Selectors([*each, PodSelector()])
    for both in itertools.product([None, "other", *values], repeat=2):
        labels = {key: value for key, value in zip("ab", both, strict=True) if value is not None}
        one = pod("one", labels=labels)
        alone = [namespaces.selects(selector, one) for selector in each]
        assert together.selecting(one, namespaces) == [*alone, False]
