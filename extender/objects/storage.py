"""The JSON of volumes, their claims and classes, and CSI objects, to their records."""

from collections.abc import Iterator

from msgspec import Raw

from extender.core.api.records import (
    CsiDriver,
    CsiNode,
    Labels,
    Requirement,
    StorageClass,
    Term,
    Volume,
    VolumeClaim,
    VolumeSpec,
)
from extender.objects import storage_schema as schema
from extender.objects.decoding import Decoder
from extender.objects.problems import Problems, summary
from extender.objects.quantities import Quantities, read_quantities, to_amounts
from extender.objects.selectors import read_label_selector, read_node_selector
from extender.objects.sharing import shared_labels, shared_node_name, shared_part, shared_text

_NO_PROVISIONER = "kubernetes.io/no-provisioner"
# The in-tree disks that kube-scheduler counts against a CSI driver's limit: a volume's source, a
# class's provisioner, and the driver.
_MIGRATED = (
    ("aws_elastic_block_store", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"),
    ("azure_disk", "kubernetes.io/azure-disk", "disk.csi.azure.com"),
    ("cinder", "kubernetes.io/cinder", "cinder.csi.openstack.org"),
    ("gce_persistent_disk", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"),
    ("portworx_volume", "kubernetes.io/portworx-volume", "pxd.portworx.com"),
)
_DRIVERS = {provisioner: driver for _, provisioner, driver in _MIGRATED} | {_NO_PROVISIONER: ""}
_ZONE_LABELS = (
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
)

_claims = Decoder(schema.Claim)
_volumes = Decoder(schema.Volume)
_classes = Decoder(schema.StorageClass)
_csi_nodes = Decoder(schema.CsiNode)
_csi_drivers = Decoder(schema.CsiDriver)


def decode_volume_claim(raw: bytes | Raw) -> VolumeClaim:
    problems: Problems = []
    claim = _claims.decode(raw, problems)
    meta, spec = claim.metadata, claim.spec
    namespace, name, _ = meta.identity("PersistentVolumeClaim")
    wants = None
    if not spec.volume_name or meta.annotations.bind_completed is None:
        size = _size(spec.resources.requests, "request", problems)
        selector = read_label_selector(spec.selector, "selector", problems)
        wants = _volume_spec(meta, spec, size, selector or ())
    return VolumeClaim(
        namespace,
        name,
        volume=spec.volume_name,
        wants=wants,
        selected_node=shared_node_name(meta.annotations.selected_node) if wants else "",
        is_exclusive="ReadWriteOncePod" in spec.access_modes,
        owner=meta.controlling_pod()[1],
        is_lost=claim.status.phase == "Lost",
        terminating=meta.deletion_timestamp is not None,
        problem=summary(problems),
    )


def decode_volume(raw: bytes | Raw) -> Volume:
    problems: Problems = []
    volume = _volumes.decode(raw, problems)
    meta, spec, phase = volume.metadata, volume.spec, volume.status.phase
    _, name, _ = meta.identity("PersistentVolume")
    claim = offers = None
    if spec.claim_ref:
        if phase not in ("Released", "Failed"):
            claim = shared_text(spec.claim_ref.namespace), spec.claim_ref.name
    elif phase == "Available" and meta.deletion_timestamp is None:
        offers = _volume_spec(meta, spec, _size(spec.capacity, "capacity", problems), ())
    return Volume(
        name,
        affinity=_affinity(spec.node_affinity, problems),
        zones=shared_part(tuple(_zones(meta.labels))),
        driver=_driver(spec),
        claim=claim,
        offers=offers,
        labels=shared_labels(meta.labels if offers else {}),
        problem=summary(problems),
    )


def decode_storage_class(raw: bytes | Raw) -> StorageClass:
    problems: Problems = []
    of_class = _classes.decode(raw, problems)
    _, name, _ = of_class.metadata.identity("StorageClass")
    topologies = tuple(
        Term(tuple(Requirement(e.key, "In", tuple(e.values)) for e in term.match_label_expressions))
        for term in of_class.allowed_topologies
    )
    return StorageClass(
        shared_text(name),
        provisioner=shared_text(_DRIVERS.get(of_class.provisioner, of_class.provisioner)),
        waits_for_consumer=of_class.volume_binding_mode == "WaitForFirstConsumer",
        topologies=topologies or None,
        problem=summary(problems),
    )


def decode_csi_node(raw: bytes | Raw) -> CsiNode:
    problems: Problems = []
    node = _csi_nodes.decode(raw, problems)
    _, name, _ = node.metadata.identity("CSINode")
    limits = {
        shared_text(driver.name): max(driver.allocatable.count, 0)
        for driver in node.spec.drivers or ()
        if driver.allocatable.count is not None
    }
    shared = shared_part(tuple(sorted(limits.items())))
    return CsiNode(shared_node_name(name), shared, summary(problems))


def decode_csi_driver(raw: bytes | Raw) -> CsiDriver:
    problems: Problems = []
    driver = _csi_drivers.decode(raw, problems)
    _, name, _ = driver.metadata.identity("CSIDriver")
    return CsiDriver(shared_text(name), driver.spec.storage_capacity, summary(problems))


def _volume_spec(
    meta: schema.Metadata, spec: schema.CommonSpec, size: int, selector: tuple[Requirement, ...]
) -> VolumeSpec:
    annotated = meta.annotations.storage_class
    whole = VolumeSpec(
        shared_text(spec.storage_class_name if annotated is None else annotated),
        size,
        shared_part(tuple(sorted(set(spec.access_modes)))),
        is_block=spec.volume_mode == "Block",
        attributes_class=spec.volume_attributes_class_name,
        selector=selector,
    )
    return shared_part(whole)


def _size(quantities: Quantities, what: str, problems: Problems) -> int:
    return dict(to_amounts(read_quantities(quantities, what, problems))).get("storage", 0)


def _affinity(affinity: schema.NodeAffinity | None, problems: Problems) -> tuple[Term, ...] | None:
    terms = read_node_selector(affinity.required if affinity else None, "node affinity", problems)
    if not (terms and any(term.fields for term in terms)):
        return terms
    # kube-scheduler tests a volume against a node's labels alone, so `matchFields` always hold.
    if any(term.fields and not term.labels for term in terms):
        return None
    return tuple(Term(term.labels) for term in terms)


def _zones(labels: Labels) -> Iterator[Requirement]:
    for key in _ZONE_LABELS:
        if key in labels:
            zones = sorted({zone.strip() for zone in labels[key].split("__")})
            if all(zones):  # kube-scheduler passes over a label with an empty part.
                yield Requirement(key, "In", tuple(zones))


def _driver(spec: schema.VolumeSpec) -> str:
    if spec.csi:
        return shared_text(spec.csi.driver)
    return next((driver for source, _, driver in _MIGRATED if getattr(spec, source)), "")
