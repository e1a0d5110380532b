"""A new list against the cache."""

from types import SimpleNamespace

import pytest

from extender.core.api.records import Pod
from extender.kube.resources import WATCHED
from extender.server.sink import Sink
from tests.core.given import given, pod


@pytest.mark.parametrize("kept", [slice(0), slice(1), slice(1, None, 3), slice(None)])
def test_exactly_the_pods_that_a_new_list_lacks_are_gone(kept):
    pods = [pod(f"pod-{n}", node="node-0") for n in range(2500)]
    cluster = given(pods)
    driver = SimpleNamespace(engine=cluster.engine, handle=cluster.send)
    Sink(driver, next(each for each in WATCHED if each.kind is Pod)).replace(iter(pods[kept]))
    left = cluster.engine.view.records(Pod)
    assert {each.name for each in left} == {each.name for each in pods[kept]}
