"""Controllers that know nothing of gangs, with a PodGroup that their user writes."""

import pytest

from extender.core.api.records import Dialect
from tests.workloads.written import (
    SMALL,
    WHOLE_NODE,
    Cluster,
    annotated,
    labelled,
    node,
    nodes,
    pod,
    pod_group,
)


@pytest.mark.parametrize(
    ("owner", "created"),
    [
        pytest.param("StatefulSet/a", 1, id="StatefulSet in order"),
        pytest.param("Job/a", 2, id="parallelism below minMember"),
    ],
)
def test_gang_whose_controller_waits_for_its_first_pods_says_so_and_holds_nothing(owner, created):
    pods = [pod(f"a-{index}", WHOLE_NODE, owner, **labelled("a")) for index in range(created)]
    cluster = Cluster(nodes(1), pod_group("a", minMember=3), pods, pod("loner", WHOLE_NODE))
    assert list(cluster.running) == ["loner"]
    assert f"{created} of 3 members exist" in cluster.refusal("a-0")


def with_roles(**roles):
    return [
        pod_group("tf", dialect=Dialect.VOLCANO, minMember=3, minTaskMember=roles),
        *(pod(f"ps-{index}", SMALL, **annotated("tf", "ps")) for index in range(3)),
        *(pod(f"worker-{index}", WHOLE_NODE, **annotated("tf", "worker")) for index in range(2)),
    ]


def test_members_of_one_role_do_not_stand_in_for_another():
    cluster = Cluster(nodes(1), with_roles(ps=1, worker=2))
    assert cluster.running == {}
    cluster.apply(node("late"))
    assert len(cluster.running) == 5


def test_role_in_another_letter_case_is_named_in_the_refusal():
    cluster = Cluster(nodes(2), with_roles(ps=1, Worker=2))
    assert "minTaskMember needs 2 more of role Worker" in cluster.refusal("worker-0")
