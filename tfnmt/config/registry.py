"""The classes that recipes can name: ours, and those that users register. No TensorFlow."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from tfnmt.errors import UserError

_Class = TypeVar("_Class", bound=type)

# Each gives some of our own classes by name, and is called only if the earlier ones fall short.
BUILT_IN: list[Callable[[], Mapping[str, type]]] = []
_registered: dict[str, type] = {}
_files: dict[str, Path] = {}  # where those were defined


def register(cls: _Class) -> _Class:
    """A decorator that lets recipes choose a model, an embedding or an objective by its name.

    The constructor's arguments that have defaults become the class's settings. Defining the class
    again, as a notebook's cell does, replaces it.

    Args:
        cls: a subclass of `TranslationModel`, `SourceEmbedding`, another layer or `Objective`.
    """
    from tfnmt.layers.base import Layer
    from tfnmt.models.objective import Objective

    if not (isinstance(cls, type) and issubclass(cls, Layer | Objective)):
        raise UserError(
            "tfnmt.register takes a subclass of TranslationModel, SourceEmbedding or Objective; "
            f"received {cls!r}"
        )
    name = cls.__name__
    if not re.fullmatch(r"[a-zA-Z_]\w*", name):
        raise UserError(f"a name in a recipe must open with a letter from A to Z; rename {name}")
    if any(group().get(name, cls) is not cls for group in BUILT_IN):
        raise UserError(f"tfnmt has a {name} of its own; give your class another name")
    if missing := getattr(cls, "__abstractmethods__", None):
        raise UserError(f"{name} must define {', '.join(sorted(missing))}")
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)  # A notebook has none.
    if file and _files.setdefault(name, Path(file).resolve()) != Path(file).resolve():
        raise UserError(f"{_files[name]} has registered a {name} already; rename one of them")
    _registered[name] = cls
    return cls


def classes() -> Iterator[tuple[str, type]]:
    """Each class with its name. A group of ours is imported when the iteration reaches it."""
    yield from _registered.items()
    for group in BUILT_IN:
        yield from group().items()


def find(name: str) -> type | None:
    return next((cls for known, cls in classes() if known == name), None)


def module_of(name: str) -> str | None:
    """The module that registered the class, as gin can write it. None for one of ours."""
    if name not in _registered:
        return None
    module = _registered[name].__module__.partition("@")[0]  # See `modules.import_user_module`.
    return re.sub(r"[^\w.]|(?<![^.])(?=[^a-zA-Z_])", "_", module)
