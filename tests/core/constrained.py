"""Builders for pods that have relations or claims, and for the objects that claims need."""

from msgspec.structs import replace

from extender.core.api.records import (
    Allocation,
    CsiDriver,
    CsiNode,
    Device,
    DeviceClaim,
    DeviceClass,
    DeviceId,
    DeviceRequest,
    DeviceSlice,
    Namespace,
    Pod,
    PodSelector,
    PodTerm,
    Readable,
    Relations,
    Requirement,
    Spread,
    StorageClass,
    Term,
    Use,
    Volume,
    VolumeClaim,
    VolumeSpec,
)
from tests.core.given import RACK, flat, group, members

HOST = "kubernetes.io/hostname"
DRIVER = "gpu.example.com"
_KINDS = (Namespace, VolumeClaim, Volume, StorageClass, CsiNode, CsiDriver)
READABLE = [Readable(kind.__name__) for kind in (*_KINDS, DeviceClaim, DeviceSlice, DeviceClass)]
LOCAL = StorageClass("local", waits_for_consumer=True)
SLOW = StorageClass("slow", "disk.example.com", waits_for_consumer=True)
GPUS = DeviceClass("gpu")


def each_pod(records, change):
    """One pod, or the pods in a list, changed."""
    if isinstance(records, Pod):
        return change(records)
    return [change(each) if isinstance(each, Pod) else each for each in flat(records)]


def app(name, records):
    return each_pod(records, lambda pod: replace(pod, labels={**pod.labels, "app": name}))


def term(name, key=HOST, **selector):
    """The pods with this `app` label, or for `!name` all others."""
    selector = {"namespaces": ("default",), **selector}
    need = Requirement("app", "NotIn" if name.startswith("!") else "In", (name.lstrip("!"),))
    return PodTerm(PodSelector((need,), **selector), key)


def related(records, **more):
    def change(pod):
        old = pod.shape.relations or Relations()
        new = replace(old, **{name: (*getattr(old, name), each) for name, each in more.items()})
        return replace(pod, shape=replace(pod.shape, relations=new))

    return each_pod(records, change)


def apart_from(name, records, key=HOST, **selector):
    return related(records, anti_affinity=term(name, key, **selector))


def near(name, records, key=RACK):
    return related(records, affinity=term(name, key))


def exclusive(job, records, key=RACK):
    """As a JobSet with exclusive topology writes the pods of one Job."""
    own = Requirement("job", "In", (job,))
    others = Requirement("job", "Exists"), Requirement("job", "NotIn", (job,))
    return related(
        each_pod(records, lambda pod: replace(pod, labels={**pod.labels, "job": job})),
        affinity=PodTerm(PodSelector((own,), ("default",)), key),
        anti_affinity=PodTerm(PodSelector(others, ("default",)), key),
    )


def exclusive_jobs(name, jobs, size, **details):
    pods = members(name, jobs * size, **details)
    made = (exclusive(f"{name}-{n}", pods[n * size : (n + 1) * size]) for n in range(jobs))
    return [group(name, jobs * size), *flat(made)]


def spread(name, records, key=RACK, **details):
    return related(records, spread=Spread(term(name, key), **details))


def using(kind, records, name=None):
    """The claim of this name, or else of the pod's own."""
    return each_pod(records, lambda p: replace(p, uses=(*p.uses, Use(kind, name or p.name))))


def at(value, key=HOST):
    return (Term((Requirement(key, "In", (value,)),)),)


def spec(storage_class="local", size=1):
    return VolumeSpec(storage_class, size * 2**30, ("ReadWriteOnce",))


def free_disk(name, home, key=HOST, size=1):
    return Volume(name, at(home, key), offers=spec(size=size))


def bound_disk(name, home, key=HOST, driver="", **claim):
    volume = Volume(name, at(home, key), driver=driver, claim=("default", name))
    return [volume, VolumeClaim("default", name, name, **claim)]


def with_disks(records, storage_class="local", size=1):
    """Each pod with an unbound claim of its own."""
    pods = [each for each in flat([records]) if isinstance(each, Pod)]
    claims = [VolumeClaim("default", pod.name, wants=spec(storage_class, size)) for pod in pods]
    return [*claims, *using("volume", flat([records]))]


def devices(node, count, **device):
    found = tuple(Device(f"device-{index}", **device) for index in range(count))
    return DeviceSlice(node, DRIVER, node, node=node, devices=found)


def device_claim(name, count=1, where=(), **fields):
    requests = ((DeviceRequest("gpu", where, count),),)
    return DeviceClaim("default", name, f"claim-{name}", **{"requests": requests, **fields})


def allocation(node, indexes):
    found = tuple(DeviceId(DRIVER, node, f"device-{index}") for index in indexes)
    return Allocation(found, at(node), is_schedulers=True)


def with_devices(records, count=1, **fields):
    """Each pod with a claim that was generated for it. A bound one has its node's first devices."""
    claims, taken = [], {}
    for pod in (each for each in flat([records]) if isinstance(each, Pod)):
        claims.append(device_claim(pod.name, count, owner=pod.uid, **fields))
        if pod.node:
            first = taken[pod.node] = taken.get(pod.node, -count) + count
            given = allocation(pod.node, range(first, first + count))
            claims[-1] = replace(claims[-1], allocation=given, reserved_for=(pod.uid,))
    return [*claims, *using("generated", flat([records]))]
