"""One pod of the installed Deployment, run as two processes on loopback.

Arguments, configuration and token come from the objects on the API server. Only what a kubelet
would provide differs: ports, the volumes' paths, and a kubeconfig that carries the token.
"""

import contextlib
import re
import ssl
import subprocess
from http.client import HTTPConnection, HTTPSConnection
from signal import SIGTERM

import yaml

from testbed.objects import resource
from testbed.processes import free_port
from testbed.waiting import wait_until
from tests.e2e.proxy import Proxy
from tests.manifests.shipped import MANIFESTS, container

NAMESPACE = "gang-extender"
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
    serves_pod_groups(cluster)


def serves_pod_groups(cluster):
    assert wait_until(
        lambda: cluster.call("GET", "/apis/scheduling.x-k8s.io/v1alpha1/podgroups"), 20
    )


def may(cluster, user, verb, what, name="", namespace=""):
    """Whether RBAC lets the user do that to `what`, such as "pods/proxy" or "jobs.batch"."""
    kind, _, subresource = what.partition("/")
    plural, _, group = kind.partition(".")
    request = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
    spec = {"user": user, "resourceAttributes": request | {"name": name, "namespace": namespace}}
    reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    return cluster.call("POST", reviews, {"spec": spec})["status"]["allowed"]


@contextlib.contextmanager
def replica(cluster, name, namespace=NAMESPACE):
    with Proxy(cluster) as network:
        pod = Replica(cluster, name, namespace, network)
        try:
            yield pod
        finally:
            for process in pod.scheduler, pod.extender:
                cluster.kill(process)
                print(f"--- {process}\n{cluster.log_tail(process)}")  # shown beside a failure
    assert "Traceback" not in cluster.log(pod.extender)


class Replica:
    def __init__(self, cluster, name, namespace, network):
        self.name, self.namespace = name, namespace
        self.cluster = cluster
        self.network = network
        self.scheduler, self.extender = f"{name}-scheduler", f"{name}-extender"
        self._deployment = cluster.get(
            resource("apps/v1", "Deployment", "gang-scheduler", namespace)
        )
        self._spec = self._deployment["spec"]["template"]["spec"]
        self._ports = {port: free_port() for port in (VERBS_PORT, STATUS_PORT, SCHEDULER_PORT)}
        account = (
            f"/api/v1/namespaces/{namespace}/serviceaccounts/{self._spec['serviceAccountName']}"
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
        words = list(self._args(name))
        for mount in container(self._deployment, name)["volumeMounts"]:
            folder = self.volume(mount["name"])
            words = [word.replace(mount["mountPath"], str(folder)) for word in words]
        return words

    def volume(self, name):
        """The folder that stands for it."""
        folder = self.cluster.dir / f"{self.name}-{name}"
        if folder.exists():
            return folder
        folder.mkdir()
        volume = next(one for one in self._spec["volumes"] if one["name"] == name)
        if "emptyDir" not in volume:
            files = resource("v1", "ConfigMap", volume["configMap"]["name"], self.namespace)
            [(file, text)] = self.cluster.get(files)["data"].items()
            config = yaml.safe_load(self._on_own_ports(text))
            config["clientConnection"]["kubeconfig"] = str(self._kubeconfig)
            (folder / file).write_text(yaml.safe_dump(config))
        return folder

    def start_extender(self, *flags):
        arguments = (word.replace("=:", "=127.0.0.1:") for word in self._mounted_args("extender"))
        access = f"--kubeconfig={self._kubeconfig}"
        self.cluster.spawn(self.extender, *self.cluster.command, *arguments, access, *flags)

    def passes(self, probe):
        """Whether both containers pass their probe of this name."""
        return not any(self.probe(one["name"], probe) for one in self._spec["containers"])

    def probe(self, name, probe, timeout=None):
        """Why the container fails this probe, or ""."""
        one = container(self._deployment, name)
        get, timeout = one[probe]["httpGet"], timeout or one[probe]["timeoutSeconds"]
        # A kubelet looks for a port's name only in the container that it probes.
        named = {port["name"]: port["containerPort"] for port in one["ports"]}
        port = str(named.get(get["port"], get["port"]))
        try:
            status, text = self.ask("GET", get["path"], port, get["scheme"], timeout)
        except OSError as error:
            return repr(error)
        return "" if status == 200 else f"{status} {text}"

    def stop_scheduler_unless_live(self, patience):
        """As a kubelet does, but all its tries together wait only so many seconds."""
        tries = container(self._deployment, "scheduler")["livenessProbe"]["failureThreshold"]
        if all(self.probe("scheduler", "livenessProbe", patience / tries) for _ in range(tries)):
            self.cluster.kill(self.scheduler, SIGTERM)

    def ask(self, method, path, port=STATUS_PORT, scheme="HTTP", timeout=10):
        where = "127.0.0.1", self._ports[port]
        if scheme == "HTTPS":  # The scheduler signs its own certificate.
            unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
            connection = HTTPSConnection(*where, timeout=timeout, context=unchecked)
        else:
            connection = HTTPConnection(*where, timeout=timeout)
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
        fields = {"metadata.namespace": self.namespace, "metadata.name": self.name}
        for variable in one["env"]:
            value = fields[variable["valueFrom"]["fieldRef"]["fieldPath"]]
            words = [word.replace(f"$({variable['name']})", value) for word in words]
        return map(self._on_own_ports, words)

    def _on_own_ports(self, text):
        pattern = rf"(?<=[:=])({'|'.join(self._ports)})\b"
        return re.sub(pattern, lambda found: str(self._ports[found[0]]), text)
