"""Volumes and their claims. They are many, so a bound one keeps only what still matters."""

from extender.core.api.records.values import Address, Labels, Requirement, Term, Value


class VolumeSpec(Value, frozen=True, cache_hash=True):
    """What a claim asks for, or what a volume offers."""

    storage_class: str = ""
    size: int = 0
    access_modes: tuple[str, ...] = ()
    """Sorted."""
    is_block: bool = False
    attributes_class: str = ""
    selector: tuple[Requirement, ...] = ()
    """Of a claim."""


class VolumeClaim(Value, frozen=True, tag=True):
    """A PersistentVolumeClaim."""

    namespace: str
    name: str
    volume: str = ""
    """`volumeName`."""
    wants: VolumeSpec | None = None
    """None once its binding is complete."""
    selected_node: str = ""
    """While it is not bound: where kube-scheduler is having its volume provisioned."""
    is_exclusive: bool = False
    """`ReadWriteOncePod`."""
    owner: str = ""
    """The UID of its controller, if that is a pod."""
    is_lost: bool = False
    terminating: bool = False
    problem: str = ""

    @property
    def address(self) -> Address:
        return self.namespace, self.name


class Volume(Value, frozen=True, tag=True):
    """A PersistentVolume."""

    name: str
    affinity: tuple[Term, ...] | None = None
    zones: tuple[Requirement, ...] = ()
    """Its zone and region labels, each as `In` its values."""
    driver: str = ""
    """Of CSI, also for an in-tree disk that has been migrated to it."""
    claim: tuple[str, str] | None = None
    """The namespace and name in its `claimRef`, until its phase is Released or Failed."""
    offers: VolumeSpec | None = None
    """Only while it is Available, has no `claimRef` and is not being deleted."""
    labels: Labels = {}
    """Only with `offers`."""
    problem: str = ""

    @property
    def address(self) -> Address:
        return "", self.name


class StorageClass(Value, frozen=True, tag=True):
    name: str
    provisioner: str = ""
    """Its CSI driver; "" if it makes no volumes."""
    waits_for_consumer: bool = False
    topologies: tuple[Term, ...] | None = None
    """`allowedTopologies`; None for anywhere."""
    problem: str = ""

    @property
    def address(self) -> Address:
        return "", self.name


class CsiNode(Value, frozen=True, tag=True):
    name: str
    limits: tuple[tuple[str, int], ...] = ()
    """How many volumes each driver can attach, sorted. One that is left out has no limit."""
    problem: str = ""

    @property
    def address(self) -> Address:
        return "", self.name


class CsiDriver(Value, frozen=True, tag=True):
    name: str
    tracks_capacity: bool = False
    """`storageCapacity`: kube-scheduler asks whether a node has space for a new volume."""
    problem: str = ""

    @property
    def address(self) -> Address:
        return "", self.name
