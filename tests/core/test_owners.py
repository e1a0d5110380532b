"""Rules of the core's design that no import contract can hold."""

import ast
from pathlib import Path

import extender.core

CORE = Path(extender.core.__file__).parent
MUTATORS = {"add", "append", "clear", "discard", "extend", "pop", "remove", "setdefault", "update"}


def found(is_wrong):
    return {
        f"{path.relative_to(CORE)}: {ast.unparse(node)}"
        for path in CORE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if is_wrong(node)
    }


def is_anothers_field(node):
    while isinstance(node, ast.Subscript):
        node = node.value
    return isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self"


def test_no_field_is_assigned_but_by_its_own_object():
    def assigns(node):
        is_target = isinstance(getattr(node, "ctx", None), ast.Store | ast.Del)
        return is_target and is_anothers_field(node)

    assert found(assigns) == set()


def test_no_collection_in_a_part_of_a_gang_is_changed_from_outside():
    def mutates(node):
        if not (isinstance(node, ast.Attribute) and node.attr in MUTATORS):
            return False
        path = ast.unparse(node.value).split(".")
        return (path[0] == "gang" and len(path) > 2) or (path[0] == "plan" and len(path) > 1)

    assert found(mutates) == set()


def test_priorities_are_compared_only_to_ask_who_may_displace_whom():
    def compares(node):
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        return sum(getattr(side, "attr", "") == "priority" for side in sides) > 1

    assert found(compares) == {"reservations/displacement.py: this.priority > that.priority"}
