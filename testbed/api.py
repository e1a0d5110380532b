"""A small client of the API server that shares no code with the product."""

import json
import ssl
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any

from testbed.objects import Json, pod
from testbed.waiting import wait_until

CLUSTER_WIDE = {
    "CSINode",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "DeviceClass",
    "GangQueue",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "Queue",
    "ResourceSlice",
    "RuntimeClass",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
}


class ApiError(HTTPException):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def collection(item: Json) -> str:
    kind, version = item["kind"], item["apiVersion"]
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    if kind not in CLUSTER_WIDE:
        root += f"/namespaces/{item['metadata'].get('namespace', 'default')}"
    return f"{root}/{_plural(kind.lower())}"


def _plural(kind: str) -> str:
    if kind.endswith("y"):
        return f"{kind[:-1]}ies"
    return f"{kind}es" if kind.endswith("s") else f"{kind}s"


def address(item: Json) -> str:
    return f"{collection(item)}/{item['metadata']['name']}"


class Api:
    """Safe in threads: each has a connection of its own."""

    def __init__(self, port: int, authority: Path, token: str) -> None:
        self.port = port
        self.authority = authority
        self.token = token
        self._local = threading.local()

    def connect(self) -> HTTPSConnection:
        context = ssl.create_default_context(cafile=self.authority)
        return HTTPSConnection("127.0.0.1", self.port, context=context, timeout=120)

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        try:
            status, text = self._send(method, path, body)
        except (OSError, HTTPException):  # a kept-alive connection may have gone stale
            status, text = self._send(method, path, body)
        if status >= 400:
            raise ApiError(status, f"{method} {path}: {status} {text[:600]}")
        return json.loads(text) if text.startswith("{") else text

    def _send(self, method: str, path: str, body: Json | None) -> tuple[int, str]:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
        connection = self._local.__dict__.pop("connection", None) or self.connect()
        connection.request(method, path, None if body is None else json.dumps(body), headers)
        reply = connection.getresponse()
        text = reply.read().decode()
        self._local.connection = connection
        return reply.status, text

    def create(self, *objects: Json) -> None:
        """Create the objects one by one, in order."""
        for item in objects:
            self.call("POST", collection(item), item)
            if item["kind"] == "PriorityClass":
                self._wait_for_admission(item)

    def _wait_for_admission(self, priority_class: Json) -> None:
        """The API server learns of a class through a cache of its own."""
        probe = pod("probe", priorityClassName=priority_class["metadata"]["name"])

        def admitted() -> bool:
            spec = self.call("POST", f"{collection(probe)}?dryRun=All", probe)["spec"]
            return bool(spec["priority"] == priority_class["value"])

        wait_until(admitted, 10)

    def create_many(self, objects: Iterable[Json]) -> None:
        """Create the objects quickly, in no particular order."""
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(self.create, objects))

    def install_crd(self, crd: Json) -> None:
        self.create(crd)
        spec = crd["spec"]
        path = f"/apis/{spec['group']}/{spec['versions'][0]['name']}/{spec['names']['plural']}"
        assert wait_until(lambda: self.call("GET", path), 20), f"{path} is not served"

    def get(self, item: Json) -> Json:
        found: Json = self.call("GET", address(item))
        return found

    def patch(self, item: Json, change: Json) -> None:
        self.call("PATCH", address(item) + ("/status" if "status" in change else ""), change)

    def delete(self, *objects: Json) -> None:
        for item in objects:
            self.call("DELETE", f"{address(item)}?gracePeriodSeconds=0")

    def items(self, path: str) -> list[Json]:
        found: list[Json] = self.call("GET", path)["items"]
        return found

    def pods(self, namespace: str = "default") -> list[Json]:
        return self.items(f"/api/v1/namespaces/{namespace}/pods")

    def named(self, prefix: str, namespace: str = "default") -> list[Json]:
        """The pods whose name starts with `prefix`, fit to be patched or deleted."""
        found = (p for p in self.pods(namespace) if p["metadata"]["name"].startswith(prefix))
        return [{"apiVersion": "v1", "kind": "Pod", **item} for item in found]

    def events(self, namespace: str = "default") -> list[Json]:
        return self.items(f"/api/v1/namespaces/{namespace}/events")

    def placed(self, prefix: str = "", namespace: str = "default") -> dict[str, str]:
        """Node by pod name, for the bound pods whose name starts with `prefix`."""
        return {
            item["metadata"]["name"]: item["spec"]["nodeName"]
            for item in self.pods(namespace)
            if item["metadata"]["name"].startswith(prefix) and item["spec"].get("nodeName")
        }

    def why(self, item: Json) -> Json:
        """The pod's PodScheduled condition, as `kubectl describe` shows it."""
        conditions = self.get(item)["status"].get("conditions", [])
        return next((c for c in conditions if c["type"] == "PodScheduled"), {})
