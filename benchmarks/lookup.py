"""Finding a gang's members through the index and by the selector scan."""

from functools import partial

from benchmarks import reference
from benchmarks.measure import Figures, in_turns, progress, seconds
from extender.core.api.naming import gang_key, gang_keys
from extender.core.api.records import Pod
from extender.core.cache.membership import GANG_INDEX, members
from extender.core.cache.store import PodStore

SIZES = {"a miss": 0, "8 members": 8, "1,024 members": 1024}


def stores(count):
    indexed, plain = PodStore({GANG_INDEX: gang_keys}), PodStore()
    gangs = (each for size in (8, 1024) for each in reference.gang(f"g{size}", size))
    for record in (*gangs, *reference.records(count)):
        if isinstance(record, Pod):
            indexed.put(record)
            plain.put(record)
    return indexed, plain


def find(store, name):
    """With the key built and the result copied, as a caller has to."""
    return list(members(store, gang_key("default", name)))


def finder(store, size):
    assert len(find(store, f"g{size}")) == size
    return partial(find, store, f"g{size}")


def main():
    progress("building the reference cluster, and one ten times as large")
    (indexed, plain), (tenfold, _) = stores(reference.PODS), stores(10 * reference.PODS)
    with Figures() as figures:
        for name, size in SIZES.items():
            index, grown = in_turns(finder(indexed, size), finder(tenfold, size), repeats=1000)
            scan = seconds(finder(plain, size))
            is_small = size <= 8
            figures.show(f"{name}: index", index * 1e6, "us", at_most=1 if is_small else None)
            figures.show(f"{name}: selector scan", scan * 1e3, "ms")
            figures.show(
                f"{name}: scan / index", scan / index, "x", at_least=1000 if is_small else None
            )
            figures.show(f"{name}: index with ten times the pods", grown / index, "x", at_most=1.3)


if __name__ == "__main__":
    main()
