"""What the reference cluster gains with claims: 50,000 bound volumes and 40,000 devices.

The first 50,000 pods after the waiting members mount a volume each. Of the 8 devices of a node,
each of 4 is claimed by a pod there.
"""

import json

from benchmarks import reference
from testbed import claims
from testbed.objects import resource

VOLUMES, DEVICES_A_NODE, CLAIMED = 50_000, 8, 20_000
FIRST = reference.NODES
"""The index of the first pod with a claim."""
DRIVER, DISK_DRIVER = "gpu.nvidia.com", "disk.example.com"


def _owner(index):
    return json.loads(reference.pod_json(FIRST + index))["metadata"]


def pod_json(index):
    item, number = reference.pod_json(index), index - FIRST
    if 0 <= number < VOLUMES:
        mount = b'{"name":"data","persistentVolumeClaim":{"claimName":"data-%d"}},' % number
        item = item.replace(b'"volumes":[', b'"volumes":[' + mount)
    return with_device(item, f"gpu-{number}") if 0 <= number < CLAIMED else item


def with_device(item, claim):
    wish = b'"resourceClaims":[{"name":"gpu","resourceClaimTemplateName":"gpu"}],'
    made = b'"resourceClaimStatuses":[{"name":"gpu","resourceClaimName":"%s"}],' % claim.encode()
    item = item.replace(b'"spec":{', b'"spec":{' + wish)
    return item.replace(b'"status":{', b'"status":{' + made)


def _disk(index):
    name, zone = f"pvc-{reference.uid(2**50 + index)}", f"zone-{index % 3}"
    source = {"driver": DISK_DRIVER, "volumeHandle": name}
    ref = {"namespace": reference.namespace_of(FIRST + index), "name": f"data-{index}"}
    return claims.disk(name, zone, "topology.kubernetes.io/zone", csi=source, claimRef=ref)


def volume_json(index):
    return reference.stamped({**_disk(index), "status": {"phase": "Bound"}})


def volume_claim_json(index):
    volume = _disk(index)
    claim = claims.disk_claim(**volume["spec"]["claimRef"], volumeName=volume["metadata"]["name"])
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return reference.stamped({**claim, "status": {"phase": "Bound"}})


def csi_node_json(index):
    driver = {"name": DISK_DRIVER, "nodeID": str(index), "allocatable": {"count": 25}}
    spec = {"drivers": [driver]}
    return reference.stamped(resource("storage.k8s.io/v1", "CSINode", f"node-{index}", spec=spec))


def slice_json(index):
    """With the attributes that NVIDIA's driver publishes."""
    item = claims.device_slice(f"node-{index}", DEVICES_A_NODE, DRIVER)
    for number, device in enumerate(item["spec"]["devices"]):
        texts = {"type": "gpu", "productName": "NVIDIA H100 80GB HBM3", "architecture": "Hopper"}
        texts |= {"brand": "Nvidia", "pciBusID": f"0000:{number:02x}:00.0"}
        texts["uuid"] = f"GPU-{reference.uid(2**60 + index * DEVICES_A_NODE + number)}"
        versions = {"driverVersion": "580.65.6", "cudaComputeCapability": "9.0.0"}
        device["attributes"] = {name: {"string": text} for name, text in texts.items()}
        device["attributes"] |= {name: {"version": text} for name, text in versions.items()}
        device["capacity"] = {"memory": {"value": "80Gi"}}
    return reference.stamped(item)


def class_json(index):
    kind = ("gpu", "mig", "vfio")[index]
    where = f"device.driver == '{DRIVER}' && device.attributes['{DRIVER}'].type == '{kind}'"
    return reference.stamped(claims.device_class(kind, **claims.selectors(where)))


def unallocated(name, owner):
    item = claims.device_claim(name, claims.exactly(), namespace=owner["namespace"])
    pod = {"apiVersion": "v1", "kind": "Pod", "name": owner["name"], "uid": owner["uid"]}
    item["metadata"]["ownerReferences"] = [{**pod, "controller": True}]
    return item


def device_claim_json(index):
    owner, host = _owner(index), f"node-{index % reference.NODES}"
    device = {"driver": DRIVER, "pool": host, "device": f"device-{index // reference.NODES}"}
    there = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [host]}]}
    allocation = {
        "devices": {"results": [{"request": "devices", **device}]},
        "nodeSelector": {"nodeSelectorTerms": [there]},
    }
    users = [{"resource": "pods", "name": owner["name"], "uid": owner["uid"]}]
    status = {"allocation": allocation, "reservedFor": users}
    return reference.stamped({**unallocated(f"gpu-{index}", owner), "status": status})


LISTS = {
    "/api/v1/namespaces": (0, None),
    "/api/v1/persistentvolumeclaims": (VOLUMES, volume_claim_json),
    "/api/v1/persistentvolumes": (VOLUMES, volume_json),
    "/apis/storage.k8s.io/v1/storageclasses": (0, None),
    "/apis/storage.k8s.io/v1/csinodes": (reference.NODES, csi_node_json),
    "/apis/storage.k8s.io/v1/csidrivers": (0, None),
    f"/apis/{claims.DRA}/resourceclaims": (CLAIMED, device_claim_json),
    f"/apis/{claims.DRA}/resourceslices": (reference.NODES, slice_json),
    f"/apis/{claims.DRA}/deviceclasses": (3, class_json),
}
"""By path: how many objects, and each one's JSON."""
