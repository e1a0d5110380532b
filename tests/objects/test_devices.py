import pytest

from extender.core.api.records import Device, DeviceId, DeviceRequest
from extender.objects.devices import decode_device_claim, decode_device_class, decode_device_slice
from tests.objects.claimed import NODES, OWNED
from tests.objects.written import raw

GPU = {"deviceClassName": "gpu"}


def claim(*requests, metadata=None, status=None, **devices):
    spec = {"devices": {"requests": requests} | devices}
    body = {"metadata": {"name": "x"} | (metadata or {}), "spec": spec, "status": status or {}}
    return decode_device_claim(raw(body))


def device_slice(**spec):
    return decode_device_slice(raw({"metadata": {"name": "x"}, "spec": {"driver": "d.io"} | spec}))


def device(**fields):
    return device_slice(devices=[{"name": "g"} | fields]).devices[0]


def test_class_keeps_its_selectors_and_extended_resource():
    spec = {"selectors": [{"cel": {"expression": "true"}}], "extendedResourceName": "a.io/gpu"}
    meta = {"name": "x", "creationTimestamp": "1970-01-01T00:01:00Z"}
    found = decode_device_class(raw({"metadata": meta, "spec": spec}))
    assert (found.selectors, found.extended_resource, found.created) == (("true",), "a.io/gpu", 60)


def test_slice_keeps_its_pool_and_its_nodes():
    local = device_slice(nodeName="n", pool={"name": "p", "generation": 3, "resourceSliceCount": 2})
    assert (local.node, local.pool, local.generation, local.slices_in_pool) == ("n", "p", 3, 2)
    assert device_slice(nodeSelector=NODES).nodes
    assert device_slice(allNodes=True).nodes is None


def test_names_without_a_domain_are_in_the_driver_s():
    attributes = {
        "z": {"int": 0},
        "a.io/b": {"bool": False},
        "s": {"string": ""},
        "v": {"version": "1.2.3"},
    }
    assert device(attributes=attributes, capacity={"memory": {"value": "80Gi"}}) == Device(
        "g",
        (("a.io/b", False), ("d.io/s", ""), ("d.io/z", 0)),
        (("d.io/v", "1.2.3"),),
        (("d.io/memory", str(80 * 2**30 * 10**9)),),
    )


def test_sharing_never_turns_a_truth_into_a_number():
    values = [
        device(attributes={"a": each}).attributes[0][1] for each in ({"int": 1}, {"bool": True})
    ]
    assert list(map(type, values)) == [int, bool]


def test_devices_share_all_but_what_tells_them_apart():
    def gpu(uuid):
        attributes = {"model": {"string": "H100"}, "uuid": {"string": uuid}}
        return device(attributes=attributes, capacity={"memory": {"value": "80Gi"}})

    assert gpu("1") is gpu("1")
    assert gpu("1").attributes[0] is gpu("2").attributes[0]
    assert gpu("1").capacities is gpu("2").capacities


@pytest.mark.parametrize(
    "fields",
    [
        {"taints": [{"effect": "NoSchedule"}]},
        {"consumesCounters": [{"counterSet": "a"}]},
        {"bindingConditions": ["Attached"]},
        {"nodeName": "n"},
        {"nodeSelector": NODES},
        {"allNodes": True},
        {"attributes": {"a": {"ints": [1]}}},
        {"taints": "damaged"},
    ],
)
def test_device_that_cannot_simply_be_counted_is_irregular(fields):
    assert device(**fields).is_irregular


def test_harmless_taint_and_sharing_are_not_irregular():
    found = device(taints=[{"effect": "None"}], allowMultipleAllocations=True)
    assert (found.is_irregular, found.is_shareable) == (False, True)


def test_each_request_lists_its_alternatives():
    chosen = GPU | {"count": 2, "selectors": [{"cel": {"expression": "true"}}]}
    record = claim(
        {"exactly": GPU | {"adminAccess": True}},
        {"firstAvailable": [chosen, GPU | {"allocationMode": "All"}]},
    )
    assert record.requests == (
        (DeviceRequest("gpu", is_admin=True),),
        (DeviceRequest("gpu", ("true",), 2), DeviceRequest("gpu", count=0)),
    )
    assert not record.is_constrained


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        ({"exactly": GPU | {"allocationMode": "Some"}}, 'allocationMode "Some" is not one of'),
        ({"exactly": GPU | {"count": -1}}, "count -1 is negative"),
        (GPU, "exactly or firstAvailable is missing"),
    ],
)
def test_request_that_is_not_understood_is_a_problem_and_takes_nothing(request_, problem):
    record = claim({"name": "r"} | request_)
    assert record.problem.startswith(f'request "r": {problem}')
    assert record.requests == ()


def test_constraints_and_parts_of_devices_constrain_a_claim():
    assert claim(constraints=[{"matchAttribute": "a.io/b"}]).is_constrained
    assert claim({"exactly": GPU | {"capacity": {"requests": {"memory": "1"}}}}).is_constrained


def test_allocation_leaves_out_admin_access_and_says_who_made_it():
    given = {"driver": "d", "pool": "p", "device": "a"}
    results = [given, given | {"device": "b", "adminAccess": True}]
    status = {"allocation": {"devices": {"results": results}}, "reservedFor": [{"uid": "u"}]}
    record = claim(status=status)
    assert (record.allocation.devices, record.reserved_for) == ((DeviceId("d", "p", "a"),), ("u",))
    assert (record.allocation.nodes, record.allocation.is_schedulers) == (None, False)
    protected = {"finalizers": ["resource.kubernetes.io/delete-protection"]}
    assert claim(metadata=protected, status=status).allocation.is_schedulers


def test_claim_for_extended_resources_names_its_pod():
    marked = {"annotations": {"resource.kubernetes.io/extended-resource-claim": "true"}}
    assert (claim(metadata=OWNED).owner, claim(metadata=OWNED).extended_for) == ("uid-p", "")
    assert claim(metadata=OWNED | marked).extended_for == "p"
