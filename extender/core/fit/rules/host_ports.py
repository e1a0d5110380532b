"""Host ports, each as a resource of which every node has one whole.

Listening on every address takes it all. Listening on one takes a sliver of it, and all of a second
resource for that address.
"""

from extender.core.api.records import Amounts, Shape
from extender.core.fit.rule import Rule

_PREFIX = "host port "
_WHOLE = 2**20


class HostPorts(Rule):
    def takes(self, shape: Shape) -> Amounts:
        amounts: dict[str, int] = {}
        for port in shape.ports:
            name = f"{_PREFIX}{port.port}/{port.protocol}"
            if port.address == "0.0.0.0":
                amounts[name] = _WHOLE
            else:
                amounts.setdefault(name, 1)
                amounts[f"{name} on {port.address}"] = _WHOLE
        return tuple(amounts.items())

    def size(self, resource: str) -> int:
        return _WHOLE if resource.startswith(_PREFIX) else 0
