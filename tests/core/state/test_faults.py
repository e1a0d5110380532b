"""An error about one gang or pod stops nobody else."""

import pytest

from extender.core.api.effects import Report, Step
from extender.core.api.events import Observed, WriteFailed
from extender.core.api.records import Dialect, GroupStatus, Phase, Ref
from extender.core.gangs import declaration
from extender.core.holds import split
from extender.core.holds.ordinary import Bounds
from extender.core.plans import barrier, planning
from extender.core.reconcile import pod_changes, status
from tests.core.given import Cluster, gang, given, group, members, nodes, occupants, on, pod, urgent


@pytest.fixture
def errors(monkeypatch):
    heard = []
    monkeypatch.setattr(Cluster, "on_error", lambda _self, error: heard.append(error))
    return heard


@pytest.fixture
def sabotage(monkeypatch, errors):
    """Have a step raise once it is done, for one gang. The result mends it."""

    def patch(module, name, key):
        real = getattr(module, name)

        def step(state, gang, *rest):
            result = real(state, gang, *rest)
            if gang.key == f"default/{key}":
                raise KeyError("oops")
            return result

        monkeypatch.setattr(module, name, step)
        return lambda: monkeypatch.setattr(module, name, real)

    return patch


@pytest.mark.parametrize("step", [(status, "write"), (planning, "reserve")])
def test_gang_that_raises_is_set_aside_and_the_next_gets_its_room(sabotage, errors, step):
    sabotage(*step, "bad")
    cluster = given(nodes(2), gang("bad", 2, gpus=8), gang("good", 2, gpus=8))
    reply = cluster.filter("bad-0")
    assert (reply.cause, "KeyError: 'oops'" in reply.refusal) == ("SetAside", True)
    [report] = [each for each in cluster.take(Report) if each.step is Step.SET_ASIDE]
    assert (report.about.name, cluster.explain("bad").reason) == ("bad", reply.refusal)
    assert len(cluster.schedule("good-0", "good-1").bound()) == 2
    assert [type(each) for each in errors] == [KeyError]


def test_gang_is_tried_again_ever_more_rarely_and_starts_once_the_fault_is_gone(sabotage, errors):
    mend = sabotage(planning, "reserve", "bad")
    cluster = given(nodes(2), gang("bad", 2, gpus=8)).schedule("bad-0", "bad-1").wait(60)
    assert len(errors) == 5
    mend()
    assert cluster.wait(3).woken() == ["bad-0", "bad-1"]
    assert len(cluster.schedule("bad-0", "bad-1").bound()) == 2


def test_error_at_the_barrier_fails_each_parked_call_once_and_binds_nobody(sabotage):
    cluster = given(nodes(3), gang("bad", 3, gpus=8)).schedule("bad-0")
    sabotage(barrier, "park", "bad")
    cluster.schedule("bad-1")
    assert all("set aside" in cluster.answer(name) for name in ("bad-0", "bad-1"))
    assert (cluster.bound(), cluster.plan("bad")) == ({}, [])


def test_gang_that_is_set_aside_can_still_be_preempted(sabotage):
    sabotage(status, "write", "bad")
    cluster = given(nodes(2), gang("bad", 2, gpus=8, on=["node-0", "node-1"]))
    assert cluster.put(urgent(1)).evicted() == ["bad-0", "bad-1"]


def test_error_while_a_gang_is_released_does_not_part_it(monkeypatch, errors):
    cluster = given(nodes(3), gang("bad", 3, gpus=8)).schedule("bad-0", "bad-1")
    monkeypatch.setattr(pod_changes, "note_member", lambda *_: 1 / 0)
    assert len(cluster.schedule("bad-2").bound()) == 3
    assert [cluster.answer(f"bad-{index}") for index in range(3)] == ["", "", ""]


def test_gang_that_is_set_aside_does_not_evict_again_on_each_try(sabotage):
    sabotage(planning, "reserve", "urgent")
    cluster = given(nodes(1), occupants(1), urgent(1))
    assert cluster.evicted() == ["occupant-0"]
    cluster.send(Observed(put=[pod("again", gpus=8, node="node-0")], gone=occupants(1)))
    assert cluster.wait(600).evicted() == []


