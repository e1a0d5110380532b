"""What must hold during a soak. These read the API server's objects, not the extender's view."""

from collections import Counter
from statistics import median

from testbed.objects import REQUIRED

SPLIT_SECONDS = 3
"""How long a gang's bindings may take while nothing is being killed."""
MENDING_SECONDS = 45
"""How long a gang that a kill has split may take to be whole again, through later kills too."""
GROWTH_MIB = 3


class Violation(Exception):
    pass


def _thousandths(quantity):
    return int(quantity[:-1]) if quantity.endswith("m") else 1000 * int(quantity)


def check_room(nodes, pods):
    used = Counter()
    for pod in pods:
        if host := pod["spec"].get("nodeName"):
            for name, amount in pod["spec"]["containers"][0]["resources"]["requests"].items():
                used[host, name] += _thousandths(amount)
    room = {node["metadata"]["name"]: node["status"]["allocatable"] for node in nodes}
    for (host, name), amount in used.items():
        if amount > _thousandths(room[host][name]):
            raise Violation(f"{host} is overbooked: {amount / 1000:g} of {room[host][name]} {name}")


def check_apart(pods):
    """Every anti-affinity here is to some labels, on the pod's own node."""
    bound = [each for each in pods if each["spec"].get("nodeName")]
    for pod in bound:
        host = pod["spec"]["nodeName"]
        for term in pod["spec"].get("affinity", {}).get("podAntiAffinity", {}).get(REQUIRED, ()):
            shunned = term["labelSelector"]["matchLabels"].items()
            for other in (p for p in bound if p is not pod and p["spec"]["nodeName"] == host):
                if shunned <= other["metadata"].get("labels", {}).items():
                    names = pod["metadata"]["name"], other["metadata"]["name"]
                    raise Violation(f"{' and '.join(names)} share {host}")


class Splits:
    def __init__(self):
        self.by_kills = set()
        self._deadlines = {}

    def excuse(self, split, now):
        """These were found split when all was running again after a kill."""
        self._deadlines |= dict.fromkeys(split - self.by_kills, now + MENDING_SECONDS)
        self.by_kills |= split

    def check(self, split, now):
        self._deadlines = {name: self._deadlines.get(name, now + SPLIT_SECONDS) for name in split}
        if overdue := sorted(name for name, deadline in self._deadlines.items() if now > deadline):
            raise Violation(f"left split: {', '.join(overdue)}")


def check_memory(mib):
    """Of samples from one life of the extender; the first quarter is its warming up."""
    quarter = len(mib) // 4
    if not quarter:
        raise Violation("too few gangs to tell whether memory is flat")
    early, late = median(mib[quarter : 2 * quarter]), median(mib[-quarter:])
    if late - early > GROWTH_MIB:
        raise Violation(f"memory grew from {early:.1f} to {late:.1f} MiB")
    return early, late
