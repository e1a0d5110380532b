"""Controllers that know nothing of gangs, with a PodGroup that their user writes."""

import pytest

from tests.workloads.written import Cluster, Workload, loner, nodes


@pytest.mark.parametrize(
    ("file", "created", "says"),
    [
        pytest.param("kueue-stateful-set", 1, "1 of 3", id="StatefulSet in order"),
        pytest.param("kueue-job", 2, "2 of 4", id="parallelism below minMember"),
    ],
)
def test_gang_whose_controller_waits_for_its_first_pods_holds_nothing(file, created, says):
    made = Workload(file)
    cluster = Cluster(nodes(1), made.one("group"), made.many("worker", created), loner())
    assert cluster.running == ["loner"]
    assert f"{says} members exist" in cluster.refusal("a-0")
