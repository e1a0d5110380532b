"""From files, folders and standard input to the objects in them."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from extender.offline.errors import InputError
from extender.offline.manifests import limits
from extender.offline.manifests.json_documents import NotJson, json_documents
from extender.offline.manifests.limits import Quota
from extender.offline.manifests.manifest import Json, Manifest
from extender.offline.manifests.yaml_documents import yaml_documents
from extender.offline.text import STDIN, read_text, source_name

_SUFFIXES = (".yaml", ".yml", ".json")
_LIKE_JSON = re.compile(r"\s*[{\[]")
# Values are counted by what comes before them, since parsing is what costs time and memory.
_JSON_MARKS = ("{", "[", ",")
_YAML_MARKS = (*_JSON_MARKS, "\n", "- ")


def read_manifests(paths: Iterable[str | Path]) -> Iterator[Manifest]:
    files = Quota(limits.MAX_FILES, "files")
    values = Quota(limits.MAX_VALUES, "values in all files")
    objects = Quota(limits.MAX_OBJECTS, "objects in all files")
    for path in paths:
        found = _files(path)
        files.take(len(found), source_name(path))
        # An empty file is what a failed `kubectl get > FILE` leaves, so it must not pass as a fit.
        empty = True
        for file in found:
            source = source_name(file)
            for line, document in _documents(read_text(file), source, values):
                place = f"{source}, line {line}"
                objects.take(1, place)
                if document is not None:
                    empty = False
                    yield from _objects(document, place, {}, objects)
        if empty:
            raise InputError(f"{source_name(path)}: holds no Kubernetes object in YAML or JSON")


def _files(path: str | Path) -> list[str | Path]:
    try:
        if str(path) == STDIN or not Path(path).is_dir():
            return [path]
        return list(islice(_files_under(Path(path)), limits.MAX_FILES + 1))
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


def _documents(text: str, source: str, values: Quota) -> Iterable[tuple[int, Any]]:
    if not _LIKE_JSON.match(text):
        return _yaml(text, source, values)
    number = sum(map(text.count, _JSON_MARKS))
    Quota(limits.MAX_JSON_VALUES, "values in one JSON file").take(number, source)
    values.take(number, source)
    # One document past the limit is enough for the caller to refuse the file.
    enough = limits.MAX_OBJECTS + 1
    try:
        return list(islice(json_documents(text, source), enough))
    except NotJson as not_json:
        try:
            return list(islice(_yaml(text, source, values), enough))
        except InputError:
            if source.lower().endswith((".yaml", ".yml")):
                raise
            raise not_json from None


def _yaml(text: str, source: str, values: Quota) -> Iterable[tuple[int, Any]]:
    if len(text) > limits.MAX_YAML_CHARACTERS:
        limit = f"{limits.MAX_YAML_CHARACTERS >> 20} MiB"
        raise InputError(f"{source}: larger than the limit of {limit} for YAML; use -o json")
    number = sum(map(text.count, _YAML_MARKS))
    Quota(limits.MAX_YAML_VALUES, "values in one YAML file").take(number, source)
    values.take(number, source)
    # Joining files leaves their byte-order marks in the middle.
    return yaml_documents(text.replace("\n\ufeff", "\n"), source)


def _objects(document: Any, place: str, implied: Json, objects: Quota) -> Iterator[Manifest]:
    """The object itself, or the items of a list. A typed list implies their kind."""
    if isinstance(document, list):
        objects.take(len(document), place)
        for number, item in enumerate(document, 1):
            yield from _objects(item, f"{place}, item {number}", implied, objects)
        return
    if not isinstance(document, dict):
        start = str(document)[:60]
        raise InputError(f"{place}: not a Kubernetes object in YAML or JSON: {start!r}")
    manifest = Manifest(implied | document, place)
    kind = manifest.kind
    if not kind:
        raise manifest.error("not a Kubernetes object: it has no kind")
    if kind == "List":
        yield from _objects(manifest.get("items", []), place, {}, objects)
    elif kind.endswith("List") and "items" in document:
        implied = {"kind": kind.removesuffix("List"), "apiVersion": manifest.get("apiVersion", "")}
        yield from _objects(manifest.get("items", []), place, implied, objects)
    else:
        yield manifest
