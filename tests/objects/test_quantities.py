import math
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extender.core.api.records import MAX_AMOUNT
from extender.objects.nodes import decode_node
from extender.quantities import parse_quantity

SUFFIXES = (
    {"": 1, "e3": 1000, "E+2": 100, "e-4": Fraction(1, 10_000)}
    | {suffix: Fraction(1, 1000**power) for power, suffix in enumerate("mun", 1)}
    | {suffix: 1000**power for power, suffix in enumerate("kMGTPE", 1)}
    | {f"{suffix}i": 1024**power for power, suffix in enumerate("KMGTPE", 1)}
)


def node_with(resource, json_text):
    text = f'{{"metadata":{{"name":"n"}},"status":{{"allocatable":{{"{resource}":{json_text}}}}}}}'
    return decode_node(text.encode())


@pytest.mark.parametrize(
    ("resource", "written", "amount"),
    [
        ("cpu", '"2"', 2000),
        ("cpu", "2", 2000),
        ("cpu", "0.1", 100),
        ("cpu", "1.1", 1100),
        ("cpu", '".5"', 500),
        ("cpu", '"+5."', 5000),
        ("cpu", '" 250m "', 250),
        ("cpu", '"1n"', 1),
        ("cpu", '"1e-300"', 1),
        ("cpu", "1.0000000000000000000001", 1001),
        ("memory", '"1.5Gi"', 1_610_612_736),
        ("memory", '"129e6"', 129_000_000),
        ("memory", "1E3", 1000),
        ("memory", '"100m"', 1),
        ("memory", '"1E"', MAX_AMOUNT),
        ("memory", '"8Ei"', MAX_AMOUNT),
        ("cpu", "1e300", MAX_AMOUNT),
    ],
)
def test_quantity_is_exact_and_then_rounded_up(resource, written, amount):
    node = node_with(resource, written)
    assert (node.allocatable, node.problem) == (((resource, amount),), "")


@pytest.mark.parametrize("written", ['"0"', "0", '"-0"', '"0Gi"', "null"])
def test_zero_is_left_out(written):
    node = node_with("cpu", written)
    assert (node.allocatable, node.problem) == ((), "")


@pytest.mark.parametrize(
    "written",
    [
        '"lots"',
        '"1K"',
        '"1ki"',
        '"1GB"',
        '"1 Gi"',
        '""',
        '"."',
        '"1,5"',
        '"1_000"',
        '"1e1.5"',
        '"1e3Ki"',
        '"NaN"',
        '"\u0663"',
        "true",
        "[1]",
        "{}",
    ],
)
def test_malformed_quantity_is_named(written):
    assert node_with("cpu", written).problem == f"cpu allocatable {written} is not a quantity"


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ('"-1"', "is negative"),
        ("-0.001", "is negative"),
        ('"1e999999999"', "has an exponent that is out of range"),
        ("1e-999999999", "has an exponent that is out of range"),
        pytest.param("9" * 100_000, "is too long for a quantity", id="long"),
    ],
)
def test_absurd_quantity_is_a_short_problem(written, cause):
    problem = node_with("cpu", written).problem
    assert problem.endswith(cause)
    assert len(problem) < 150


@settings(max_examples=300)
@given(
    st.integers(0, 10**20), st.text("0123456789", max_size=15), st.sampled_from(sorted(SUFFIXES))
)
def test_parser_agrees_with_exact_arithmetic(whole, fraction, suffix):
    exact = Fraction(f"{whole}.{fraction}0") * SUFFIXES[suffix]
    assert parse_quantity(f"{whole}.{fraction}{suffix}") == math.ceil(exact * 10**9)


@settings(max_examples=500)
@given(st.text("0123456789.+-eEimKk _", max_size=12))
def test_any_text_is_an_amount_or_one_of_our_own_causes(text):
    try:
        assert parse_quantity(text) >= 0
    except ValueError as error:
        assert str(error).startswith(("is ", "has "))
