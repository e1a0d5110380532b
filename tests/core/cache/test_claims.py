"""What the cache makes of claims depends on the objects alone, not on how they came and went."""

import random

import pytest
from msgspec.structs import replace

from extender.core.api.events import Observed
from extender.core.api.records import CsiNode, Device, DeviceClass, DeviceRequest, Use, VolumeClaim
from extender.core.api.settings import Settings
from extender.core.cache.assumed import AssumedPods
from extender.core.cache.cluster import Cluster
from tests.core import constrained as build
from tests.core.given import GPU, RACK, node, pod

MODEL = f"{build.DRIVER}/model"
SELECTORS = [(), (), *((f"device.attributes['{build.DRIVER}'].model == '{m}'",) for m in "ab")]


def random_record(dice):
    host, name = f"n{dice.randrange(3)}", f"c{dice.randrange(4)}"
    models = dice.choice(["aa", "bb", "ab", "aab"])
    found = tuple(Device(f"device-{i}", ((MODEL, m),)) for i, m in enumerate(models))
    request = DeviceRequest(
        dice.choice(["gpu", "other"]), dice.choice(SELECTORS), dice.randrange(3)
    )
    allocation = dice.choice([None, build.allocation(host, [dice.randrange(2)])])
    use = Use(dice.choice(["device", "volume"]), name)
    wants = build.spec(dice.choice(["local", "slow"]), dice.randint(1, 2))
    return dice.choice(
        [
            node(host, gpus=0, rack=dice.choice("xy")),
            replace(build.devices(host, 0), devices=found, node=dice.choice([host] * 5 + [""])),
            DeviceClass(request.device_class, request.selectors, dice.choice(["", GPU])),
            build.device_claim(name, requests=((request,),), allocation=allocation),
            build.free_disk(name, *dice.choice([(host,), ("x", RACK)]), size=dice.randint(1, 2)),
            VolumeClaim("default", name, wants=wants, is_exclusive=dice.random() < 0.3),
            *build.bound_disk(name, host, driver=build.SLOW.provisioner),
            VolumeClaim("default", name, f"c{dice.randrange(4)}"),
            CsiNode(host, ((build.SLOW.provisioner, dice.randint(1, 2)),)),
            pod(
                f"p{dice.randrange(5)}",
                dice.choice(["", "g", "h"]),
                uses=(use,),
                node=host if allocation else "",
            ),
        ]
    )


def picture(cache):
    free = cache.room.free()
    pods = {each.name: (each.shape, free.capacity(each.shape).tolist()) for each in cache.pods}
    return pods, cache.room.size.totals, cache.room.used.totals


@pytest.mark.parametrize("seed", range(12))
def test_cache_that_has_followed_each_change_is_like_one_built_afresh(seed):
    dice = random.Random(seed)
    cache = Cluster(Settings(), [*build.READABLE, build.LOCAL, build.SLOW], AssumedPods())
    for _ in range(200):
        records = [random_record(dice)]
        cache.observe(Observed(gone=records) if dice.random() < 0.15 else Observed(records), 0.0)
        assert picture(cache) == picture(Cluster(Settings(), cache.everything(), AssumedPods()))
