"""Kueue's slices and KAI's segments: each run of so many ranks stays in one domain."""

from itertools import pairwise

import msgspec

from extender.core.api.records import Labels, Slice
from extender.objects.dialects.min_members import MIN_MEMBERS
from extender.objects.dialects.minimum import whole_number
from extender.objects.problems import Problems, shown

_LEVEL = "kueue.x-k8s.io/podset-slice-required-topology"
_SIZE = "kueue.x-k8s.io/podset-slice-size"
_LAYERS = "kueue.x-k8s.io/podset-slice-required-topology-constraints"
_SEGMENT_SIZE = "kai.scheduler/segment-size"
_SEGMENT_REQUIRED = "kai.scheduler/segment-topology-required-placement"
_SEGMENT_PREFERRED = "kai.scheduler/segment-topology-preferred-placement"
_JOB_SET = "jobset.sigs.k8s.io/replicatedjob-name"

ANNOTATIONS = (_LEVEL, _SIZE, _LAYERS, _SEGMENT_SIZE, _SEGMENT_REQUIRED, _SEGMENT_PREFERRED)

LARGEST = 2**31 - 1
_MOST_LAYERS = 3


class _Layer(msgspec.Struct):
    topology: str
    size: int


_layers_decoder = msgspec.json.Decoder(list[_Layer])


def read_slices(labels: Labels, annotations: Labels, problems: Problems) -> tuple[Slice, ...]:
    of_kueue, of_kai = _of_kueue(labels, annotations, problems), _segments(annotations, problems)
    if not of_kueue:
        return of_kai
    if any(each.is_required and each not in of_kueue for each in of_kai):
        problems.append(f"annotation {_SEGMENT_REQUIRED} asks for other slices than Kueue's do")
    return of_kueue


def _of_kueue(labels: Labels, annotations: Labels, problems: Problems) -> tuple[Slice, ...]:
    level = annotations.get(_LEVEL)
    if _LAYERS in annotations:
        if level or _SIZE in annotations:
            problems.append(f"annotation {_LAYERS} excludes {_LEVEL if level else _SIZE}")
        return _layers(annotations[_LAYERS], problems)
    if not level:
        if _SIZE in annotations:
            problems.append(f"annotation {_SIZE} needs {_LEVEL}")
        return ()
    # Kueue's default for a JobSet is the size of one Job, which a pod tells in no other way.
    is_of_a_job = _SIZE not in annotations and _JOB_SET in labels and MIN_MEMBERS in annotations
    size = _size(annotations, MIN_MEMBERS if is_of_a_job else _SIZE, problems)
    return (Slice(level, size),) if size else ()


def _layers(text: str, problems: Problems) -> tuple[Slice, ...]:
    try:
        layers = tuple(Slice(each.topology, each.size) for each in _layers_decoder.decode(text))
    except (msgspec.DecodeError, RecursionError):
        fault = f'{shown(text)} is not a JSON list of objects with "topology" and "size"'
    else:
        fault = fault_of(layers)
    if fault:
        problems.append(f"annotation {_LAYERS} {fault}")
        return ()
    return layers


def fault_of(layers: tuple[Slice, ...]) -> str:
    if not 0 < len(layers) <= _MOST_LAYERS:
        return f"has {len(layers)} layers; it must have 1 to {_MOST_LAYERS}"
    for each in layers:
        if not each.level:
            return "has a layer with no topology"
        if not 0 < each.size <= LARGEST:
            return f"has the size {shown(b'%d' % each.size)}, which is not a positive 32-bit number"
    for wider, each in pairwise(layers):
        if wider.size % each.size:
            return f"has the size {each.size}, which does not divide the {wider.size} before it"
    return ""


def _segments(annotations: Labels, problems: Problems) -> tuple[Slice, ...]:
    required, preferred = annotations.get(_SEGMENT_REQUIRED), annotations.get(_SEGMENT_PREFERRED)
    if not (required or preferred):
        return ()
    size = _size(annotations, _SEGMENT_SIZE, problems if required else [])
    layers = (required, True), (None if preferred == required else preferred, False)
    return tuple(Slice(level, size, is_required) for level, is_required in layers if level and size)


def _size(annotations: Labels, key: str, problems: Problems) -> int:
    """0 if it cannot be read."""
    text = annotations.get(key)
    if text is None:
        problems.append(f"annotation {key} is missing; it must be a positive number")
    elif 0 < (size := whole_number(text) or 0) <= LARGEST:
        return size
    else:
        problems.append(f"annotation {key} {shown(text)} is not a positive 32-bit number")
    return 0
