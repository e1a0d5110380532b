"""Admitting large gangs with relations and claims, on the reference cluster with claims."""

import json
import time

from benchmarks import claims, reference
from benchmarks.measure import Figures, progress
from benchmarks.planning import SIZE, admission
from extender.core.api.events import Observed
from extender.core.api.records import Dialect, Readable
from extender.kube.resources import FOR_CONSTRAINTS
from extender.objects.devices import decode_device_claim
from extender.objects.groups import decode_group
from extender.objects.nodes import decode_node
from extender.objects.pods import decode_pod
from testbed.claims import device_claim, exactly
from testbed.objects import GROUP_LABEL, apart, evenly


def cluster():
    yield from (decode_node(reference.node_json(index)) for index in range(reference.NODES))
    for each in FOR_CONSTRAINTS:
        total, make = claims.LISTS[each.path()]
        yield from (each.decode(make(index)) for index in range(total))
        yield Readable(each.kind.__name__)
    yield from (decode_pod(claims.pod_json(index)) for index in range(reference.PODS))


def gang(has_devices=False, **spec):
    yield decode_group(Dialect.PLUGINS, reference.group_json("big", SIZE))
    for index in range(SIZE):
        raw = reference.member_json("big", index, gpus=0 if has_devices else 2)
        item = json.loads(claims.with_device(raw, f"big-{index}") if has_devices else raw)
        item["spec"].update(spec)
        yield decode_pod(json.dumps(item).encode())
        if has_devices:
            claim = claims.unallocated(f"big-{index}", item["metadata"])
            yield decode_device_claim(reference.stamped(claim))


def new_selector(engine):
    where = f"device.attributes['{claims.DRIVER}'].productName.lowerAscii().matches('h100')"
    claim = decode_device_claim(reference.stamped(device_claim("picky", exactly(1, where))))
    began = time.perf_counter()
    engine.handle(Observed(put=[claim]), reference.NOW)
    reference.settle(engine)
    return time.perf_counter() - began


def main():
    progress("building the reference cluster, with claims")
    engine = reference.engine_with(cluster())
    spread = evenly({GROUP_LABEL: "big"})
    with Figures() as figures:
        with_devices = gang(has_devices=True, affinity=apart("big"))
        for name, records, target in [
            ("admitting 1,024 plain members", gang(), None),
            ("one a node, with a device claim each", with_devices, 25),
            ("spread over 250 racks", gang(topologySpreadConstraints=spread), None),
        ]:
            whole, once_cached = admission(engine, list(records))
            figures.show(name, whole * 1e3, "ms")
            figures.show("  once its records are cached", once_cached * 1e3, "ms", at_most=target)
        taken = new_selector(engine)
        figures.show("a selector that no other claim has, once", taken * 1e3, "ms")


if __name__ == "__main__":
    main()
