"""Converts plain data to attrs classes and back, on cattrs. Keys are camelCase, and defaults are left out.

A field's `metadata={"key": ...}` renames it. A class's `problems()` method checks its fields against each
other; it also runs on a partly read object, whose unreadable required fields are None.
"""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import attrs
from cattrs import Converter, override
from cattrs.gen import make_dict_unstructure_fn

from lanelife.kernel.documents import arrays, values
from lanelife.kernel.errors import DocumentError, Problem, expected, unknown

__all__ = ["key_of", "salvage", "structure", "unstructure"]


T = TypeVar("T")
Reader = Callable[[Any], Any]
MAX_UNKNOWN_KEYS = 20  # per object; each costs a spelling search

SCALARS: dict[Any, Reader] = {
    bool: values.read_flag,
    int: values.Whole(),
    float: values.Number(),
    str: values.read_text,
    bytes: values.read_bytes,
    Any: values.read_plain,
}

converter = Converter(unstruct_collection_overrides={tuple: list})


def structure(data: Any, cls: type[T], source: str = "") -> T:
    """Read `data` as `cls`, or raise a DocumentError that names `source` and lists every problem."""
    try:
        return converter.structure(data, cls)
    except DocumentError as error:
        raise DocumentError(error.problems, source, error.partial) from None


def salvage(data: Any, cls: type[T], source: str = "") -> tuple[T, list[Problem]]:
    """Reads as much of `data` as it can, and returns that with the problems.

    It is for a caller that has more to check.
    """
    try:
        return structure(data, cls, source), []
    except DocumentError as error:
        if not isinstance(data, dict):
            raise
        return error.partial, error.problems


def unstructure(obj: Any) -> Any:
    return converter.unstructure(obj)


def key_of(field: "attrs.Attribute[Any]") -> str:
    head, *rest = field.name.split("_")
    return str(field.metadata.get("key", head + "".join(word.title() for word in rest)))


@cache
def _reader(kind: Any) -> Reader:
    hook = converter.get_structure_hook(kind)
    return getattr(hook, "reader", None) or (lambda value: hook(value, kind))


def _class_reader(cls: Any) -> Reader:
    fields = [field for field in attrs.fields(attrs.resolve_types(cls)) if field.init]
    readers = {key_of(field): (field.alias, _reader(field.type)) for field in fields}
    required = {key_of(field): field.alias for field in fields if field.default is attrs.NOTHING}
    cross_check = getattr(cls, "problems", None)

    def read(data: Any) -> Any:
        if not isinstance(data, dict):
            problems = expected("an object", data).problems
            raise DocumentError(problems, partial=_build(cls, dict.fromkeys(required.values()), problems))
        found, problems = _read_fields(data, readers)
        for key, name in required.items():
            if name not in found:
                found[name] = None
                problems += [] if key in data else [Problem((key,), "required, but missing")]
        obj = _build(cls, found, problems)
        problems += cross_check(obj) if cross_check else ()
        if problems:
            raise DocumentError(problems, partial=obj)
        return obj

    return read


def _build(cls: Any, fields: dict[str, Any], problems: list[Problem]) -> Any:
    try:
        return cls(**fields)
    except (TypeError, ValueError) as error:  # from attrs validators, which a mod's schema may have
        raise DocumentError(problems or [Problem((), str(error.args[0] if error.args else error))]) from None


def _read_fields(
    data: dict[Any, Any], readers: dict[str, tuple[str, Reader]]
) -> tuple[dict[str, Any], list[Problem]]:
    found: dict[str, Any] = {}
    problems: list[Problem] = []
    strays = 0
    for key, value in data.items():
        if key not in readers:
            strays += 1
            problems += [Problem((key,), unknown("key", key, readers))] if strays <= MAX_UNKNOWN_KEYS else []
            continue
        name, read = readers[key]
        try:
            found[name] = read(value)
        except DocumentError as error:
            problems += [problem.under(key) for problem in error.problems]
            if error.partial is not None:
                found[name] = error.partial
    return found, problems


def _literal_reader(kind: Any) -> Reader:
    choices = get_args(kind)
    by_keyword = {str(choice).lower(): choice for choice in choices}

    def read(value: Any) -> Any:
        if isinstance(value, str | int) and (keyword := str(value).strip().lower()) in by_keyword:
            return by_keyword[keyword]
        if isinstance(value, str):
            raise DocumentError([Problem((), unknown("value", value, map(str, choices)))])
        raise expected("one of " + ", ".join(map(str, choices)), value)

    return read


