"""Records a real kube-scheduler at work: python -m tests.offline.record_real_run

It writes recordings/<version>/. Once that version is released its files are never made again,
since they prove that later versions still open them.
"""

import gzip
from pathlib import Path
from signal import SIGTERM

from extender import __version__
from testbed import crds
from testbed.claims import (
    allocated_claims,
    behind_a_slow_volume,
    device_claim,
    device_class,
    device_slice,
    exactly,
    sharing,
)
from testbed.objects import apart, members, nodes, pod, pod_group, priority_class, resource
from testbed.rig import Rig
from testbed.waiting import wait_until
from tests.e2e.scraping import parks

FOLDER = Path(__file__).parent / "recordings" / __version__
RELEASED = ("0.1.0",)


def first_half(rig):
    """One gang fills most of the cluster, another waits behind it, and a third lacks a member."""
    terms = {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}
    budget = resource("policy/v1", "PodDisruptionBudget", "web", "default", spec=terms)
    rig.create(*nodes(10), budget, priority_class("urgent", 1000), pod("web"))
    rig.expect("web", 1)
    train, tune = members("train", 8, gpus=8), members("tune", 4, gpus=8)
    rig.create(pod_group("train", 8), *train)
    rig.expect("train", 8)
    rig.create(pod_group("tune", 4), *tune, pod_group("eval", 2), *members("eval", 1))
    rig.refused(tune[-1], "nvidia.com/gpu")
    rig.stays("tune", 0, seconds=2)
    return train


def second_half(rig, train):
    """The waiting gang starts and is preempted; a plan with claims is given up."""
    rig.delete(*train)
    rig.expect("tune", 4)
    rig.stays("tune", 4)
    rig.create(pod_group("urgent", 7), *members("urgent", 7, gpus=8, priorityClassName="urgent"))
    rig.expect("urgent", 7, within=20)
    rig.create(device_class(), device_slice("node-9", 1), device_claim("gpu", exactly()))
    *objects, last = behind_a_slow_volume("wide", 3, affinity=apart("wide"))
    last["spec"]["resourceClaims"] = sharing("gpu")
    rig.create(pod_group("wide", 3), *objects, last)
    parks(rig, 2)
    rig.delete(objects[-1])
    assert wait_until(lambda: not allocated_claims(rig), 10)


def main():
    if FOLDER.name in RELEASED:
        raise SystemExit(f"{FOLDER.name} is released; raise the version first")
    with Rig(record=True) as rig:
        for crd in crds.ALL:
            rig.install_crd(crd)
        rig.start()
        [path] = rig.recordings
        train = first_half(rig)
        with path.open("rb") as first:
            path.unlink()  # The recorder begins a second part, from the state in mid-run.
            second_half(rig, train)
            rig.kill("extender", SIGTERM)
            [second] = path.parent.iterdir()
            parts = {path.name: first.read(), second.name: second.read_bytes()}
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, content in parts.items():
        (FOLDER / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main()
