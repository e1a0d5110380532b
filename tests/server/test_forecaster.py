import time
from types import SimpleNamespace

import gevent
import pytest

from extender.core.api.events import Mode, ModeChanged
from extender.core.forecast import Forecast, forecast
from extender.objects.decoding import timestamp
from extender.server import forecaster as module
from extender.server.estimates import Estimates
from extender.server.forecaster import Forecaster
from tests.core.given import START, gang, given, nodes, occupants
from tests.server.fakes import settle
from tests.server.timed import HOUR, lasting, line, tenant


class Told(list):
    def estimated(self, gang, about, message):
        self.append((about.name, message))


@pytest.fixture
def running(monkeypatch):
    monkeypatch.setattr(module, "_INTERVAL", 0.01)
    greenlets = []

    def running(cluster):
        epoch = cluster.now - time.monotonic()
        driver = SimpleNamespace(
            engine=cluster.engine, now=lambda: epoch + time.monotonic(), reporter=Told()
        )
        forecaster = Forecaster(driver)
        greenlets.append(gevent.spawn(forecaster.run))
        return forecaster

    yield running
    assert not any(each.dead for each in greenlets)
    gevent.killall(greenlets)


def test_request_right_after_a_change_gets_a_forecast_that_knows_of_it(running):
    forecaster = running(cluster := line())
    assert forecaster.fresh().starts["default/second"] == pytest.approx(START + 2 * HOUR, abs=5)
    assert forecaster.fresh() is forecaster.latest()
    cluster.put(tenant(3 * HOUR)).wait()
    assert forecaster.fresh().starts["default/first"] == pytest.approx(START + 3 * HOUR, abs=5)


def test_standby_has_no_forecast(running):
    forecaster = running(cluster := line())
    settle(lambda: forecaster.latest().starts)
    cluster.send(ModeChanged(Mode.STANDBY))
    settle(lambda: not forecaster.fresh().starts)


def test_cluster_without_run_times_pays_nothing_until_someone_asks(running, monkeypatch):
    made, real = [], module.in_steps
    monkeypatch.setattr(module, "in_steps", lambda *given: made.append(1) or real(*given))
    forecaster = running(given(nodes(1), occupants(1), gang("train", 1, gpus=8)))
    gevent.sleep(0.05)
    assert not made
    assert forecaster.fresh().undeclared == {"default/train": ["pod default/occupant-0"]}


def test_error_is_logged_once_and_holds_up_no_request(running, monkeypatch, caplog):
    monkeypatch.setattr(module, "in_steps", lambda *_: (1 / 0 for _ in "x"))
    forecaster = running(line())
    assert [forecaster.fresh().starts for _ in range(3)] == [{}] * 3
    gevent.sleep(0.05)
    assert caplog.text.count("cannot work out when gangs will start") == 1


def test_endless_forecast_takes_a_tenth_of_the_cpu_and_a_request_waits_briefly(
    running, monkeypatch
):
    steps = []

    def endless(*_):
        while True:
            until = time.thread_time() + 0.002
            while time.thread_time() < until:
                pass
            steps.append(1)
            yield None

    monkeypatch.setattr(module, "in_steps", endless)
    monkeypatch.setattr(module, "_BURST", 0)
    monkeypatch.setattr(module, "_REQUEST_WAITS", 0.4)
    began = time.monotonic()
    assert running(line()).fresh() == Forecast({}, {})
    assert 0 < (len(steps) - 1) * 0.002 <= 0.1 * (time.monotonic() - began)


def telling(cluster):
    estimates = Estimates(cluster.engine.view, told := Told())

    def tell():
        told.clear()
        estimates.tell(forecast(cluster.engine, cluster.now), cluster.now)
        return dict(told)

    return tell


def test_gang_is_told_a_time_of_day_once_and_again_only_if_a_change_moves_it_far():
    tell = telling(cluster := line())
    assert f"by about {timestamp(START + HOUR)[:16]}" in tell()["first"]
    cluster.wait(900)
    assert tell() == {}
    cluster.put(tenant(HOUR + 120)).wait()
    assert tell() == {}
    cluster.put(tenant(HOUR + 900)).wait()
    assert list(tell()) == ["first"]


def heard(cluster, tell, seconds):
    """What the gang `first` is told meanwhile."""
    told = [cluster.wait(10) and tell().get("first") for _ in range(seconds // 10)]
    return [each.removeprefix("gang default/first: ") for each in told if each]


@pytest.mark.parametrize("lose", [lambda c: c.wait(5 * HOUR), lambda c: c.put(tenant(0))])
def test_estimate_is_withdrawn_once_with_whose_run_time_is_missing(lose):
    tell = telling(cluster := line())
    tell()
    lose(cluster)
    assert heard(cluster, tell, 30) == []
    assert heard(cluster, tell, 600) == [
        "its start is no longer known, "
        "since the run time of pod default/tenant is undeclared or outrun"
    ]


def test_estimate_that_comes_and_goes_is_told_only_once_it_stays():
    tell = telling(cluster := line())
    tell()

    def flap():
        return [e for n in (HOUR, 0) * 10 for e in heard(cluster.put(tenant(n)), tell, 20)]

    assert flap() == []
    assert len(heard(cluster, tell, 60)) == 1
    assert flap() == []
    (again,) = heard(cluster.put(tenant()), tell, 600)
    assert again.startswith("should start by about")


def test_gang_that_was_told_no_time_has_none_withdrawn():
    cluster = given(nodes(1), tenant(0), gang("first", 1, gpus=8))
    assert heard(cluster, telling(cluster), 120) == []


def test_forecast_that_failed_withdraws_nothing():
    estimates = Estimates((cluster := line()).engine.view, told := Told())
    estimates.tell(forecast(cluster.engine, cluster.now), cluster.now)
    for seconds in (1, 60):
        estimates.tell(Forecast({}, {}), cluster.now + seconds)
    assert len(told) == 2


def test_long_line_is_told_slowly_from_the_front():
    waiting = [gang(f"g{n}", 1, gpus=8, created=START + n, rare=lasting(HOUR)) for n in range(40)]
    tell = telling(cluster := given(nodes(1), tenant(), *waiting).wait(60))
    assert list(tell()) == [f"g{n}" for n in range(21)]
    cluster.wait(3)
    assert list(tell()) == ["g21", "g22", "g23"]


def test_long_line_has_its_estimates_withdrawn_at_the_same_pace():
    waiting = [gang(f"g{n}", 1, gpus=8, created=START + n, rare=lasting(HOUR)) for n in range(40)]
    tell = telling(cluster := given(nodes(1), tenant(), *waiting).wait(60))
    tell()
    cluster.wait(60)
    tell()
    cluster.put(tenant(0)).wait()
    assert tell() == {}
    cluster.wait(60)
    assert list(tell()) == [f"g{n}" for n in range(21)]
