"""The stock etcd, kube-apiserver, kube-scheduler and kube-controller-manager, on loopback.

No kubelet runs: nodes are API objects, and a pod counts as placed once it has spec.nodeName.
"""

import json
import secrets
from functools import cached_property
from typing import Self

import yaml

from testbed.api import Api
from testbed.objects import Json
from testbed.processes import Processes, free_port
from testbed.programs import Programs, find
from testbed.waiting import wait_until

EXTENDER_USER = "gang-extender"
STOCK_CONFIG = "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration}"
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "Metadata", "users": [EXTENDER_USER]}],
}


class Cluster(Processes, Api):
    """etcd and kube-apiserver for the length of a `with` block; the rest start on request.

    `kubeconfig` and `extender_kubeconfig` both allow everything. They name different users, so
    that with `audit` the extender's requests can be told from all others.
    """

    def __init__(self, *, programs: Programs | None = None, audit: bool = False) -> None:
        Processes.__init__(self)
        Api.__init__(self, free_port(), self.dir / "apiserver.crt", secrets.token_hex())
        self.kubeconfig = self.dir / "kubeconfig"
        self.extender_kubeconfig = self.dir / "extender-kubeconfig"
        self._tokens = {"admin": self.token, EXTENDER_USER: secrets.token_hex()}
        self._etcd = f"http://127.0.0.1:{free_port()}"
        self._chosen_programs = programs
        self._audit = audit

    @cached_property
    def programs(self) -> Programs:
        return self._chosen_programs or find()

    def __enter__(self) -> Self:
        server = f"https://127.0.0.1:{self.port}"
        try:
            self.write_kubeconfig({"server": server, "certificate-authority": str(self.authority)})
            self._start_etcd()
            self.start_apiserver()
        except BaseException:
            self.__exit__()
            raise
        return self

    def write_kubeconfig(self, server: Json) -> None:
        for path, user in (self.kubeconfig, "admin"), (self.extender_kubeconfig, EXTENDER_USER):
            config = {
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "local",
                "clusters": [{"name": "local", "cluster": server}],
                "users": [{"name": user, "user": {"token": self._tokens[user]}}],
                "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
            }
            path.write_text(json.dumps(config))

    def _start_etcd(self) -> None:
        peer = f"http://127.0.0.1:{free_port()}"
        self.spawn(
            "etcd",
            self.programs["etcd"],
            f"--data-dir={self.dir}/etcd",
            "--unsafe-no-fsync",
            "--quota-backend-bytes=8589934592",
            f"--listen-client-urls={self._etcd}",
            f"--advertise-client-urls={self._etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )

    def start_apiserver(self, *flags: str) -> None:
        users = (f"{token},{user},{user},system:masters\n" for user, token in self._tokens.items())
        (self.dir / "tokens.csv").write_text("".join(users))
        if self._audit:
            (self.dir / "audit-policy.json").write_text(json.dumps(AUDIT_POLICY))
            flags += (
                f"--audit-policy-file={self.dir}/audit-policy.json",
                f"--audit-log-path={self.log_path('audit')}",
            )
        process = self.spawn(
            "apiserver",
            self.programs["kube-apiserver"],
            f"--etcd-servers={self._etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            f"--cert-dir={self.dir}",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            f"--token-auth-file={self.dir}/tokens.csv",
            "--service-account-issuer=https://127.0.0.1",
            # The server makes this key for TLS before it reads these two: no openssl is needed.
            f"--service-account-key-file={self.dir}/apiserver.key",
            f"--service-account-signing-key-file={self.dir}/apiserver.key",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            *flags,
        )

        def ready() -> object:
            return self.call("GET", "/readyz") and self.call("GET", "/api/v1/namespaces/default")

        answered = wait_until(lambda: process.poll() is not None or ready(), 90, 0.1)
        if not answered or process.poll() is not None:
            raise RuntimeError(f"kube-apiserver did not start:\n{self.log_tail('apiserver')}")

    def start_scheduler(self, config: Json | str = STOCK_CONFIG, *flags: str) -> None:
        """Run kube-scheduler on a KubeSchedulerConfiguration, or on the text of one."""
        fields = yaml.safe_load(config) if isinstance(config, str) else config
        connection = {"kubeconfig": str(self.kubeconfig), "qps": 5000, "burst": 5000}
        path = self.dir / "scheduler.yaml"
        path.write_text(yaml.safe_dump({**fields, "clientConnection": connection}))
        self._start_component("scheduler", f"--config={path}", *flags)

    def start_controller_manager(self, *controllers: str) -> None:
        """Run only the named controllers: that of nodes would find no kubelet, and evict."""
        self._start_component(
            "controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(controllers)}",
            "--kube-api-qps=1000",
            "--kube-api-burst=1000",
        )

    def _start_component(self, name: str, *flags: str) -> None:
        program = self.programs[f"kube-{name}"]
        self.spawn(name, program, "--secure-port=0", "--leader-elect=false", *flags)

    def extender_requests(self) -> list[Json]:
        """The audit events of the extender's requests, oldest first. Needs `audit`."""
        assert self._audit, "this cluster keeps no audit log"
        *whole_lines, _ = self.log("audit").split("\n")
        return [json.loads(line) for line in whole_lines]

    def extender_writes(self) -> list[str]:
        return [
            f"{request['verb']} {request['requestURI']}"
            for request in self.extender_requests()
            if request["verb"] not in ("get", "list", "watch")
        ]
