"""A new extender under the role of the last release, which lets it read no volumes or devices."""

import json
from pathlib import Path

import yaml

from extender.kube.reflector import FORBIDDEN_SECONDS
from extender.kube.resources import FOR_CONSTRAINTS
from testbed import crds
from testbed.objects import members, nodes, pod_group, resource
from testbed.waiting import wait_until
from tests.manifests.shipped import read

RELEASED_ROLE = Path(__file__).parents[1] / "manifests" / "released-role.yaml"
RBAC = "rbac.authorization.k8s.io"


def run_as(rig, role):
    """The extender's kubeconfig comes to name a user who has this role and no other."""
    binding = resource(
        f"{RBAC}/v1",
        "ClusterRoleBinding",
        "upgraded",
        roleRef={"apiGroup": RBAC, "kind": "ClusterRole", "name": role["metadata"]["name"]},
        subjects=[{"apiGroup": RBAC, "kind": "User", "name": "upgraded"}],
    )
    rig.create(role, binding)
    config = json.loads(rig.extender_kubeconfig.read_text())
    config["users"][0]["user"]["as"] = "upgraded"
    rig.extender_kubeconfig.write_text(json.dumps(config))


def create_gang_with_a_claim(rig, name, exists=True):
    size, modes = {"storage": "1Gi"}, ["ReadWriteMany"]
    wants = {"accessModes": modes, "resources": {"requests": size}, "volumeName": name}
    offers = {"accessModes": modes, "capacity": size, "hostPath": {"path": "/data"}}
    claim = resource("v1", "PersistentVolumeClaim", name, "default", spec=wants)
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    if exists:
        rig.create(resource("v1", "PersistentVolume", name, spec=offers), claim)
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]
    rig.create(pod_group(name, 2), *members(name, 2, gpus=4, volumes=volumes))


def complaints(rig):
    return [line for line in rig.log("extender").splitlines() if "cannot read" in line]


def reason(rig, gang):
    status, text = rig.ask("GET", f"/gangs/default/{gang}")
    return json.loads(text)["reason"] if status == 200 else ""


def test_released_role_leaves_volumes_unjudged_until_the_new_role_is_applied(bare):
    bare.install_crd(crds.PLUGINS)
    run_as(bare, released := yaml.safe_load(RELEASED_ROLE.read_text()))
    bare.start()
    bare.create(*nodes(2))
    create_gang_with_a_claim(bare, "train")
    bare.expect("train", 2, within=15)
    [line] = complaints(bare)
    assert all(str(each) in line for each in FOR_CONSTRAINTS)
    assert "RBAC" in line and "unjudged" in line
    assert bare.log("extender").count("persistentvolumeclaims") == 1

    [role] = read("scheduler/extender-role.yaml")
    bare.patch(released, {"rules": role["rules"]})

    def picked_up():
        return bare.log("extender").count("now served") >= len(FOR_CONSTRAINTS)

    assert wait_until(picked_up, 2 * FORBIDDEN_SECONDS)
    create_gang_with_a_claim(bare, "lost", exists=False)
    assert wait_until(lambda: "a claim is not ready" in reason(bare, "lost"), 10)
    assert complaints(bare) == [line]
    assert "stale" not in bare.log("extender")
