"""Reads a class's settings off its constructor, checks bindings against them, and applies them."""

import ast
import collections.abc
import functools
import inspect
import math
import types
import typing
from collections.abc import Callable, Iterable
from typing import Any

from tfnmt.config import registry
from tfnmt.config.bindings import Bindings, Reference, suggestion
from tfnmt.errors import UserError

_TYPE_WORDS = {
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    str: "text in quotes",
    type(None): "None",
}
_HOW_TO_REGISTER = " (a class of your own needs @tfnmt.register, and --import for its module)"
_UNIONS = (types.UnionType, typing.Union)
_LISTS = (tuple, list, collections.abc.Sequence)


def resolve(roots: Iterable[Reference], given: Bindings, inherited: Bindings) -> Bindings:
    """Every setting of `roots` and of what they choose: given, inherited or else the default."""
    resolved: Bindings = {}

    def add(reference: Reference) -> None:
        defaults = _defaults(_class_of(reference))
        chosen = defaults | inherited.get(reference.name, {}) | given.get(reference.name, {})
        settings = resolved[reference.name] = {name: chosen[name] for name in defaults}
        for name, value in settings.items():
            if isinstance(value, Reference):
                settings[name] = Reference(value.name, registry.module_of(value.name))
                if value.name not in resolved:
                    add(value)

    for root in roots:
        add(root)
    return resolved


def configured(name: str, bindings: Bindings) -> Callable[..., Any]:
    """The class with its settings, from bindings that `resolve` gave."""
    values = {
        setting: configured(value.name, bindings) if isinstance(value, Reference) else value
        for setting, value in bindings[name].items()
    }
    return functools.partial(_class_of(Reference(name)), **values)


def check(given: Bindings) -> None:
    """Refuses a binding that names no setting, or whose value is of the wrong type."""
    for value in (value for values in given.values() for value in values.values()):
        if isinstance(value, Reference) and value.module:
            _class_of(value)
    for configurable, values in given.items():
        cls = _class_of(Reference(configurable))
        settings = _defaults(cls)
        for name, value in values.items():
            if name not in settings:
                elsewhere = [f"{n}.{name}" for n, c in registry.classes() if name in _defaults(c)]
                hint = f"; did you mean {' or '.join(elsewhere)}?" if elsewhere else ""
                hint = hint or suggestion(name, settings)
                raise UserError(f"{configurable}.{name} is not a setting{hint}")
            annotation = _annotation(cls, name)
            if not _fits(value, annotation):
                unknown = isinstance(value, Reference) and not registry.find(value.name)
                raise UserError(
                    f"{configurable}.{name} must be {_describe(annotation)}, not {value!r}"
                    + _HOW_TO_REGISTER * unknown
                )


def _class_of(reference: Reference) -> type:
    name, module = reference.name, reference.module
    if cls := registry.find(name):
        return cls
    if module == "__main__":
        raise UserError(
            f"{name} was defined in a script or notebook (__main__); define it again, "
            "or name a file that does with --import FILE.py"
        )
    if module:
        raise UserError(
            f"{name} is in the module {module}, which is imported only if you ask; if you trust "
            f"it, add --import {module} or --import FILE.py (in Python, import it)"
        )
    hint = suggestion(name, dict(registry.classes()))
    raise UserError(f"a recipe has nothing named {name}{hint}{_HOW_TO_REGISTER}")


def _constructor(cls: type) -> Callable[..., None]:
    return inspect.getattr_static(cls, "__init__")


def _defaults(cls: type) -> dict[str, Any]:
    """Of the parameters whose default a run can store: no vocabulary sizes, and no function."""
    defaults = {}
    for name, parameter in inspect.signature(_constructor(cls)).parameters.items():
        value = parameter.default
        if value is parameter.empty:
            continue
        if isinstance(value, type) and registry.find(value.__name__) is value:
            value = Reference(value.__name__)
        if isinstance(value, Reference) or _is_literal(value):
            defaults[name] = tuple(value) if isinstance(value, list) else value
    return defaults


def _is_literal(value: Any) -> bool:
    try:
        return ast.literal_eval(repr(value)) == value and not isinstance(value, set)
    except (ValueError, SyntaxError):
        return False


def _annotation(cls: type, name: str) -> Any:
    try:
        return typing.get_type_hints(_constructor(cls)).get(name, Any)
    except NameError:  # It names something that is imported for type checkers alone.
        return Any


def _fits(value: Any, annotation: Any) -> bool:
    kind, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if kind in _UNIONS:
        return any(_fits(value, option) for option in arguments)
    if kind is typing.Literal:
        return value in arguments
    if kind in _LISTS and arguments:
        items = arguments[0] if arguments[-1] is ... else typing.Union[arguments]  # noqa: UP007
        return isinstance(value, tuple) and all(_fits(item, items) for item in value)
    if kind is type:
        return value in _references(arguments[0])
    if annotation is float:
        return type(value) in (int, float) and math.isfinite(value)
    return type(value) is annotation or annotation not in _TYPE_WORDS


def _describe(annotation: Any) -> str:
    kind, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if kind in _UNIONS:
        return " or ".join(map(_describe, arguments))
    if kind is typing.Literal:
        return " or ".join(map(repr, arguments))
    if kind in _LISTS:
        return f"a list, each item {_describe(arguments[0])},"
    if kind is type:
        return " or ".join(map(repr, _references(arguments[0])))
    return _TYPE_WORDS.get(annotation, str(annotation))


def _references(base: type) -> list[Reference]:
    return [Reference(name) for name, cls in registry.classes() if issubclass(cls, base)]
