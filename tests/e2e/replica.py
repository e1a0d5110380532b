"""One pod of the installed Deployment, run as two processes on loopback.

Arguments, configuration and token come from the objects on the API server. Only what a kubelet
would provide differs: ports, the mounted file's path, and a kubeconfig that carries the token.
"""

import contextlib
import re
import ssl
import subprocess
from http.client import HTTPConnection, HTTPSConnection

import yaml

from testbed.objects import resource
from testbed.processes import free_port
from testbed.waiting import wait_until
from tests.e2e.proxy import Proxy
from tests.manifests.shipped import MANIFESTS, container

NAMESPACE = "gang-extender"
DEPLOYMENT = resource("apps/v1", "Deployment", "gang-scheduler", NAMESPACE)
LEASE = resource("coordination.k8s.io/v1", "Lease", "gang-scheduler", NAMESPACE)
VERBS_PORT, STATUS_PORT, SCHEDULER_PORT = "8888", "8889", "10259"


def kubectl(cluster, *arguments):
    access = f"--kubeconfig={cluster.kubeconfig}", f"--cache-dir={cluster.dir}/kubectl"
    command = [cluster.programs["kubectl"], *access, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    return done.stdout


def install(cluster):
    kubectl(cluster, "apply", "-k", MANIFESTS)
    assert wait_until(
        lambda: cluster.call("GET", "/apis/scheduling.x-k8s.io/v1alpha1/podgroups"), 20
    )


@contextlib.contextmanager
def replica(cluster, name):
    with Proxy(cluster) as network:
        pod = Replica(cluster, name, network)
        try:
            yield pod
        finally:
            for process in pod.scheduler, pod.extender:
                cluster.kill(process)
                print(f"--- {process}\n{cluster.log_tail(process)}")  # shown beside a failure
    assert "Traceback" not in cluster.log(pod.extender)


class Replica:
    def __init__(self, cluster, name, network):
        self.cluster = cluster
        self.network = network
        self.scheduler, self.extender = f"{name}-scheduler", f"{name}-extender"
        self._deployment = cluster.get(DEPLOYMENT)
        self._spec = self._deployment["spec"]["template"]["spec"]
        self._ports = {port: free_port() for port in (VERBS_PORT, STATUS_PORT, SCHEDULER_PORT)}
        account = (
            f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{self._spec['serviceAccountName']}"
        )
        token = cluster.call("POST", f"{account}/token", {"spec": {}})["status"]["token"]
        self._kubeconfig = network.kubeconfig(token)

    def start_scheduler(self, *flags):
        [program] = container(self._deployment, "scheduler")["command"]
        self.cluster.spawn(
            self.scheduler,
            self.cluster.programs[program],
            *self._mounted_args("scheduler"),
            "--bind-address=127.0.0.1",
            f"--authentication-kubeconfig={self._kubeconfig}",
            f"--authorization-kubeconfig={self._kubeconfig}",
            *flags,
        )

    def _mounted_args(self, name):
        [mount] = container(self._deployment, name)["volumeMounts"]
        volume = next(one for one in self._spec["volumes"] if one["name"] == mount["name"])
        files = resource("v1", "ConfigMap", volume["configMap"]["name"], NAMESPACE)
        [(file, text)] = self.cluster.get(files)["data"].items()
        config = yaml.safe_load(self._on_own_ports(text))
        config["clientConnection"]["kubeconfig"] = str(self._kubeconfig)
        folder = self.cluster.dir / f"{self.scheduler}-for-{name}"
        folder.mkdir(exist_ok=True)
        (folder / file).write_text(yaml.safe_dump(config))
        return [word.replace(mount["mountPath"], str(folder)) for word in self._args(name)]

    def start_extender(self, *flags):
        arguments = (word.replace("=:", "=127.0.0.1:") for word in self._mounted_args("extender"))
        access = f"--kubeconfig={self._kubeconfig}"
        self.cluster.spawn(self.extender, *self.cluster.command, *arguments, access, *flags)

    def passes(self, probe):
        """Whether both containers pass their probe of this name."""
        for one in self._spec["containers"]:
            get = one[probe]["httpGet"]
            port = next(p["containerPort"] for p in one["ports"] if p["name"] == get["port"])
            if self.ask("GET", get["path"], str(port), get["scheme"])[0] != 200:
                return False
        return True

    def ask(self, method, path, port=STATUS_PORT, scheme="HTTP"):
        where = "127.0.0.1", self._ports[port]
        if scheme == "HTTPS":  # As a kubelet does: the scheduler signs its own certificate.
            unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
            connection = HTTPSConnection(*where, timeout=10, context=unchecked)
        else:
            connection = HTTPConnection(*where, timeout=10)
        with contextlib.closing(connection):
            connection.request(method, path)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def becomes(self, mode, within=30):
        reached = wait_until(lambda: self.ask("GET", "/readyz") == (200, f"{mode}\n"), within)
        assert reached, f"{self.extender} is not {mode}: {self.ask('GET', '/readyz')}"

    def writes(self):
        """The extender's."""
        return [call.line for call in self.network.seen("^(?!GET )", agent="gang-extender")]

    def _args(self, name):
        one = container(self._deployment, name)
        words = one["args"]
        for variable in one["env"]:
            assert variable["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.namespace"
            words = [word.replace(f"$({variable['name']})", NAMESPACE) for word in words]
        return map(self._on_own_ports, words)

    def _on_own_ports(self, text):
        pattern = rf"(?<=[:=])({'|'.join(self._ports)})\b"
        return re.sub(pattern, lambda found: str(self._ports[found[0]]), text)
