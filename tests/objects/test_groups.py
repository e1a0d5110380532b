import pytest

from extender.core.api.records import Dialect, GroupStatus, Topology
from extender.objects.groups import GROUP_APIS, decode_group, status_patch
from tests.objects.written import raw


def group(dialect=Dialect.PLUGINS, *, status=None, annotations=None, **spec):
    metadata = {"name": "g", "annotations": annotations}
    return decode_group(dialect, raw({"metadata": metadata, "spec": spec, "status": status}))


@pytest.mark.parametrize("dialect", GROUP_APIS)
def test_every_dialect_becomes_the_same_record(dialect):
    rack = {"kai.scheduler/topology-required-placement": "rack"}
    record = group(dialect, minMember=3, minResources={"cpu": 2}, annotations=rack)
    assert (record.dialect, record.namespace, record.name) == (dialect, "default", "g")
    assert (record.minimum, record.resources) == (3, (("cpu", 2000),))
    assert (record.topology, record.problem) == (Topology(required="rack"), "")


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ({"minMember": 0}, "minMember 0 is not a positive number"),
        ({"minMember": -1}, "minMember -1 is not a positive number"),
        ({"minMember": "3"}, 'spec.minMember "3" is not a 32-bit whole number'),
        (
            {"minMember": 1, "minResources": {"cpu": "x"}},
            'cpu in minResources "x" is not a quantity',
        ),
        (
            {"minMember": 1, "minTaskMember": {"ps": -1}},
            'minTaskMember -1 of role "ps" is negative',
        ),
    ],
)
def test_bad_spec_is_named(spec, problem):
    assert group(Dialect.VOLCANO, **spec).problem == problem


def test_only_volcano_may_leave_out_the_minimum():
    assert group(Dialect.PLUGINS).problem == "minMember is missing; it must be a positive number"
    assert (group(Dialect.VOLCANO).minimum, group(Dialect.VOLCANO).problem) == (1, "")


@pytest.mark.parametrize(("min_member", "minimum"), [(None, 3), (0, 3), (3, 3), (5, 5)])
def test_minimum_is_at_least_the_sum_of_the_roles(min_member, minimum):
    roles = {"worker": 2, "ps": 1, "spare": 0}
    record = group(Dialect.VOLCANO, minMember=min_member, minTaskMember=roles)
    assert (record.minimum, record.problem) == (minimum, "")
    assert record.roles == (("ps", 1), ("worker", 2))


@pytest.mark.parametrize(("written", "timeout"), [(None, 0), (0, 0), (-5, 0), (10, 10)])
def test_timeout_that_is_not_positive_means_the_default(written, timeout):
    assert group(minMember=1, scheduleTimeoutSeconds=written).timeout == timeout


def test_resources_written_as_a_quota_count_once():
    quota = {"cpu": "2", "requests.cpu": "2", "limits.cpu": "8", "count/pods": "2"}
    record = group(minMember=1, minResources=quota | {"requests.a.io/gpu": "4"})
    assert record.resources == (("a.io/gpu", 4), ("cpu", 2000))


@pytest.mark.parametrize("dialect", GROUP_APIS)
@pytest.mark.parametrize(
    "status",
    [GroupStatus(), GroupStatus("Pending"), GroupStatus("Running", 1, 2, 3, 1_767_225_600)],
)
def test_status_reads_back_as_written_over_any_earlier_one(dialect, status):
    earlier = {"phase": "Failed", "running": 9, "succeeded": 9, "failed": 9}
    earlier["scheduleStartTime"] = "2020-01-01T00:00:00Z"
    merged = earlier | status_patch(dialect, status)["status"]
    stored = {key: value for key, value in merged.items() if value is not None}
    if dialect is Dialect.VOLCANO:
        status = GroupStatus(status.phase, status.running, status.succeeded, status.failed)
    assert group(dialect, minMember=1, status=stored).status == status


def test_volcano_is_sent_no_start_time():
    patch = status_patch(Dialect.VOLCANO, GroupStatus("Running", started=5))
    assert patch == {"status": {"phase": "Running", "running": 0, "succeeded": 0, "failed": 0}}


@pytest.mark.parametrize("status", [7, [], {"running": "many"}, {"scheduleStartTime": "soon"}])
def test_unreadable_status_is_no_problem_of_the_group(status):
    record = group(minMember=1, status=status)
    assert (record.status, record.problem) == (GroupStatus(), "")


def test_roles_that_sum_to_more_than_the_stated_minimum_are_ignored():
    record = group(Dialect.VOLCANO, minMember=2, minTaskMember={"worker": 2, "ps": 1})
    assert (record.minimum, record.roles, record.problem) == (2, (), "")


def test_only_volcano_has_a_priority_class():
    assert group(Dialect.VOLCANO, priorityClassName="high").priority_class == "high"
    assert group(minMember=1, priorityClassName="high").priority_class == ""


@pytest.mark.parametrize(("generation", "is_edited"), [(None, False), (1, False), (2, True)])
def test_group_is_edited_from_its_second_generation(generation, is_edited):
    body = raw({"metadata": {"name": "g", "generation": generation}})
    assert decode_group(Dialect.VOLCANO, body).is_edited is is_edited
