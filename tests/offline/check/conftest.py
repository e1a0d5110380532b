import pytest

from extender.offline.check.findings import check
from extender.offline.manifests import load
from tests.offline.manifests.written import save


@pytest.fixture
def checked(tmp_path):
    def run(*manifests, **overrides):
        return check(load([save(tmp_path / "cluster.yaml", *manifests)]), overrides)

    return run
