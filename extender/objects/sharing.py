"""Equal parts of records are one object in memory.

Every cache is bounded, so endless churn grows nothing; `sys.intern` would, since Python 3.12 never
frees what it holds. Like pods are listed side by side, so a small cache finds nearly all repeats.
"""

from collections.abc import Hashable
from functools import lru_cache
from typing import Protocol, TypeVar, cast

from extender.core.api.records import Labels

T = TypeVar("T", bound=Hashable)


class Pool(Protocol):
    def __call__(self, value: T, /) -> T:
        """An equal value that was seen lately, else this one."""


def pool(size: int) -> Pool:
    """Parts that are often unique get a pool of their own, where they push no others out."""
    return cast(Pool, lru_cache(size)(lambda value: value))


shared_text = pool(8192)
shared_part = pool(8192)
# Apart from other text: a node's name recurs too seldom to outlast a stream of unique labels.
shared_node_name = pool(16384)


@lru_cache(1024)
def _labels(*keys_then_values: str) -> Labels:
    texts = list(map(shared_text, keys_then_values))
    count = len(texts) // 2
    return dict(zip(texts[:count], texts[count:], strict=True))


def shared_labels(labels: Labels) -> Labels:
    return _labels(*labels, *labels.values())
