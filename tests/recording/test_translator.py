from collections.abc import Sequence
from enum import Enum, StrEnum
from typing import Literal, NamedTuple

import msgspec
import pytest
from msgspec import Struct, defstruct

from extender.recording.translator import SHARED_VALUES, Mismatch, Translator


class Ours:
    class Colour(Enum):
        RED = 1
        BLUE = 2

    class Leaf(Struct, tag=True, frozen=True):
        name: str = ""
        size: int = 0

    class Branch(Struct, tag=True):
        parts: "list[Ours.Branch | Ours.Leaf]"


class Stored:
    class Colour(StrEnum):
        BLUE = "blue"
        RED = "red"

    class Leaf(Struct, tag="Leaf", frozen=True, kw_only=True, omit_defaults=True):
        size: int = 0
        name: str = ""

    class Branch(Struct, tag=True):
        parts: "tuple[Stored.Leaf | Stored.Branch, ...]"


class Pair(NamedTuple):
    size: int
    name: str


def samples(side):
    leaf, red = side.Leaf(name="a", size=2), side.Colour.RED
    return {
        "struct": (side.Leaf, leaf),
        "enum": (side.Colour, red),
        "list": (list[side.Leaf], [leaf]),
        "set": (set[side.Colour], {red}),
        "frozenset": (frozenset[side.Leaf], frozenset([leaf])),
        "tuples": (tuple[tuple[str, side.Leaf], ...], (("x", leaf),)),
        "dicts": (dict[side.Colour, dict[int, list[side.Leaf]]], {red: {1: [leaf]}}),
        "optional": (list[tuple[side.Leaf] | None], [None, (leaf,)]),
        "union": (list[side.Leaf | side.Colour | float | None], [leaf, red, 0.5, None]),
    }


@pytest.mark.parametrize("kind", samples(Ours))
def test_value_is_translated_there_and_back(kind):
    (our_type, ours), (stored_type, stored) = samples(Ours)[kind], samples(Stored)[kind]
    store, restore = Translator().both_ways(our_type, stored_type)
    assert (repr(store(ours)), repr(restore(stored))) == (repr(stored), repr(ours))
    assert (store(ours), restore(stored)) == (stored, ours)


def test_type_may_hold_itself_and_change_its_kind_of_collection():
    ours = Ours.Branch([Ours.Branch([Ours.Leaf("a")]), Ours.Leaf("b")])
    stored = Stored.Branch((Stored.Branch((Stored.Leaf(name="a"),)), Stored.Leaf(name="b")))
    store, restore = Translator().both_ways(Ours.Branch, Stored.Branch)
    assert (store(ours), restore(stored)) == (stored, ours)


def test_named_tuple_counts_as_a_struct():
    store, restore = Translator().both_ways(Pair, Stored.Leaf)
    assert store(Pair(2, "a")) == Stored.Leaf(name="a", size=2)
    assert restore(Stored.Leaf(name="a", size=2)) == Pair(2, "a")


def test_fields_members_and_classes_may_be_renamed():
    sheet, shade = defstruct("Sheet", [("title", str), ("size", int)]), Enum("Shade", "RED NAVY")
    renames = {(Ours.Leaf, sheet): {"name": "title"}, (Ours.Colour, shade): {"BLUE": "NAVY"}}
    store, restore = Translator(renames).both_ways(
        list[Ours.Leaf | Ours.Colour], list[shade | sheet]
    )
    ours, stored = [Ours.Leaf("a", 2), Ours.Colour.BLUE], [sheet("a", 2), shade.NAVY]
    assert (store(ours), restore(stored)) == (stored, ours)


def test_part_of_the_same_type_is_not_copied():
    left, right = (defstruct("Offer", [("nodes", Sequence[str])]) for _ in range(2))
    names = ["node-0"]
    assert Translator().one_way(left, right)(left(names)).nodes is names


def test_equal_values_of_a_shared_type_become_one_object_until_many_others_have_come():
    restore = Translator(shared={Ours.Leaf}).one_way(Stored.Leaf, Ours.Leaf)
    first = restore(Stored.Leaf(name="a"))
    assert restore(Stored.Leaf(name="a")) is first
    for size in range(SHARED_VALUES):
        restore(Stored.Leaf(size=size))
    assert restore(Stored.Leaf(name="a")) is not first


@pytest.mark.parametrize(("size", "json"), [(0, b"{}"), (5, b'{"leaf":{"type":"Leaf","size":5}}')])
def test_default_is_left_out_of_the_json_only_if_both_sides_have_the_same(size, json):
    ours = defstruct("Tree", [("leaf", Ours.Leaf, Ours.Leaf(size=size))])
    stored = defstruct("Tree", [("leaf", Stored.Leaf, Stored.Leaf())], omit_defaults=True)
    assert msgspec.json.encode(Translator().one_way(ours, stored)(ours())) == json


@pytest.mark.parametrize(
    ("left", "right", "problem"),
    [
        (Ours.Leaf, defstruct("Leaf", [("name", str)]), "Leaf: only in the (source|target): size"),
        (Ours.Leaf, defstruct("Leaf", [("name", str), ("size", str)]), r"Leaf\.size: .* cannot"),
        (Ours.Colour, Enum("Colour", "RED"), "only in the (source|target): BLUE"),
        (Ours.Leaf | Ours.Branch | None, Stored.Leaf | None, "only in the (source|target): Branch"),
        (Ours.Leaf | None, Stored.Leaf, "cannot become"),
        (tuple[int, int], tuple[int], "cannot become"),
        (Literal["In"], Literal["In", "Gt"], "cannot become"),
        (list[Ours.Leaf] | int, list[Stored.Leaf] | int, "only a class can be translated"),
    ],
)
def test_what_only_one_side_has_is_refused_by_name_every_time(left, right, problem):
    translator = Translator()
    for source, target in 2 * [(left, right), (right, left)]:
        with pytest.raises(Mismatch, match=problem):
            translator.one_way(list[source], list[target])


def test_rename_of_a_field_that_is_gone_is_refused():
    translator = Translator({(Ours.Leaf, Stored.Leaf): {"title": "name"}})
    with pytest.raises(Mismatch, match="renamed but not there: title"):
        translator.one_way(Ours.Leaf, Stored.Leaf)
