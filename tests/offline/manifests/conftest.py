import pytest

from extender.offline.manifests import load
from tests.offline.manifests.written import save


@pytest.fixture
def loaded(tmp_path):
    """Saves manifests as cluster.yaml and loads them."""
    return lambda *manifests: load([save(tmp_path / "cluster.yaml", *manifests)])
