"""Putting a wrong value in every place of an object, one at a time."""

import copy
from functools import reduce
from operator import getitem

from tests.objects.written import raw

WRONG = [True, -1, 2**70, 1.5, "", "text", "0001-01-01T00:00:00+23:00", [], [None], [[]], {"a": {}}]


def paths(value, path=()):
    """Every place in an object, but for those that give it its name."""
    if path not in ((), ("metadata",), ("metadata", "name")):
        yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[key], (*path, key))


def changed(body, path, value):
    body = copy.deepcopy(body)
    reduce(getitem, path[:-1], body)[path[-1]] = value
    return raw(body)
