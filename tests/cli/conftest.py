"""A staged extender for `gangs` and `explain`."""

import pytest

from tests.core.given import gang, given, group, members, nodes, occupants
from tests.server.staged import staged


@pytest.fixture(scope="module")
def url():
    cluster = given(nodes(4), occupants(1), gang("old", 1, gpus=8, on=["node-1"]))
    cluster.put(gang("first", 3, gpus=8)).wait(3700).put(gang("second", 4, gpus=8)).wait(65)
    with staged(cluster.put(group("few", 3), members("few", 1))) as url:
        yield url
