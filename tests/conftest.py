"""What all tests share: seeded property tests, and the stock Kubernetes programs."""

import os

import pytest
from hypothesis import settings

import testbed.programs

settings.register_profile("seeded", derandomize=True, deadline=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def programs():
    """etcd and Kubernetes. Without them a test skips, or with $REQUIRE_K8S fails."""
    try:
        return testbed.programs.find()
    except testbed.programs.Unavailable as error:
        reason = f"no control plane: {error}"
    if os.environ.get("REQUIRE_K8S"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)
