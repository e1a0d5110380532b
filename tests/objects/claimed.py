"""One object of each kind that bears on claims and relations, with every field that is read."""

from extender.objects import devices, storage
from extender.objects.namespaces import decode_namespace
from extender.objects.pods import decode_pod
from tests.objects.written import REQUIRED

EXPRESSION = {"key": "a", "operator": "In", "values": ["b"]}
SELECTOR = {"matchLabels": {"c": "d"}, "matchExpressions": [EXPRESSION]}
NODES = {"nodeSelectorTerms": [{"matchExpressions": [EXPRESSION], "matchFields": [EXPRESSION]}]}
OWNED = {"ownerReferences": [{"kind": "Pod", "name": "p", "uid": "uid-p", "controller": True}]}

_META = {"name": "x", "labels": {"topology.kubernetes.io/zone": "a"}, "finalizers": ["f"]} | OWNED
_TERM = {"labelSelector": SELECTOR, "topologyKey": "zone", "matchLabelKeys": ["e"]}
_AFFINITY = _TERM | {"namespaces": ["n"], "namespaceSelector": {}, "mismatchLabelKeys": ["e"]}
_SPREAD = _TERM | {"whenUnsatisfiable": "DoNotSchedule", "maxSkew": 2, "minDomains": 2}
_DISK = {"storageClassName": "s", "accessModes": ["ReadWriteOnce"], "volumeMode": "Block"}
_CEL = [{"cel": {"expression": "true"}}]
_WISH = {"deviceClassName": "c", "selectors": _CEL, "allocationMode": "ExactCount", "count": 2}
_DEVICE = {
    "name": "d",
    "attributes": {"a": {"int": 1}, "b": {"bool": True}, "c": {"string": ""}, "d": {"version": ""}},
    "capacity": {"memory": {"value": "1Gi"}},
    "taints": [{"effect": "None"}],
}
_RESULT = {"driver": "d", "pool": "p", "device": "e", "adminAccess": False}

_BODIES = {
    decode_pod: {
        "spec": {
            "affinity": {"podAntiAffinity": {REQUIRED: [_AFFINITY]}},
            "topologySpreadConstraints": [_SPREAD],
            "volumes": [{"name": "v", "ephemeral": {}}],
            "resourceClaims": [{"name": "g", "resourceClaimTemplateName": "t"}],
        },
        "status": {"resourceClaimStatuses": [{"name": "g", "resourceClaimName": "x-g"}]},
    },
    decode_namespace: {},
    storage.decode_volume_claim: {
        "spec": _DISK | {"resources": {"requests": {"storage": "1Gi"}}, "selector": SELECTOR},
    },
    storage.decode_volume: {
        "spec": _DISK
        | {"capacity": {"storage": 1}, "nodeAffinity": {"required": NODES}, "csi": {"driver": "d"}},
        "status": {"phase": "Available"},
    },
    storage.decode_storage_class: {
        "provisioner": "d",
        "allowedTopologies": [{"matchLabelExpressions": [EXPRESSION]}],
    },
    storage.decode_csi_node: {"spec": {"drivers": [{"name": "d", "allocatable": {"count": 1}}]}},
    storage.decode_csi_driver: {"spec": {"storageCapacity": True}},
    devices.decode_device_class: {"spec": {"selectors": _CEL, "extendedResourceName": "a.io/b"}},
    devices.decode_device_slice: {
        "spec": {
            "driver": "d",
            "pool": {"name": "p", "generation": 1, "resourceSliceCount": 1},
            "nodeSelector": NODES,
            "devices": [_DEVICE],
        }
    },
    devices.decode_device_claim: {
        "spec": {"devices": {"requests": [{"exactly": _WISH}, {"firstAvailable": [_WISH]}]}},
        "status": {
            "allocation": {"devices": {"results": [_RESULT]}, "nodeSelector": NODES},
            "reservedFor": [{"uid": "uid-p"}],
        },
    },
}
CLAIMED_SAMPLES = {
    decode.__name__: (decode, {"metadata": _META} | body) for decode, body in _BODIES.items()
}
