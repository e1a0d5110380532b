"""One object from a file, and checked access to its fields."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias, TypeVar

import msgspec

from extender.objects.problems import shown
from extender.offline.errors import InputError

Json: TypeAlias = dict[str, Any]
T = TypeVar("T", str, int, bool, Json, list[Any])

_EXPECTED: dict[type, str] = {
    str: "a string",
    int: "a whole number",
    bool: "true or false",
    dict: "an object",
    list: "a list",
}
_CLUSTER_SCOPED = (
    *("Node", "Namespace", "PriorityClass", "ResourceSlice", "DeviceClass", "GangQueue", "Queue"),
    *("PersistentVolume", "StorageClass", "CSINode", "CSIDriver"),
)


@dataclass(frozen=True)
class Manifest:
    """An object, or a part of one. YAML aliases share values, so `body` is never changed."""

    body: Json
    origin: str
    """The file, the place in it and, once known, the object."""
    path: str = ""
    """Where this part is in the object, with a final dot."""

    def get(self, key: str, default: T) -> T:
        """The field, which must be of the default's type."""
        value = self.body.get(key)
        if value is None:
            return default
        if type(value) is not type(default):
            raise self._misfit(key, value, type(default))
        return value

    def has(self, key: str) -> bool:
        return self.body.get(key) is not None

    def count(self, key: str, default: int) -> int:
        count = self.get(key, default)
        if count < 0:
            raise self.error(f"{self.path}{key} {count} is negative")
        return count

    def positive(self, key: str, default: int) -> int:
        number = self.get(key, default)
        if number < 1:
            raise self.error(f"{self.path}{key} {number} is not a positive number")
        return number

    def part(self, key: str) -> Self:
        return replace(self, body=self.get(key, {}), path=f"{self.path}{key}.")

    def parts(self, key: str) -> list[Self]:
        parts = []
        for index, item in enumerate(self.get(key, [])):
            if not isinstance(item, dict):
                raise self._misfit(f"{key}[{index}]", item, dict)
            parts.append(replace(self, body=item, path=f"{self.path}{key}[{index}]."))
        return parts

    def named_parts(self, key: str, unnamed: str = "") -> dict[str, Self]:
        """At least one. With `unnamed`, one that has no name is called that, and its index."""
        named: dict[str, Self] = {}
        for index, part in enumerate(self.parts(key)):
            name = part.get("name", "") or (unnamed and f"{unnamed}{index}")
            if not name or name in named:
                raise self.error(f"{part.path}name is {'used twice' if name else 'missing'}")
            named[name] = part
        if not named:
            raise self.error(f"{self.path}{key} is missing")
        return named

    def merged(self, /, **fields: Any) -> Self:
        """With these fields set. An object is merged into the one that is there."""
        body = dict(self.body)
        for key, value in fields.items():
            is_merged = isinstance(value, dict) and self.has(key)
            body[key] = self.part(key).merged(**value).body if is_merged else value
        return replace(self, body=body)

    def has_condition(self, *types: str) -> bool:
        return any(
            each.get("type", "") in types and each.get("status", "") == "True"
            for each in self.part("status").parts("conditions")
        )

    def encode(self, value: Any) -> bytes:
        try:
            return msgspec.json.encode(value)
        except UnicodeEncodeError:
            raise self.error("a string holds half of a surrogate pair") from None

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.origin}: {cause}")

    def _misfit(self, key: str, value: Any, kind: type) -> InputError:
        text = shown(json.dumps(value).encode())
        return self.error(f"{self.path}{key} {text} is not {_EXPECTED[kind]}")

    @property
    def kind(self) -> str:
        return self.get("kind", "")

    @property
    def name(self) -> str:
        return self.part("metadata").get("name", "")

    @property
    def namespace(self) -> str:
        return self.part("metadata").get("namespace", "") or "default"

    @property
    def is_stored(self) -> bool:
        """It comes from a cluster, where a faulty object holds up only its own gang."""
        return self.part("metadata").has("resourceVersion")

    @property
    def is_deleted(self) -> bool:
        return self.part("metadata").has("deletionTimestamp")

    @property
    def title(self) -> str:
        """Such as "Job ml/train"."""
        if self.kind in _CLUSTER_SCOPED:
            return f"{self.kind} {self.name}"
        return f"{self.kind} {self.namespace}/{self.name}"