def _tuple_reader(kind: Any) -> Reader:
    members = get_args(kind)
    if members[-1] is ...:
        read_item = _reader(members[0])
        return lambda items: tuple(arrays.read_each(read_item, items))
    readers = [_reader(member) for member in members]

    def read(items: Any) -> tuple[Any, ...]:
        if not isinstance(items, list | tuple) or len(items) != len(readers):
            raise expected(f"a list of {len(readers)}", items)
        try:
            pairs = list(zip(readers, items, strict=True))
            return tuple(arrays.read_each(lambda pair: pair[0](pair[1]), pairs))
        except DocumentError as error:
            raise DocumentError(error.problems) from None  # half a point is of no use

    return read


def _list_reader(kind: Any) -> Reader:
    read_item = _reader(get_args(kind)[0])
    return lambda items: arrays.read_each(read_item, items)


def _dict_reader(kind: Any) -> Reader:
    read_key, read_value = map(_reader, get_args(kind))

    def read(data: Any) -> dict[Any, Any]:
        if not isinstance(data, dict):
            raise expected("an object", data)
        found: dict[Any, Any] = {}
        problems: list[Problem] = []
        for key, value in data.items():
            name = None
            try:
                if (name := read_key(key)) in found:
                    raise DocumentError([Problem((), "given twice")])
                found[name] = read_value(value)
            except DocumentError as error:
                problems += [problem.under(key) for problem in error.problems]
                found |= {} if error.partial is None else {name: error.partial}
        if problems:
            raise DocumentError(problems, partial=found)
        return found

    return read


def _union_reader(kind: Any) -> Reader:
    """Reads a value as the union's member of its own JSON type, or else as the last member."""
    members = [member for member in get_args(kind) if member is not NoneType]
    by_type: dict[Any, Reader] = {_bare(member): _reader(member) for member in members}
    if NoneType in get_args(kind):
        by_type[NoneType] = lambda _: None
    last = _reader(members[-1])
    return lambda value: by_type.get(type(value), last)(value)


def _bare(kind: Any) -> Any:
    return get_args(kind)[0] if get_origin(kind) is Annotated else kind


def _class_writer(cls: Any) -> Callable[[Any], Any]:
    overrides: dict[str, Any] = {
        # An array cannot be compared with a default.
        field.name: override(rename=key_of(field), omit_if_default=not _holds_array(field.type))
        for field in attrs.fields(attrs.resolve_types(cls))
    }
    return make_dict_unstructure_fn(cls, converter, **overrides)


def _fixed_tuple_writer(kind: Any) -> Callable[[Any], Any]:
    """Writes a tuple with all its items.

    cattrs would drop a spare one, and so turn [x, y, z] into [x, z] with y for z.
    """
    hooks = [converter.get_unstructure_hook(member) for member in get_args(kind)]
    return lambda items: (
        [hook(item) for hook, item in zip(hooks, items, strict=True)]
        if len(items) == len(hooks)
        else list(items)
    )


def _holds_array(kind: Any) -> bool:
    members = () if get_origin(kind) is tuple else get_args(kind)  # a tuple compares with its default, ()
    return any(_bare(member) in arrays.WRITERS for member in (kind, *members))


def _is_polyline(kind: Any) -> bool:
    return get_origin(kind) is Annotated and isinstance(get_args(kind)[-1], arrays.Polyline)


def _register(applies: Callable[[Any], bool], make_reader: Callable[[Any], Reader]) -> None:
    def make_hook(kind: Any) -> Any:
        read = make_reader(kind)

        def hook(value: Any, _: Any) -> Any:
            return read(value)

        hook.reader = read  # type: ignore[attr-defined]  # saves a call per value
        return hook

    converter.register_structure_hook_factory(applies, make_hook)


def _of(*origins: Any) -> Callable[[Any], bool]:
    return lambda kind: get_origin(kind) in origins


_register(attrs.has, _class_reader)
_register(_of(Literal), _literal_reader)
_register(_of(tuple), _tuple_reader)
_register(_of(list), _list_reader)
_register(_of(dict), _dict_reader)
_register(_of(Union, UnionType), _union_reader)
_register(_of(Annotated), lambda kind: get_args(kind)[-1])
_register(lambda kind: kind in arrays.READERS, arrays.READERS.__getitem__)
_register(lambda kind: kind is Any, SCALARS.__getitem__)
for _scalar in (bool, int, float, str, bytes):
    converter.register_structure_hook(_scalar, lambda value, kind: SCALARS[kind](value))
    converter.register_unstructure_hook(_scalar, _scalar)  # a NumPy scalar becomes a plain one
converter.register_unstructure_hook_factory(attrs.has, _class_writer)
converter.register_unstructure_hook_factory(
    lambda kind: get_origin(kind) is tuple and ... not in get_args(kind), _fixed_tuple_writer
)
converter.register_unstructure_hook_factory(
    lambda kind: kind in arrays.WRITERS, lambda kind: arrays.WRITERS[kind]
)
converter.register_unstructure_hook_func(_is_polyline, lambda points: points.tolist())  # which have no NaN
