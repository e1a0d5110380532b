"""With a meter that is spent at once, each event does the least that it can."""

import pytest

from extender.core.api import events
from extender.core.fit import meter
from extender.core.reconcile import settling
from tests.core.given import START, gang, given, node, nodes, occupants, pod


@pytest.fixture(autouse=True)
def small_meter(monkeypatch):
    monkeypatch.setattr(meter, "_STEPS_AN_EVENT", 20)
    monkeypatch.setattr(settling, "_SHARE", 20)


def unlike(count, size=2, **details):
    made = (
        gang(f"g{n}", size, gpus=8, cpu=1 + n, created=START + n, **details) for n in range(count)
    )
    return [record for each in made for record in each]


def planned(cluster):
    return [each.name for each in cluster.engine.view.gangs(cluster.now) if each.state == "planned"]


def test_queue_is_gone_down_over_several_ticks_and_in_order():
    cluster = given(nodes(6), unlike(5))
    assert cluster.engine.is_busy and planned(cluster) == []
    assert planned(cluster.wait(1)) == ["default/g0", "default/g1", "default/g2"]
    assert not cluster.engine.is_busy


def test_call_is_answered_only_when_every_gang_is_known():
    cluster = given(nodes(2), unlike(5), gang("z", 2, minimum=3))
    assert cluster.filter("z-0").cause == "TooFewMembers"


def test_member_that_is_asked_about_before_its_turn_is_told_so_and_woken():
    cluster = given(nodes(10), unlike(5))
    assert "the gangs ahead of it are being looked at first" in cluster.filter("g4-0").refusal
    assert "g4-0" in cluster.wait(1).woken()


def test_room_that_comes_free_in_mid_sweep_goes_to_the_first_in_the_queue():
    cluster = given(nodes(2), occupants(2), unlike(30)).wait(2)
    cluster.send(events.Observed(put=[node("small", gpus=0)]))
    cluster.wait(0.04)
    assert cluster.state.work.sweep.done
    cluster.send(events.Observed(gone=occupants(2)))
    assert planned(cluster.wait(2)) == ["default/g0"]


def test_steady_churn_does_not_keep_the_last_gang_from_its_turn():
    cluster = given(nodes(2), unlike(30, size=3), gang("last", 2, gpus=8, created=START + 99))
    for number in range(100):
        visitor = pod(f"visitor-{number}", node="node-0")
        cluster.send(events.Observed(put=[visitor]))
        cluster.wait(0.005).send(events.Observed(gone=[visitor]))
    assert planned(cluster) == ["default/last"]


def test_calls_wait_at_the_gate_while_many_gangs_have_yet_to_be_reconciled():
    cluster = given(nodes(1), [each for n in range(300) for each in gang(f"g{n}", 2, gpus=8)])
    call = events.FilterCall(cluster.pod("g0-0"), ["node-0"])
    assert cluster.engine.must_wait(call)
    assert not cluster.wait(5).engine.must_wait(call)
