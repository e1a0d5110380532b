"""Everything that the extender writes. Each is one attempt, and safe to repeat.

Each names the object's UID, so that none lands on a later object of the same name.
"""

import time
from collections.abc import Mapping

import msgspec

from extender.core.api.records import Backfill, GroupStatus, QueueStatus, Ref
from extender.kube.client import Client
from extender.kube.errors import ApiError
from extender.kube.resources import DEVICE_CLAIMS, GANG_QUEUES, GROUPS, PODS, path
from extender.objects.groups import GROUP_APIS, status_patch
from extender.objects.queues.status import Json, conditions_after, status_fields
from extender.objects.run_times import BACKFILL, backfill_mark
from extender.objects.scale_up import DELAY, OUR_DELAY

WAKE_ANNOTATION = "gang-extender.io/woken"
MAX_MESSAGE_BYTES = 1024

_STEP_FAILED = "the server rejected our request due to an error in our request"


class _Stored(msgspec.Struct):
    status: dict[str, object] | None = None


class Writes:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._last_stamp = 0

    def bind(self, ref: Ref, node: str, backfill: Backfill | None = None) -> None:
        """Succeeds too if that pod is on that node already, as after a lost reply."""
        metadata: dict[str, object] = {"name": ref.name, "uid": ref.uid}
        if backfill:  # The API server copies it to the pod, in the same write as the node.
            metadata["annotations"] = {BACKFILL: backfill_mark(backfill, ref.uid)}
        binding = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": metadata,
            "target": {"kind": "Node", "name": node},
        }
        try:
            self._client.call("POST", f"{_pod(ref)}/binding", binding, lean=True)
        except ApiError as error:
            # The server compares UIDs first, so this text is about the very pod.
            if error.status != 409 or f'already assigned to node "{node}"' not in error.message:
                raise

    def wake(self, ref: Ref, nominate: str | None = None) -> None:
        """Make kube-scheduler try the pod again; with `nominate`, on that node first."""
        metadata = {"uid": ref.uid, "annotations": {WAKE_ANNOTATION: str(self._stamp())}}
        if nominate is None:
            self._client.call("PATCH", _pod(ref), {"metadata": metadata}, lean=True)
        else:
            # A pod's status subresource takes annotations too, which saves a request.
            patch = {"metadata": metadata, "status": {"nominatedNodeName": nominate or None}}
            self._client.call("PATCH", f"{_pod(ref)}/status", patch, lean=True)

    def evict(self, ref: Ref, dry_run: bool = False) -> None:
        """Succeeds too if the pod is gone. A budget's refusal is not `transient`."""
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": ref.namespace, "name": ref.name},
            "deleteOptions": {"preconditions": {"uid": ref.uid}},
        }
        query = "?dryRun=All" if dry_run else ""
        try:
            self._client.call("POST", f"{_pod(ref)}/eviction{query}", eviction)
        except ApiError as error:
            if "more than one PodDisruptionBudget" in error.message:  # A 500, but for good.
                raise ApiError(error.status, "DisruptionBudget", error.message) from error
            if not error.overtaken:
                raise

    def status(self, ref: Ref, status: GroupStatus) -> None:
        """Fields of the status that are not ours stay as they are."""
        if ref.dialect is None:
            raise ValueError(f"{ref.namespace}/{ref.name} is a pod, not a PodGroup")
        target = GROUPS[ref.dialect].path(ref.namespace, ref.name)
        patch = status_patch(ref.dialect, status)
        fields = patch["status"]
        if GROUP_APIS[ref.dialect].status_subresource:
            self._patch_fields(f"{target}/status", ref.uid, fields)
            return
        stored = self._client.call("PATCH", target, {**patch, "metadata": {"uid": ref.uid}})
        # Some releases of these CRDs do have the subresource, and then drop the status in silence.
        if not _has_status(stored, fields):
            self._client.call("PATCH", f"{target}/status", patch)

    def queue_status(self, ref: Ref, status: QueueStatus) -> None:
        """The reply shows the conditions, so only a change to them costs a second request."""
        target = f"{GANG_QUEUES.path(name=ref.name)}/status"
        stored = _conditions(self._patch_fields(target, ref.uid, status_fields(status)))
        conditions = conditions_after(stored, status, int(time.time()))
        if conditions != stored:
            self._patch_fields(target, ref.uid, {"conditions": conditions})

    def delay_scale_up(self, ref: Ref, is_delayed: bool) -> None:
        """Taking it back succeeds too if the annotation is gone, or is a user's by now."""
        if is_delayed:
            metadata = {"uid": ref.uid, "annotations": {DELAY: OUR_DELAY}}
            self._client.call("PATCH", _pod(ref), {"metadata": metadata}, lean=True)
            return
        pointer = "/metadata/annotations/" + DELAY.replace("/", "~1")
        guards = _step("test", "/metadata/uid", ref.uid), _step("test", pointer, OUR_DELAY)
        try:
            patch = [*guards, {"op": "remove", "path": pointer}]
            self._client.call("PATCH", _pod(ref), patch, lean=True)
        except ApiError as error:
            if error.status != 422 or _STEP_FAILED not in error.message:
                raise

    def deallocate(self, ref: Ref, version: int) -> None:
        """Free a ResourceClaim's devices. Succeeds too if the claim has changed or is gone."""
        if not version:  # The server would take 0 to mean any version.
            return
        patch = {
            "metadata": {"uid": ref.uid, "resourceVersion": str(version)},
            # Neither a device's status nor a consumer may outlast the allocation.
            "status": {"allocation": None, "devices": None, "reservedFor": None},
        }
        target = f"{DEVICE_CLAIMS.path(ref.namespace, ref.name)}/status"
        try:
            self._client.call("PATCH", target, patch)
        except ApiError as error:
            if not (error.overtaken or error.outdated):
                raise

    def event(
        self, ref: Ref, reason: str, message: str, warning: bool = False, at: float | None = None
    ) -> None:
        """An Event that `kubectl describe` shows on the pod or PodGroup, dated `at` or now."""
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(at))
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": f"{ref.name[:200].rstrip('.-')}.{self._stamp():x}"},
            "involvedObject": {
                "apiVersion": GROUPS[ref.dialect].api_version if ref.dialect else "v1",
                "kind": "PodGroup" if ref.dialect else "Pod",
                "namespace": ref.namespace,
                "name": ref.name,
                "uid": ref.uid,
            },
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": _shorten(message),
            "source": {"component": "gang-extender"},
            "firstTimestamp": when,
            "lastTimestamp": when,
            "count": 1,
        }
        try:
            self._client.call("POST", path("v1", "events", ref.namespace), event)
        except ApiError as error:
            if error.reason != "AlreadyExists":
                raise

    def _patch_fields(self, target: str, uid: str, fields: Mapping[str, object]) -> bytes:
        """By JSON patch, as a CRD's status subresource ignores the UID in a merge patch."""
        guard = _step("test", "/metadata/uid", uid)
        steps = [_step("add", f"/status/{key}", value) for key, value in fields.items()]
        # A new object has no status to add fields to, until we or someone else gives it one.
        begin = _step("test", "/status", None), _step("add", "/status", {})
        refusals = []
        for patch in [guard, *steps], [guard, *begin, *steps], [guard, *steps]:
            try:
                return self._client.call("PATCH", target, patch)
            except ApiError as error:
                if error.status != 422 or error.causes:
                    raise
                refusals.append(error)
        # The server does not say which step failed, but only the guard can fail in all three.
        replaced = ApiError(409, "Replaced", "another object has its name by now")
        raise next((error for error in refusals if _STEP_FAILED not in error.message), replaced)

    def _stamp(self) -> int:
        """The time in nanoseconds, never the same twice."""
        self._last_stamp = max(time.time_ns(), self._last_stamp + 1)
        return self._last_stamp


def _pod(ref: Ref) -> str:
    return PODS.path(ref.namespace, ref.name)


def _step(operation: str, pointer: str, value: object) -> dict[str, object]:
    return {"op": operation, "path": pointer, "value": value}


def _has_status(group: bytes, fields: Mapping[str, object]) -> bool:
    try:
        stored = msgspec.json.decode(group, type=_Stored).status or {}
    except ValueError:
        return False
    return all((stored.get(key) or None) == (value or None) for key, value in fields.items())


def _conditions(queue: bytes) -> list[Json]:
    try:
        status = msgspec.json.decode(queue, type=_Stored).status or {}
        return msgspec.convert(status.get("conditions"), list[Json])
    except (ValueError, msgspec.ValidationError):
        return []


def _shorten(message: str) -> str:
    encoded = message.encode(errors="replace")
    if len(encoded) > MAX_MESSAGE_BYTES:
        encoded = encoded[: MAX_MESSAGE_BYTES - 3] + b"..."
    return encoded.decode(errors="ignore")