def test_gang_that_was_set_aside_still_knows_which_members_had_succeeded(sabotage):
    cluster = given(nodes(2), gang("bad", 2, on=on(0, 1)))
    cluster.change("bad-0", phase=Phase.SUCCEEDED).delete("bad-0")
    mend = sabotage(split, "tend", "bad")
    cluster.change("bad-1", phase=Phase.RUNNING).wait(1)
    mend()
    assert cluster.wait(60).explain("bad").state == "running"


def test_started_gang_that_is_set_aside_takes_more_members_but_starts_no_new_run(sabotage):
    cluster = given(nodes(2), gang("bad", 2, on=on(0, 1)))
    sabotage(status, "write", "bad")
    assert cluster.put(pod("extra", "bad")).filter("extra").nodes == on(0, 1)
    assert cluster.delete("bad-0", "bad-1").filter("extra").cause == "SetAside"


def test_gang_whose_members_cannot_be_counted_is_passed_over_by_preemptors(monkeypatch, errors):
    read = declaration.read
    monkeypatch.setattr(declaration, "read", lambda k, *r: 1 / 0 if "bad" in k else read(k, *r))
    cluster = given(
        nodes(2), occupants(1), gang("bad", 1, gpus=8, on=on(1)), pod("solo", priority=1)
    )
    steered = cluster.preempt("solo", node_0=["occupant-0"], node_1=["bad-0"])
    assert steered == {"node_0": ["occupant-0"]}
    assert cluster.put(urgent(1)).evicted() == ["occupant-0"]
    assert "ZeroDivisionError" in cluster.explain("bad").reason


def test_gang_that_is_set_aside_leaves_nothing_behind(sabotage):
    sabotage(planning, "reserve", "bad")
    records = gang("bad", 2)
    assert given(nodes(1), records).delete(records).state.gangs == {}


def test_gang_that_never_settles_is_set_aside(monkeypatch, errors):
    def restless(state, gang, _members):
        if gang.key == "default/bad":
            state.work.reconcile(gang.key)

    monkeypatch.setattr(status, "write", restless)
    cluster = given(nodes(1), gang("bad", 1), gang("good", 1))
    assert cluster.filter("bad-0").cause == "SetAside"
    assert cluster.filter("good-0").nodes == ["node-0"]


def test_ordinary_pod_that_raises_gets_an_error_from_each_verb(monkeypatch, errors):
    cluster = given(nodes(1), occupants(1), pod("odd", priority=1))
    monkeypatch.setattr(Bounds, "__init__", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in cluster.filter("odd").error
    assert "ZeroDivisionError" in cluster.bind("odd", "node-0")
    assert cluster.preempt("odd", node_0=["occupant-0"]) == {}
    assert (len(errors), cluster.bound()) == (3, {})


def test_huge_count_in_a_status_is_remembered_as_a_number():
    many = 2_000_000_000
    huge = group("huge", many, status=GroupStatus("Running", succeeded=many))
    cluster = given(nodes(1), huge, members("huge", 1, on=["node-0"]))
    assert cluster.state.gangs["default/huge"].run.finished == many


def test_denied_wake_is_reported_on_the_gang_and_named_when_its_plan_times_out():
    cluster = given(nodes(2), gang("train", 2, timeout=10))
    cluster.send(WriteFailed(Ref.to(cluster.pod("train-0")), "denied by policy"))
    assert cluster.take(Report)[-1].message.endswith("cannot wake pod train-0: denied by policy")
    assert "a wake failed: denied by policy" in cluster.explain("train").reason
    assert "a wake failed: denied by policy" in cluster.wait(10.5).filter("train-0").refusal


def test_denied_status_is_reported_on_the_gang():
    cluster = given(nodes(2), gang("train", 2))
    cluster.send(WriteFailed(Ref("default", "train", "group-train", Dialect.PLUGINS), "denied"))
    report = cluster.take(Report)[-1]
    assert (report.step, report.about.name) == (Step.WRITE_FAILED, "train")
