import pytest

from extender.server.tasks import Tasks
from tests.server.scripted import serving


@pytest.fixture
def extender():
    """Not started yet. Its API server has two nodes of 8 GPUs."""
    with serving() as extender:
        yield extender


@pytest.fixture
def tasks():
    tasks = Tasks()
    yield tasks
    assert tasks.failure is None
