"""The list of gangs as people get it: with the counts of this moment, and with start estimates."""

from extender.core.explain.pictures import GangView
from extender.core.forecast import Forecast
from extender.server.driver import Driver
from extender.server.tasks import pause


def current_gangs(driver: Driver, forecast: Forecast) -> list[GangView]:
    """Calls are answered between any two that wait, so a gang may be gone by its turn."""
    found = []
    for listed in driver.engine.view.gangs(driver.now()):
        gang: GangView | None = listed
        if listed.place:
            pause()
            gang = driver.engine.view.gang(listed.name, driver.now())
        if gang:
            found.append(forecast.added_to(gang, driver.now()))
    return found
