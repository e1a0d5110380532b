"""The Helm chart on the real API server."""

import copy
from signal import SIGTERM

from testbed import crds
from testbed.objects import members, nodes, pod_group, resource
from testbed.rig import run
from testbed.waiting import wait_until
from tests.e2e.replica import may, replica, serves_pod_groups
from tests.manifests.helm import CHART, Helm

CRD = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
QUEUE_CRD = resource(*CRD, "gangqueues.gang-extender.io")
QUEUE = resource("gang-extender.io/v1alpha1", "GangQueue", "red", spec={"namespaces": ["default"]})


def test_release_schedules_and_records_and_its_gangs_and_queues_outlive_it(bare):
    helm = Helm(bare.dir, f"--kubeconfig={bare.kubeconfig}", "--namespace=gangs")
    viewer = "--set=viewers[0].kind=User,viewers[0].name=ada"
    helm("install", "gangs", CHART, "--create-namespace")
    helm("upgrade", "gangs", CHART, viewer, "--set=record.enabled=true,dashboard.enabled=true")
    assert wait_until(lambda: may(bare, "ada", "get", "pods/proxy", "any", "gangs"), 8)
    leases = "leases.coordination.k8s.io"  # By these the plugin finds the namespace.
    assert wait_until(lambda: may(bare, "ada", "list", leases, "gang-scheduler"), 8)
    assert not may(bare, "ada", "list", leases)
    serves_pod_groups(bare)
    with replica(bare, "only", namespace="gangs") as pod:
        pod.start_scheduler()
        pod.start_extender()
        bare.create(*nodes(2), QUEUE, group := pod_group("train", 2))
        bare.create(*members("train", 2, gpus=8, schedulerName="gang-scheduler"))
        bare.expect("train", 2, within=40)
        assert wait_until(lambda: pod.passes("readinessProbe") and pod.passes("livenessProbe"), 20)
        assert bare.kill(pod.extender, SIGTERM) == 0
        assert run("replay", pod.volume("recordings") / "only.jsonl").returncode == 0

    def uids():
        return [bare.get(one)["metadata"]["uid"] for one in (group, QUEUE)]

    before = uids()
    helm("uninstall", "gangs")
    assert bare.items("/apis/apps/v1/deployments") == []
    assert uids() == before
    helm("install", "gangs", CHART)
    assert helm("get", "manifest", "gangs").count("kind: CustomResourceDefinition") == 2
    helm("upgrade", "gangs", CHART, "--set=crds.podGroup=false,crds.gangQueue=false")
    assert uids() == before


def test_crd_that_is_there_already_is_never_touched(bare):
    helm = Helm(bare.dir, f"--kubeconfig={bare.kubeconfig}", "--namespace=gangs")
    theirs = copy.deepcopy(crds.PLUGINS)
    theirs["spec"]["names"]["shortNames"] = ["theirs"]
    theirs["metadata"].setdefault("annotations", {})["meta.helm.sh/release-name"] = "gangs"
    theirs["metadata"]["annotations"]["meta.helm.sh/release-namespace"] = "elsewhere"
    bare.install_crd(theirs)
    before = bare.get(theirs)
    helm("install", "gangs", CHART, "--create-namespace")
    helm("upgrade", "gangs", CHART)
    helm("uninstall", "gangs")
    assert bare.get(theirs) == before
    assert bare.get(QUEUE_CRD)
