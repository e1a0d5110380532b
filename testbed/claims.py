"""Builders of volumes, devices and their claims, and a storage driver that acts when told to."""

from typing import Any

from testbed.api import Api
from testbed.objects import HOSTNAME, Json, annotated, members, resource

DRA = "resource.k8s.io/v1"
DRIVER = "gpu.example.com"
_BOUND = {"pv.kubernetes.io/bind-completed": "yes"}
_CLAIMS = "/api/v1/persistentvolumeclaims"


def storage_class(
    name: str, provisioner: str = "kubernetes.io/no-provisioner", **more: Any
) -> Json:
    terms = {"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer", **more}
    return resource("storage.k8s.io/v1", "StorageClass", name, **terms)


LOCAL = storage_class("local")
SLOW = storage_class("slow", "disk.example.com")


def disk(name: str, home: str, key: str = HOSTNAME, size: int = 1, **spec: Any) -> Json:
    """A volume in one domain, or with no `home` in all."""
    here = {"matchExpressions": [{"key": key, "operator": "In", "values": [home]}]}
    spec = {
        "capacity": {"storage": f"{size}Gi"},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "local",
        **({} if "csi" in spec else {"hostPath": {"path": "/data"}}),
        **({"nodeAffinity": {"required": {"nodeSelectorTerms": [here]}}} if home else {}),
        **spec,
    }
    return resource("v1", "PersistentVolume", name, spec=spec)


def disk_claim(name: str, namespace: str = "default", size: int = 1, **spec: Any) -> Json:
    wish = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": f"{size}Gi"}}}
    spec = {**wish, "storageClassName": "local", **spec}
    return resource("v1", "PersistentVolumeClaim", name, namespace, spec=spec)


def promised_disk(name: str, home: str, namespace: str = "default", **details: Any) -> list[Json]:
    """A volume and a claim that name each other, for the volume controller to bind."""
    volume = disk(name, home, claimRef={"namespace": namespace, "name": name}, **details)
    modes = volume["spec"]["accessModes"]
    return [volume, disk_claim(name, namespace, volumeName=name, accessModes=modes)]


def bound_disk(name: str, home: str, **details: Any) -> list[Json]:
    """Only where no volume controller runs: it would call the claim lost."""
    volume, claim = promised_disk(name, home, **details)
    return [volume, annotated(claim, _BOUND)]


def mount(*claims: str) -> list[Json]:
    return [{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in claims]


def with_disks(pods: list[Json], of_class: str = "local", size: int = 1) -> list[Json]:
    """An unbound claim for each pod, and then the pods."""
    claims = []
    for item in pods:
        name, namespace = item["metadata"]["name"], item["metadata"]["namespace"]
        item["spec"]["volumes"] = mount(name)
        claims.append(disk_claim(name, namespace, size, storageClassName=of_class))
    return [*claims, *pods]


def behind_a_slow_volume(group: str, count: int, **details: Any) -> list[Json]:
    """Members of which all but the first are parked until `provision` has been called."""
    first, *others = members(group, count, **details)
    return [SLOW, *with_disks([first], "slow"), *others]


def provision(api: Api) -> None:
    """Make and bind a volume for each claim that kube-scheduler has chosen a node for."""
    for claim in api.items(_CLAIMS):
        metadata, spec = claim["metadata"], claim["spec"]
        home = metadata.get("annotations", {}).get("volume.kubernetes.io/selected-node")
        if home and not spec.get("volumeName"):
            name = f"pvc-{metadata['uid']}"
            ref = {field: metadata[field] for field in ("namespace", "name", "uid")}
            terms = {field: spec[field] for field in ("storageClassName", "accessModes")}
            is_local = "ReadWriteMany" not in spec["accessModes"]
            api.create(disk(name, home if is_local else "", claimRef=ref, **terms))
            change = {"metadata": {"annotations": _BOUND}, "spec": {"volumeName": name}}
            api.patch({**claim, "apiVersion": "v1", "kind": "PersistentVolumeClaim"}, change)


def selectors(expression: str) -> Json:
    return {"selectors": [{"cel": {"expression": expression}}]} if expression else {}


def device_class(name: str = "gpu", driver: str = DRIVER, **spec: Any) -> Json:
    spec = {**selectors(f"device.driver == '{driver}'"), **spec}
    return resource(DRA, "DeviceClass", name, spec=spec)


def device_slice(home: str, count: int, driver: str = DRIVER, **device: Any) -> Json:
    """The devices of one node, or with no `home` devices that every node can reach."""
    spec = {
        "driver": driver,
        "pool": {"name": home or "shared", "generation": 1, "resourceSliceCount": 1},
        "devices": [{"name": f"device-{index}", **device} for index in range(count)],
        **({"nodeName": home} if home else {"allNodes": True}),
    }
    return resource(DRA, "ResourceSlice", home or "shared", spec=spec)


def exactly(count: int = 1, where: str = "", of_class: str = "gpu") -> Json:
    """A request for so many devices, or with 0 for all; `where` is a CEL selector."""
    amount = {"count": count} if count else {"allocationMode": "All"}
    return {"deviceClassName": of_class, **amount, **selectors(where)}


def _claim_spec(alternatives: tuple[Json, ...]) -> Json:
    named = [{"name": f"choice-{index}", **each} for index, each in enumerate(alternatives)]
    request = {"exactly": alternatives[0]} if len(named) == 1 else {"firstAvailable": named}
    return {"devices": {"requests": [{"name": "devices", **request}]}}


def device_claim(name: str, *alternatives: Json, namespace: str = "default") -> Json:
    return resource(DRA, "ResourceClaim", name, namespace, spec=_claim_spec(alternatives))


def device_template(name: str, *alternatives: Json, namespace: str = "default") -> Json:
    spec = {"spec": _claim_spec(alternatives)}
    return resource(DRA, "ResourceClaimTemplate", name, namespace, spec=spec)


def from_template(name: str) -> list[Json]:
    return [{"name": "devices", "resourceClaimTemplateName": name}]


def sharing(claim: str) -> list[Json]:
    return [{"name": "devices", "resourceClaimName": claim}]


def allocated_claims(api: Api) -> list[str]:
    claims = api.items(f"/apis/{DRA}/resourceclaims")
    return [each["metadata"]["name"] for each in claims if each["status"].get("allocation")]
