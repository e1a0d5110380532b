"""Bounds on input, so that no file costs minutes or gigabytes before it is refused."""

MAX_DEPTH = 100
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"

MAX_YAML_CHARACTERS = 64 * 2**20
"""YAML is read many times more slowly than JSON, which may be as large as any text file."""

MAX_ALIASED = 16 * 2**20
"""About how many characters the aliases of one YAML file may stand for."""

MAX_MADE_PODS = 200_000
"""Over all workloads."""
