"""What the kubelet would learn from the Deployment's probes of kube-scheduler."""

import re
import socket
from signal import SIGSTOP

import pytest

from testbed import objects
from testbed.rig import Rig
from testbed.waiting import wait_until
from tests.e2e.replica import NAMESPACE, install, replica
from tests.e2e.test_old_kubernetes import programs as oldest  # noqa: F401

ONLY_THE_SCHEDULER_LISTS = "^GET /api/v1/replicationcontrollers"
ONLY_THE_EXTENDER_LISTS = "^GET /apis/scheduling.x-k8s.io/v1alpha1/podgroups"
BID = "^POST .*/leases"


@pytest.fixture(params=["programs", "oldest"])
def pod(request):
    """The oldest kube-scheduler has no /readyz."""
    with Rig(programs=request.getfixturevalue(request.param)) as cluster:
        install(cluster)
        with replica(cluster, "only") as pod:
            yield pod


def scheduler_pod(name):
    one = objects.pod(name, namespace=NAMESPACE, nodeName="control-plane")
    one["spec"]["serviceAccountName"] = "gang-scheduler"
    return objects.labelled(one, {"app.kubernetes.io/name": "gang-scheduler"})


def is_spared_until_a_standby_is_ready(pod):
    lenient = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": None}}}
    pod.cluster.patch(objects.resource("v1", "Namespace", NAMESPACE), lenient)
    pod.cluster.create(scheduler_pod(socket.gethostname()), standby := scheduler_pod("standby"))
    assert not pod.probe("scheduler", "livenessProbe")
    pod.cluster.patch(standby, {"status": {"conditions": [{"type": "Ready", "status": "True"}]}})
    assert "kube-scheduler leads" in pod.probe("scheduler", "livenessProbe")


def test_scheduler_is_ready_once_it_has_synced_and_live_unless_it_is_stuck(pod):
    def becomes(probe, fault):
        def holds():
            found = pod.probe("scheduler", probe)
            return fault in found if fault else not found

        assert wait_until(holds, 40, 0.2), pod.probe("scheduler", probe)

    unsynced = pod.network.harm(ONLY_THE_SCHEDULER_LISTS, status=404)
    syncing = pod.network.harm(ONLY_THE_EXTENDER_LISTS, status=503)
    outvoted = pod.network.harm(BID, status=503)
    pod.start_scheduler()
    pod.start_extender()
    becomes("livenessProbe", "")  # On a large cluster, both need time.
    assert wait_until(lambda: unsynced.hits, 20)
    assert "sync" in pod.probe("scheduler", "readinessProbe")

    unsynced.times = 0
    becomes("readinessProbe", "")  # A standby is ready too.

    outvoted.times = 0
    becomes("livenessProbe", "kube-scheduler leads, but its extender cannot answer")
    if re.fullmatch(r"[a-z0-9][-a-z0-9.]*", socket.gethostname()):  # Else no pod can have the name.
        is_spared_until_a_standby_is_ready(pod)
    syncing.times = 0
    pod.becomes("active", within=40)
    assert pod.passes("readinessProbe") and pod.passes("livenessProbe")

    pod.cluster.running[pod.scheduler].send_signal(SIGSTOP)
    assert pod.probe("scheduler", "livenessProbe", timeout=0.5)
    pod.cluster.kill(pod.scheduler)
    becomes("livenessProbe", "cannot ask kube-scheduler")
