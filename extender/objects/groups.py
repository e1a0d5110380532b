"""A PodGroup's JSON to its record, and its status back to JSON."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Raw, field

from extender.core.api.records import QUEUE_LABEL, Amounts, Dialect, Group, GroupStatus
from extender.objects.decoding import Decoder, Int32, Schema, Time, seconds, timestamp
from extender.objects.dialects import legacy, plugins, volcano
from extender.objects.errors import Unreadable
from extender.objects.metadata import Metadata, made_up_uid
from extender.objects.problems import Problems, shown, summary
from extender.objects.quantities import Nanos, Quantities, read_quantities, to_amounts
from extender.objects.run_times import read_run_time
from extender.objects.sub_groups import Policy, read_policies
from extender.objects.tiers import NetworkTopology, read_network
from extender.objects.topology import read_topology


class GroupApi(NamedTuple):
    api_version: str
    status_subresource: bool


GROUP_APIS: Mapping[Dialect, GroupApi] = {
    Dialect.PLUGINS: GroupApi(plugins.API_VERSION, status_subresource=True),
    Dialect.LEGACY: GroupApi(legacy.API_VERSION, status_subresource=False),
    Dialect.VOLCANO: GroupApi(volcano.API_VERSION, status_subresource=False),
}
_LARGEST_COUNT = 2**31 - 1


class _Spec(Schema):
    min_member: Int32 | None = None
    min_task_member: dict[str, Int32] = {}
    min_resources: Quantities = {}
    schedule_timeout_seconds: Int32 = 0
    priority_class_name: str = ""
    queue: str = ""
    network_topology: NetworkTopology | None = None
    sub_group_policy: list[Policy] = []


class _Status(Schema):
    phase: str = ""
    running: Int32 = 0
    succeeded: Int32 = 0
    failed: Int32 = 0
    schedule_start_time: Time | None = None


class _Group(Schema):
    metadata: Metadata = field(default_factory=Metadata)
    spec: _Spec = field(default_factory=_Spec)
    status: Raw = Raw(b"{}")
    """Read apart: we overwrite it, so a fault in it is no problem of the group."""


_decoder = Decoder(_Group)
_status_decoder = Decoder(_Status)


def decode_group(dialect: Dialect, raw: bytes | Raw) -> Group:
    problems: Problems = []
    group = _decoder.decode(raw, problems)
    meta, spec = group.metadata, group.spec
    namespace, name, _ = meta.identity("PodGroup")
    is_volcanos = dialect is Dialect.VOLCANO
    roles = _roles(spec.min_task_member, problems) if is_volcanos else ()
    if 0 < (spec.min_member or 0) < sum(count for _, count in roles):
        roles = ()  # As Volcano does.
    if is_volcanos and spec.min_member is None:
        spec.min_member = 1  # spark-submit writes none unless its template has one.
    tier, sub_groups = None, read_policies(spec.sub_group_policy if is_volcanos else (), problems)
    if is_volcanos and spec.network_topology:
        tier = read_network(spec.network_topology, "networkTopology", problems)
    return Group(
        dialect,
        namespace,
        name,
        meta.uid or made_up_uid(f"PodGroup.{dialect}", namespace, name),
        created=seconds(meta.creation_timestamp),
        minimum=_minimum(spec.min_member, sum(count for _, count in roles), problems),
        roles=roles,
        resources=_min_resources(spec.min_resources, problems),
        timeout=max(spec.schedule_timeout_seconds, 0),
        topology=read_topology(meta.labels, meta.annotations, problems, tier),
        status=_status(dialect, group.status),
        problem=summary(problems),
        priority_class=spec.priority_class_name if is_volcanos else "",
        is_edited=meta.generation > 1,
        queue=meta.labels.get(QUEUE_LABEL, ""),
        volcano_queue=(spec.queue or "default") if is_volcanos else "",
        run_time=read_run_time({}, meta.annotations),
        sub_groups=sub_groups,
    )


def status_patch(dialect: Dialect, status: GroupStatus) -> dict[str, Any]:
    """A merge patch after which the group decodes to this status. Volcano has no start time."""
    fields: dict[str, Any] = {
        # Null removes a field, and one that is left out would keep its old value.
        "phase": status.phase or None,
        "running": min(status.running, _LARGEST_COUNT),
        "succeeded": min(status.succeeded, _LARGEST_COUNT),
        "failed": min(status.failed, _LARGEST_COUNT),
    }
    if dialect is not Dialect.VOLCANO:
        fields["scheduleStartTime"] = timestamp(status.started) if status.started else None
    return {"status": fields}


def _roles(minimums: Mapping[str, int], problems: Problems) -> tuple[tuple[str, int], ...]:
    for role, count in minimums.items():
        if count < 0:
            problems.append(f"minTaskMember {count} of role {shown(role)} is negative")
    return tuple(sorted((role, count) for role, count in minimums.items() if count > 0))


def _minimum(stated: int | None, of_roles: int, problems: Problems) -> int:
    minimum = max(stated or 0, of_roles)
    if minimum > 0:
        return minimum
    if stated is not None:
        problems.append(f"minMember {stated} is not a positive number")
    elif not any(problem.startswith(("spec ", "spec.minMember ")) for problem in problems):
        problems.append("minMember is missing; it must be a positive number")
    return 1


def _min_resources(quantities: Quantities, problems: Problems) -> Amounts:
    """Volcano writes these as a quota counts them: cpu, requests.cpu, limits.cpu, count/pods."""
    requested = {
        key: raw for key, raw in quantities.items() if not key.startswith(("limits.", "count/"))
    }
    needed: Nanos = {}
    for key, nanos in read_quantities(requested, "in minResources", problems).items():
        resource = key.removeprefix("requests.")
        needed[resource] = max(needed.get(resource, 0), nanos)
    return to_amounts(needed)


def _status(dialect: Dialect, raw: Raw) -> GroupStatus:
    try:
        status = _status_decoder.decode(raw, problems=[])
    except Unreadable:
        return GroupStatus()
    started = 0 if dialect is Dialect.VOLCANO else seconds(status.schedule_start_time)
    return GroupStatus(status.phase, status.running, status.succeeded, status.failed, started)
