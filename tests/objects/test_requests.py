import pytest

from tests.objects.written import container, pod, sidecar

GI = 2**30


def requests(**spec):
    record = pod(**spec)
    assert record.problem == ""
    return dict(record.shape.requests)


def test_containers_are_summed_before_rounding():
    halves = [container(name, cpu="500u", memory="500m") for name in "ab"]
    assert requests(containers=halves) == {"cpu": 1, "memory": 1}


def test_init_containers_count_by_their_peak_in_each_resource():
    inits = [container("a", cpu="4"), container("b", cpu="3", memory="1Gi")]
    found = requests(initContainers=inits, containers=[container(cpu="1", memory="2Gi")])
    assert found == {"cpu": 4000, "memory": 2 * GI}


@pytest.mark.parametrize(
    ("inits", "cpu"),
    [
        ([sidecar(cpu="2")], 3000),
        ([sidecar(cpu="2"), container("init", cpu="4")], 6000),
        ([container("init", cpu="4"), sidecar(cpu="2")], 4000),
    ],
)
def test_sidecar_adds_to_everything_that_starts_after_it(inits, cpu):
    assert requests(initContainers=inits, containers=[container(cpu="1")]) == {"cpu": cpu}


def test_pod_level_requests_replace_only_cpu_memory_and_hugepages():
    main = container(cpu="1", memory="1Gi", **{"hugepages-2Mi": "2Mi", "a.io/gpu": "1"})
    whole = {"requests": {"cpu": "3", "hugepages-2Mi": "1Gi", "a.io/gpu": "8"}}
    found = requests(containers=[main], resources=whole)
    assert found == {"cpu": 3000, "memory": GI, "hugepages-2Mi": GI, "a.io/gpu": 1}


def test_overhead_comes_on_top_of_pod_level_requests():
    found = requests(
        resources={"requests": {"cpu": "3"}}, overhead={"cpu": "250m", "memory": "1Gi"}
    )
    assert found == {"cpu": 3250, "memory": GI}


def test_limits_are_not_requests():
    assert requests(containers=[{"resources": {"limits": {"cpu": "1"}}}]) == {}


def test_resize_takes_the_larger_of_spec_and_status_in_each_resource():
    status = {"containerStatuses": [container(cpu="4", memory="1Gi")]}
    found = requests(containers=[container(cpu="1", memory="2Gi")], status=status)
    assert found == {"cpu": 4000, "memory": 2 * GI}


def test_resize_counts_what_is_allocated_but_not_yet_applied():
    status = {"containerStatuses": [container(cpu="1") | {"allocatedResources": {"cpu": "3"}}]}
    assert requests(containers=[container(cpu="2")], status=status) == {"cpu": 3000}


@pytest.mark.parametrize(
    ("verdict", "cpu"),
    [
        ({"conditions": [{"type": "PodResizePending", "reason": "Infeasible"}]}, 1000),
        ({"conditions": [{"type": "PodResizePending", "reason": "Deferred"}]}, 64_000),
        ({"resize": "Infeasible"}, 1000),
    ],
)
def test_infeasible_resize_takes_no_more_room(verdict, cpu):
    status = {"containerStatuses": [container(cpu="1")]} | verdict
    assert requests(containers=[container(cpu="64")], status=status) == {"cpu": cpu}


def test_containers_resized_in_opposite_directions_count_by_their_totals():
    status = {"containerStatuses": [container("a", cpu="1"), container("b", cpu="3")]}
    swapped = [container("a", cpu="3"), container("b", cpu="1")]
    assert requests(containers=swapped, status=status) == {"cpu": 4000}


@pytest.mark.parametrize(("reason", "cpu"), [("Infeasible", 2000), ("Deferred", 64_000)])
def test_infeasible_pod_level_resize_takes_no_more_room(reason, cpu):
    status = {
        "conditions": [{"type": "PodResizePending", "reason": reason}],
        "resources": {"requests": {"cpu": "1"}},
        "allocatedResources": {"cpu": "2"},
    }
    assert requests(resources={"requests": {"cpu": "64"}}, status=status) == {"cpu": cpu}


def test_pods_whose_infeasible_resizes_left_them_different_room_differ_in_shape():
    refused = {"conditions": [{"type": "PodResizePending", "reason": "Infeasible"}]}
    for held in (1, 2):
        status = refused | {"resources": {"requests": {"cpu": held}}}
        assert requests(resources={"requests": {"cpu": "64"}}, status=status) == {
            "cpu": held * 1000
        }


def test_sidecars_are_resized_and_other_init_containers_are_not():
    status = {"initContainerStatuses": [container("init", cpu="9"), container("sidecar", cpu="3")]}
    inits = [container("init", cpu="1"), sidecar(cpu="1")]
    assert requests(initContainers=inits, status=status) == {"cpu": 3000}


def test_bad_request_is_named_each_time_and_the_others_still_take_room():
    for _ in range(2):
        record = pod(containers=[container(cpu="lots", memory="1Gi")])
        assert record.problem == 'cpu request "lots" is not a quantity'
        assert record.shape.requests == (("memory", GI),)
