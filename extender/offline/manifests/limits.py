"""Bounds on input, so that no file costs minutes or gigabytes before it is refused."""

from extender.offline.errors import InputError

MAX_DEPTH = 100
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"

MAX_YAML_CHARACTERS = 64 * 2**20
"""YAML is read many times more slowly than JSON, which may be as large as any text file."""

MAX_ALIASED = 16 * 2**20
"""About how many characters the aliases of one YAML file may stand for."""

MAX_MADE_PODS = 200_000
"""Over all workloads."""

MAX_MADE_OBJECTS = 20_000
MAX_MADE_BYTES = 32 * 2**20
"""A JobSet or a LeaderWorkerSet repeats its templates for each replica."""

MAX_RELATIONS = 1_000
MAX_RELATIONS_IN_A_GANG = 64
"""Different rules about other pods, in one workload. Exclusive placement makes one for each domain,
and the time to plan grows faster than their number."""

MAX_MADE_LABELS = 20_000_000
"""A pod with a rank has its own copy of its template's."""

MAX_MADE_CLAIMS = 1_000_000
"""That those pods name."""

MAX_NAME = 253
"""As in Kubernetes. Each pod that is made repeats its workload's name."""

MAX_FILES = 200_000
MAX_OBJECTS = 1_000_000
"""Documents and items of lists, of any kind, over all files."""

MAX_JSON_VALUES = 25_000_000
MAX_YAML_VALUES = 5_000_000
"""In one file. kubectl's dumps reach the limit on size first: they take 19 bytes a value or so."""

MAX_VALUES = 100_000_000
"""Over all files."""


class Quota:
    """A count that must stay within a limit."""

    def __init__(self, most: int, of: str) -> None:
        self._most, self._of, self._taken = most, of, 0

    def take(self, number: int, place: str) -> None:
        self.check(number, place)
        self._taken += number

    def check(self, number: int, place: str) -> None:
        if self._taken + number > self._most:
            raise InputError(f"{place}: more than the limit of {self._most:,} {self._of}")
