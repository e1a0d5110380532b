"""From files, folders and standard input to the objects in them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from extender.offline.errors import InputError
from extender.offline.manifests.json_documents import NotJson, json_documents
from extender.offline.manifests.limits import MAX_YAML_CHARACTERS
from extender.offline.manifests.manifest import Json, Manifest
from extender.offline.manifests.yaml_documents import yaml_documents
from extender.offline.text import STDIN, read_text, source_name

_SUFFIXES = (".yaml", ".yml", ".json")
_LIKE_JSON = re.compile(r"\s*[{\[]")


def read_manifests(paths: Iterable[str | Path]) -> Iterator[Manifest]:
    for path in paths:
        # An empty file is what a failed `kubectl get > FILE` leaves, so it must not pass as a fit.
        empty = True
        for file in _files(path):
            source = source_name(file)
            for line, document in _documents(read_text(file), source):
                if document is not None:
                    empty = False
                    yield from _objects(document, f"{source}, line {line}", implied={})
        if empty:
            raise InputError(f"{source_name(path)}: holds no Kubernetes object in YAML or JSON")


def _files(path: str | Path) -> list[str | Path]:
    try:
        if str(path) == STDIN or not Path(path).is_dir():
            return [path]
        return list(_files_under(Path(path)))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None


def _files_under(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith("."):
            continue
        if not entry.is_dir():
            if entry.suffix.lower() in _SUFFIXES:
                yield entry
        elif not entry.is_symlink():
            yield from _files_under(entry)


def _documents(text: str, source: str) -> Iterable[tuple[int, Any]]:
    if not _LIKE_JSON.match(text):
        return _yaml(text, source)
    try:
        return list(json_documents(text, source))
    except NotJson as not_json:
        try:
            return list(_yaml(text, source))
        except InputError:
            if source.lower().endswith((".yaml", ".yml")):
                raise
            raise not_json from None


def _yaml(text: str, source: str) -> Iterable[tuple[int, Any]]:
    if len(text) > MAX_YAML_CHARACTERS:
        limit = f"{MAX_YAML_CHARACTERS >> 20} MiB"
        raise InputError(f"{source}: larger than the limit of {limit} for YAML; use -o json")
    # Joining files leaves their byte-order marks in the middle.
    return yaml_documents(text.replace("\n\ufeff", "\n"), source)


def _objects(document: Any, place: str, implied: Json) -> Iterator[Manifest]:
    """The object itself, or the items of a list. A typed list implies their kind."""
    if isinstance(document, list):
        for number, item in enumerate(document, 1):
            yield from _objects(item, f"{place}, item {number}", implied)
        return
    if not isinstance(document, dict):
        start = str(document)[:60]
        raise InputError(f"{place}: not a Kubernetes object in YAML or JSON: {start!r}")
    manifest = Manifest(implied | document, place)
    kind = manifest.kind
    if not kind:
        raise manifest.error("not a Kubernetes object: it has no kind")
    if kind == "List":
        yield from _objects(manifest.get("items", []), place, {})
    elif kind.endswith("List") and "items" in document:
        implied = {"kind": kind.removesuffix("List"), "apiVersion": manifest.get("apiVersion", "")}
        yield from _objects(manifest.get("items", []), place, implied)
    else:
        yield manifest
