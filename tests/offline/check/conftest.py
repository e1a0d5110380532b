import pytest

from extender.offline.check.findings import check, outlook
from extender.offline.manifests import load
from tests.offline.manifests.written import save


@pytest.fixture
def checked(tmp_path):
    def run(*manifests, only=None, **overrides):
        path = save(tmp_path / "cluster.yaml", *manifests)
        return check(load([path], outlook(overrides, only)), overrides, only)

    return run
