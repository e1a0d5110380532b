from types import SimpleNamespace

import pytest

from extender.core.api.events import Mode
from extender.server.modes import Modes


@pytest.mark.parametrize(
    ("mode", "age", "ready"),
    [
        (Mode.ACTIVE, 61, True),
        (Mode.STALE, 0, False),
        (Mode.STANDBY, 0, True),
        (Mode.STANDBY, 61, False),
    ],
)
def test_readiness_never_runs_ahead_of_what_filter_answers(mode, age, ready):
    driver = SimpleNamespace(engine=SimpleNamespace(mode=mode))
    informers = SimpleNamespace(age=lambda: age, laggard=lambda: "pods: 503")
    assert (Modes(driver, informers, None, stale_after=60).unready() == "") is ready


@pytest.mark.parametrize("mode", Mode)
@pytest.mark.parametrize("objection", ["", "the Lease is held by another"])
def test_scheduler_is_in_the_way_only_while_it_leads_beside_an_extender_that_syncs(mode, objection):
    driver = SimpleNamespace(engine=SimpleNamespace(mode=mode))
    informers = SimpleNamespace(laggard=lambda: "pods: 503")
    modes = Modes(driver, informers, SimpleNamespace(objection=lambda: objection), stale_after=60)
    assert bool(modes.obstruction()) is (mode is Mode.SYNCING and not objection)
