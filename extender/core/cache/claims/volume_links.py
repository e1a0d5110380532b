"""Which claim and which volume name each other.

Nearly all are in pairs that name each other, and those need no index.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from extender.core.api.records import Volume, VolumeClaim
from extender.core.cache.claims.multimap import Multimap
from extender.core.cache.claims.users import Name
from extender.core.cache.tables import Tables


class Links:
    def __init__(self, tables: Tables) -> None:
        self._claims, self._volumes = tables[VolumeClaim], tables[Volume]
        self._promised: Multimap[Name, str] = Multimap()
        """The volumes that name a claim which does not name them."""
        self._naming: Multimap[str, Name] = Multimap()
        """The claims that name a volume which does not name them."""

    def volume_of(self, claim: VolumeClaim) -> Volume | None:
        """That it is bound to, or that has been promised to it."""
        name = claim.volume or min(self._promised[claim.namespace, claim.name], default="")
        return self._volumes.get("", name)

    def claims_of(self, volume: Volume) -> Iterator[Name]:
        yield from self._naming[volume.name]
        if volume.claim:
            yield volume.claim

    def count_claim(self, claim: VolumeClaim, times: int) -> None:
        name, volume = (claim.namespace, claim.name), self._volumes.get("", claim.volume)
        if volume is not None and volume.claim == name:
            self._promised.count(name, volume.name, -times)
            if times > 0:
                self._share_names(claim, volume)
        elif claim.volume:
            self._naming.count(claim.volume, name, times)

    def count_volume(self, volume: Volume, times: int) -> None:
        if volume.claim is None:
            return
        claim = self._claims.get(*volume.claim)
        if claim is not None and claim.volume == volume.name:
            self._naming.count(volume.name, volume.claim, -times)
            if times > 0:
                self._share_names(claim, volume)
        else:
            self._promised.count(volume.claim, volume.name, times)

    def _share_names(self, claim: VolumeClaim, volume: Volume) -> None:
        """Equal records in their place. There are many, and each name need not be kept twice."""
        self._claims.put(replace(claim, volume=volume.name))
        self._volumes.put(replace(volume, claim=(claim.namespace, claim.name)))
