from itertools import pairwise

import pytest

from extender.words import natural


@pytest.mark.parametrize(
    "names",
    [
        ["train", "train-2", "train-10", "tune-1"],
        ["rack-2-node-9", "rack-2-node-10", "rack-10-node-1"],
        ["run.jsonl", "run.jsonl.000002.gz", "run.jsonl.000010.gz"],
        ["", "7", "a-01", "a-1", "a-2", "a-\N{SUPERSCRIPT TWO}"],
        ["a" + "9" * 5000, "a1" + "0" * 5000],
    ],
)
def test_numbers_in_names_are_sorted_by_value(names):
    assert all(natural(one) < natural(other) for one, other in pairwise(names))
