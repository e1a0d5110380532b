"""Copies a value into another type of the same build, matching everything by name.

Fields, an enum's members and a union's classes must pair off exactly, or `Mismatch` is raised
before any value is seen. A part whose type is the same on both sides is shared, not copied.

Each pair of structs is compiled into a function such as the one below, as `dataclasses` does for
`__init__`, since a loop over the fields would cost several times what encoding them does:

    lambda value: Bind(translate_ref(value.pod), value.node)
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import lru_cache
from inspect import Parameter, signature
from typing import Any, TypeAlias

from msgspec import NODEFAULT, Struct, convert
from msgspec import inspect as types
from msgspec.structs import asdict

Translate: TypeAlias = Callable[[Any], Any]
Renames: TypeAlias = Mapping[tuple[type, type], Mapping[str, str]]
_Struct: TypeAlias = types.StructType | types.DataclassType | types.NamedTupleType
_Class: TypeAlias = _Struct | types.EnumType

SHARED_VALUES = 4096
"""How many translations of each shared type are remembered."""

_COLLECTIONS: dict[type, str] = {
    types.ListType: "[{}]",
    types.VarTupleType: "tuple([{}])",
    types.SetType: "{{{}}}",
    types.FrozenSetType: "frozenset([{}])",
}

_type_info: Callable[[Any], types.Type] = lru_cache(2)(types.type_info)  # Slow, and asked twice.


class Mismatch(TypeError):
    """One side has something that the other lacks."""


class Translator:
    def __init__(self, renames: Renames | None = None, shared: Collection[type] = ()) -> None:
        """Both tables hold in both directions.

        `renames` gives, for a pair of classes, the fields or enum members whose names differ. In a
        union, a pair that is listed corresponds even if the classes' own names differ.
        Equal values of a `shared` struct are translated to one object, so it must be hashable.
        """
        self._renames = dict(renames or {})
        for (left, right), names in list(self._renames.items()):
            self._renames[right, left] = {new: old for old, new in names.items()}
        self._shared = shared
        self._globals: dict[str, Any] = {}  # Of the compiled code.
        self._functions: dict[tuple[type, type], str] = {}

    def one_way(self, source: object, target: object) -> Translate:
        """For any two annotations that msgspec understands."""
        known = dict(self._functions)
        try:
            code = self._code(_type_info(source), _type_info(target), "value", "the root")
        except Mismatch:
            self._functions = known  # Some of the new ones call one that was never finished.
            raise
        return self._compile(code)

    def both_ways(self, left: object, right: object) -> tuple[Translate, Translate]:
        return self.one_way(left, right), self.one_way(right, left)

    def _code(self, source: types.Type, target: types.Type, value: str, place: str) -> str:
        """An expression that translates `value`; `value` itself if there is nothing to do."""
        match source, target:
            case types.UnionType(), types.UnionType():
                return self._union(source.types, target.types, value, place)
            case types.EnumType(), types.EnumType():
                return self._enum(source, target, value)
            case types.EnumType(), types.StrType():
                return f"{value}.value"
            case types.StrType(), types.EnumType():  # Raises ValidationError for any other string.
                return f"{self._name(convert)}({value}, {self._name(target.cls)})"
            case types.DictType(), types.DictType():
                key = self._code(source.key_type, target.key_type, "key", place)
                item = self._code(source.value_type, target.value_type, "item", place)
                if (key, item) == ("key", "item"):
                    return value
                return f"{{{key}: {item} for key, item in {value}.items()}}"
            case types.CollectionType(), types.CollectionType():
                item = self._code(source.item_type, target.item_type, "item", place)
                if item == "item" and type(source) is type(target):
                    return value
                return _COLLECTIONS[type(target)].format(f"{item} for item in {value}")
            case types.TupleType(left), types.TupleType(right) if len(left) == len(right):
                old = [f"{value}[{index}]" for index in range(len(left))]
                new = [self._code(*each, place) for each in zip(left, right, old, strict=True)]
                return value if new == old else f"({', '.join(new)},)"
        if isinstance(source, _Struct) and isinstance(target, _Struct):
            return value if source.cls is target.cls else f"{self._struct(source, target)}({value})"
        if type(source) is not type(target) or source != target:
            raise Mismatch(f"{place}: {_label(source)} cannot become {_label(target)}")
        return value

    def _struct(self, source: _Struct, target: _Struct) -> str:
        """The name of the pair's function, which is known early so that a type may hold itself."""
        pair = source.cls, target.cls
        if pair in self._functions:
            return self._functions[pair]
        name = self._functions[pair] = self._name(None)
        old, new = ({field.name: field for field in side.fields} for side in (source, target))
        origins = self._origins(pair, old, new)
        arguments = []
        for parameter in signature(target.cls).parameters.values():
            field = old[origins[parameter.name]]
            code = self._field(field, new[parameter.name], f"{_path(source.cls)}.{field.name}")
            by_keyword = parameter.kind is Parameter.KEYWORD_ONLY
            arguments.append(f"{parameter.name}={code}" if by_keyword else code)
        function = self._compile(f"{self._name(target.cls)}({', '.join(arguments)})")
        is_shared = source.cls in self._shared or target.cls in self._shared
        self._globals[name] = lru_cache(SHARED_VALUES)(function) if is_shared else function
        return name

    def _field(self, source: types.Field, target: types.Field, place: str) -> str:
        value = f"value.{source.name}"
        code = self._code(source.type, target.type, value, place)
        needs_nothing = code == value and source.default is target.default
        if needs_nothing or not _are_alike(source.default, target.default):
            return code
        # This saves work, and msgspec leaves a field out only if it holds the very default.
        old, new = self._name(source.default), self._name(target.default)
        return f"({new} if {value} is {old} else {code})"

    def _enum(self, source: types.EnumType, target: types.EnumType, value: str) -> str:
        if source.cls is target.cls:
            return value
        old, new = source.cls.__members__, target.cls.__members__
        origins = self._origins((source.cls, target.cls), old, new)
        return f"{self._name({old[origins[name]]: new[name] for name in new})}[{value}]"

    def _union(
        self, sources: Iterable[types.Type], targets: Iterable[types.Type], value: str, place: str
    ) -> str:
        old, new = ({_label(each): each for each in side} for side in (sources, targets))
        if len(old) == len(new) == 2 and "None" in old and "None" in new:
            del old["None"], new["None"]
            code = self._code(old.popitem()[1], new.popitem()[1], value, place)
            return value if code == value else f"(None if {value} is None else {code})"
        classes = [
            {each.cls for each in side.values() if isinstance(each, _Class)} for side in (old, new)
        ]
        renamed = {
            left.__name__: right.__name__
            for left, right in self._renames
            if left in classes[0] and right in classes[1]
        }
        table: dict[type, Translate] = {}
        for name, origin in _pair_off(old, new, renamed, f"the union at {place}").items():
            member, counterpart = old[origin], new[name]
            if (code := self._code(member, counterpart, "value", place)) == "value":
                continue
            if not isinstance(member, _Class):
                raise Mismatch(f"{place}: beside other members, only a class can be translated")
            # The function itself saves a call, but a type that holds itself has none yet.
            table[member.cls] = self._globals.get(code.removesuffix("(value)")) or self._compile(
                code
            )
        if not table:
            return value
        name = self._name(table)
        code = f"{name}[type({value})]({value})"
        return (
            code if len(table) == len(old) else f"({code} if type({value}) in {name} else {value})"
        )

    def _origins(
        self, pair: tuple[type, type], old: Collection[str], new: Collection[str]
    ) -> dict[str, str]:
        return _pair_off(old, new, self._renames.get(pair, {}), " to ".join(map(_path, pair)))

    def _name(self, constant: object) -> str:
        name = f"_{len(self._globals)}"
        self._globals[name] = constant
        return name

    def _compile(self, code: str) -> Translate:
        # Only the names of fields get into the code, never a value.
        function: Translate = eval(f"lambda value: {code}", self._globals)
        return function


def _pair_off(
    old: Collection[str], new: Collection[str], renamed: Mapping[str, str], place: str
) -> dict[str, str]:
    """The old name for each new one."""
    origins = {renamed.get(name, name): name for name in old}
    problems = {
        "only in the source": set(old) - {origins[name] for name in new if name in origins},
        "only in the target": set(new) - set(origins),
        "renamed but not there": set(renamed) - set(old),
    }
    if found := [f"{how}: {', '.join(sorted(names))}" for how, names in problems.items() if names]:
        raise Mismatch(f"{place}: {'; '.join(found)}")
    return origins


def _are_alike(old: object, new: object) -> bool:
    """Whether one default stands for the other."""
    if not (isinstance(old, Struct) and isinstance(new, Struct)):
        return old is not NODEFAULT and old == new
    left, right = asdict(old), asdict(new)
    same_build = (type(old).__name__, left.keys()) == (type(new).__name__, right.keys())
    return same_build and all(_are_alike(left[name], right[name]) for name in left)


def _label(kind: types.Type) -> str:
    if isinstance(kind, _Class):
        return kind.cls.__name__
    if isinstance(kind, types.LiteralType):
        return f"Literal{list(kind.values)}"
    return type(kind).__name__.removesuffix("Type")


def _path(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"
