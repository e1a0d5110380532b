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
    *("Node", "Namespace", "PriorityClass", "ResourceSlice", "DeviceClass"),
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

    def part(self, key: str) -> Self:
        return replace(self, body=self.get(key, {}), path=f"{self.path}{key}.")

    def parts(self, key: str) -> list[Self]:
        parts = []
        for index, item in enumerate(self.get(key, [])):
            if not isinstance(item, dict):
                raise self._misfit(f"{key}[{index}]", item, dict)
            parts.append(replace(self, body=item, path=f"{self.path}{key}[{index}]."))
        return parts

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
    def title(self) -> str:
        """Such as "Job ml/train"."""
        if self.kind in _CLUSTER_SCOPED:
            return f"{self.kind} {self.name}"
        return f"{self.kind} {self.namespace}/{self.name}"
