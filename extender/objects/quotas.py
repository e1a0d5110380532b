"""A ResourceQuota's JSON to its record."""

from msgspec import Raw, field

from extender.core.api.records import ResourceQuota
from extender.objects.decoding import Decoder, Present, Schema
from extender.objects.metadata import BareMetadata
from extender.objects.problems import Problems, summary
from extender.objects.quantities import Nanos, Quantities, read_quantities, round_up


class _ScopeSelector(Schema):
    match_expressions: list[Present] = []


class _Spec(Schema):
    hard: Quantities = {}
    scopes: list[str] = []
    scope_selector: _ScopeSelector = field(default_factory=_ScopeSelector)


class _Status(Schema):
    hard: Quantities = {}
    used: Quantities = {}


class _Quota(Schema):
    metadata: BareMetadata = field(default_factory=BareMetadata)
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


_decoder = Decoder(_Quota)


def decode_quota(raw: bytes | Raw) -> ResourceQuota:
    problems: Problems = []
    quota = _decoder.decode(raw, problems)
    spec, status = quota.spec, quota.status
    namespace, name, _ = quota.metadata.identity("ResourceQuota")
    if spec.scopes or spec.scope_selector.match_expressions:
        # Whether it covers pods that do not exist yet cannot be told.
        return ResourceQuota(namespace, name, problem=summary(problems))
    # Admission goes by the status, which a new quota lacks for a moment.
    hard = _of_pods(status.hard or spec.hard, "limit", problems)
    used = _of_pods(status.used, "in use", problems)
    # A resource may be limited under two keys. That with the least left comes last, and counts.
    by_room = sorted(hard, key=lambda key: (used.get(key, 0) - hard[key], key))
    keys = sorted({_resource(key): key for key in by_room}.items())
    return ResourceQuota(
        namespace,
        name,
        hard=tuple((each, round_up(each, hard[key])) for each, key in keys),
        used=tuple((each, round_up(each, used[key])) for each, key in keys if used.get(key)),
        problem=summary(problems),
    )


def _of_pods(quantities: Quantities, what: str, problems: Problems) -> Nanos:
    wanted = {key: raw for key, raw in quantities.items() if _resource(key)}
    return read_quantities(wanted, what, problems)


def _resource(key: str) -> str:
    """The resource of pods that the key limits, or ""."""
    if key in ("pods", "count/pods"):
        return "pods"
    if key in ("cpu", "memory", "ephemeral-storage") or key.startswith("hugepages-"):
        return key
    is_of_pods = key.startswith("requests.") and key != "requests.storage"  # That is of claims.
    return key.removeprefix("requests.") if is_of_pods else ""
