import pytest
from msgspec.structs import replace

from extender.core.api.events import Mode, Observed
from extender.core.api.records import DeviceClaim, Dialect, Group, Pod, Readable
from extender.core.api.settings import Settings
from extender.core.engine import Engine
from extender.kube import resources
from extender.server.driver import Driver
from extender.server.metrics import Metrics
from extender.server.sink import Sink
from tests.server.fakes import BUSY, NotedWrites

PODS = [Pod("ml", f"pod-{index}", f"uid-{index}", version=1) for index in range(600)]


class Scene:
    def __init__(self, tasks):
        self.observed = []
        self.driver = Driver(Engine(Settings()), tasks, NotedWrites(), Metrics(), recorder=self)
        self.cluster = self.driver.engine.view
        self.pods = Sink(self.driver, resources.PODS)

    def record(self, now, event, reply, effects):
        if isinstance(event, Observed):
            self.observed.append((list(event.put), list(event.gone)))

    def synced(self):
        self.pods.replace(iter(PODS))
        self.driver.change_mode(Mode.ACTIVE)
        self.observed.clear()
        return self


@pytest.fixture
def scene(tasks):
    return Scene(tasks)


def cut_off(records):
    yield from records
    raise BUSY


def test_first_list_goes_in_as_it_comes_and_a_second_try_removes_its_leftovers(scene):
    with pytest.raises(type(BUSY)):
        scene.pods.replace(cut_off(PODS))
    assert scene.cluster.count(Pod) == 500
    scene.pods.replace(iter(PODS[-1:]))
    assert scene.cluster.records(Pod) == PODS[-1:]


def test_what_changes_nothing_is_no_event(scene):
    scene.synced().pods.replace(iter(PODS))
    scene.pods.put(PODS[0])
    assert scene.observed == []


def test_relist_is_one_step_with_just_the_difference(scene):
    reborn = replace(PODS[1], uid="another")
    changed = [replace(pod, version=2, priority=5) for pod in PODS[3:]]
    scene.synced().pods.replace(iter([reborn, PODS[2], *changed]))
    assert scene.observed == [([reborn, *changed], PODS[:2])]


def test_relist_that_fails_changes_nothing(scene):
    with pytest.raises(type(BUSY)):
        scene.synced().pods.replace(cut_off(replace(pod, version=2, priority=5) for pod in PODS))
    assert scene.observed == []


def test_list_of_one_dialect_leaves_the_others_groups_alone(scene):
    group = Group(Dialect.VOLCANO, "ml", "train", "uid")
    Sink(scene.driver, resources.GROUPS[Dialect.VOLCANO]).replace(iter([group]))
    Sink(scene.driver, resources.GROUPS[Dialect.PLUGINS]).replace(iter([]))
    assert scene.cluster.records(Group) == [group]


def test_kind_is_readable_from_the_step_that_completes_its_list_until_it_is_withheld(scene):
    claims = [DeviceClaim("ml", f"claim-{index}", f"uid-{index}") for index in range(300)]
    mark, sink = Readable("DeviceClaim"), Sink(scene.driver, resources.DEVICE_CLAIMS)
    with pytest.raises(type(BUSY)):
        sink.replace(cut_off(claims))
    for _ in range(2):
        sink.replace(iter(claims))
    for _ in range(2):
        sink.clear()
    assert scene.observed == [
        (claims[:250], []),
        ([*claims[250:], mark], []),
        ([], [*claims, mark]),
    ]


def test_empty_list_is_readable_too_unless_its_watch_is_behind(scene):
    mark, sink = Readable("DeviceClaim"), Sink(scene.driver, resources.DEVICE_CLAIMS)
    sink.replace(iter([]))
    for is_complete in True, False, False, True:
        sink.vouch(is_complete)
    assert scene.observed == [([mark], []), ([], [mark]), ([mark], [])]
