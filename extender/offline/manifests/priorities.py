"""A pod's priority, which the API server takes from its PriorityClass."""

from collections.abc import Iterable

from extender.offline.manifests.manifest import Json, Manifest

_BUILT_IN = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}


class Priorities:
    def __init__(self, classes: Iterable[Manifest]) -> None:
        self.unknown: dict[str, None] = {}
        """Classes that pods name and the files lack, in order of appearance."""
        self._fields: dict[str, Json] = {
            name: {"priority": value} for name, value in _BUILT_IN.items()
        }
        defaults: list[Json] = []
        for each in classes:
            value = each.get("value", 0)
            if not -(2**31) <= value < 2**31:
                raise each.error(f"value {value} is not a 32-bit whole number")
            fields = {"priority": value, "preemptionPolicy": each.get("preemptionPolicy", "")}
            self._fields[each.name] = fields
            if each.get("globalDefault", False):
                defaults.append(fields)
        # A race can leave several defaults; the API server then takes the lowest.
        self._fields[""] = min(defaults, key=lambda fields: fields["priority"], default={})

    def fields_for(self, spec: Manifest) -> Json:
        """What to add to a pod's spec. One that has a priority has been admitted already."""
        if spec.has("priority"):
            return {}
        name = spec.get("priorityClassName", "")
        if name not in self._fields:
            self.unknown[name] = None
        return {
            key: value for key, value in self._fields.get(name, {}).items() if not spec.has(key)
        }
