"""Builders for a network of blocks and racks, and for members with ranks."""

from msgspec.structs import replace

from extender.core.api.records import Dialect, Requirement, Slice, SubGroupPolicy, Topology
from tests.core.given import RACK, group, members, nodes, pod

BLOCK = "example.com/block"
RANK = "batch.kubernetes.io/job-completion-index"
LEVELS = {"topology_levels": (BLOCK, RACK)}


def racks(gpus=8, **sizes):
    """`x1=2` is two nodes in rack 1 of block x. The names of racks repeat between blocks."""
    made = (
        nodes(size, name, gpus=gpus, rack=name[1:] or name, labels={BLOCK: name[0]})
        for name, size in sizes.items()
    )
    return [each for rack in made for each in rack]


def sliced(*sizes, is_required=True):
    """The last size is a rack's, and the one before it a block's."""
    levels = (BLOCK, RACK)[-len(sizes) :]
    return Topology(
        slices=tuple(Slice(*each, is_required) for each in zip(levels, sizes, strict=True))
    )


def ranked(name, size, minimum=None, label=RANK, gpus=8, **details):
    pods = enumerate(members(name, size, gpus=gpus, **details))
    return [
        group(name, minimum or size),
        *(replace(p, labels={**p.labels, label: str(n)}) for n, p in pods),
    ]


def by_rank(cluster, name="train"):
    """The rack of each member that is planned or placed, in the order of their names."""
    found = sorted(cluster.explain(name).members, key=lambda each: (len(each.name), each.name))
    return [where.split("-")[0] for each in found if (where := each.planned or each.node)]


def policy(name, size, minimum, topology=Topology()):  # noqa: B008
    selector = (Requirement("part", "In", (name,)),)
    return SubGroupPolicy(name, selector, ("copy",), size, minimum, topology)


def serving(minimum, *policies, **fields):
    return group("serve", minimum, dialect=Dialect.PLUGINS, sub_groups=policies, **fields)


def sub_group(part, copy, size=2, on=(), gpus=8, **details):
    where = [*on, *[""] * size]
    pods = (
        pod(f"{part}{copy}-{n}", "serve", gpus=gpus, node=where[n], **details) for n in range(size)
    )
    return [replace(each, labels={**each.labels, "part": part, "copy": str(copy)}) for each in pods]
