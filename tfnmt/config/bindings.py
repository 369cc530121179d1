"""Reads and writes gin files as plain dictionaries. No TensorFlow.

Only gin's parser is used. Its registry and bindings are global to the process, and would leak
from one open run into the next.
"""

import difflib
import tokenize
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gin import config_parser

from tfnmt.config.modules import import_user_module
from tfnmt.errors import UserError
from tfnmt.text.lines import read_lines

# `Transformer.width = 128` is {"Transformer": {"width": 128}}.
Bindings = dict[str, dict[str, Any]]

# A wheel holds configs/ inside the package; a checkout holds it beside the package.
_PACKAGE = Path(__file__).resolve().parents[1]
_RECIPE_ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent


@dataclass(frozen=True)
class Reference:
    """`@Name` or `@Name()`: a configurable, with the values that the recipe binds for it."""

    name: str
    # `@module.Name` tells the reader where a user's class came from. It is never imported.
    module: str | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"@{self.module}.{self.name}" if self.module else f"@{self.name}"


@dataclass(frozen=True)
class _Macro:
    name: str


class _Delegate(config_parser.ParserDelegate):
    def configurable_reference(self, scoped_configurable_name: str, evaluate: bool) -> Reference:
        module, _, name = scoped_configurable_name.rpartition(".")
        return Reference(name, module or None)

    def macro(self, macro_name: str) -> _Macro:
        return _Macro(macro_name)


def read_bindings(files: Sequence[str | Path], lines: Sequence[str] = ()) -> Bindings:
    """Reads `files`, then `lines`. A later binding replaces an earlier one.

    Their `import` statements run, but never those in a run folder or in what it includes.
    """
    statements = [s for name in files for s in _file_statements(name, including=())]
    statements += [s for line in lines for s in _statements(line, f"--bind {line!r}", ())]
    macros = {s.selector: s.value for s in statements if not s.arg_name}
    used: set[str] = set()

    def expand(value: Any, within: tuple[str, ...] = ()) -> Any:
        if isinstance(value, list | tuple):
            return tuple(expand(item, within) for item in value)
        if not isinstance(value, _Macro):
            return value
        if value.name not in macros or value.name in within:
            raise UserError(f"%{value.name} has no value{suggestion(value.name, macros)}")
        used.add(value.name)
        return expand(macros[value.name], (*within, value.name))

    bindings: Bindings = {}
    for statement in statements:
        if statement.arg_name:
            configurable = "/".join(filter(None, [statement.scope, statement.selector]))
            bindings.setdefault(configurable, {})[statement.arg_name] = expand(statement.value)
    if unused := sorted(macros.keys() - used):
        raise UserError(
            f"nothing uses '{unused[0]}'; a setting is named with its class, "
            "as in Training.learning_rate"
        )
    return bindings


def format_bindings(bindings: Bindings) -> str:
    """The gin text that `read_bindings` reads back as `bindings`."""
    return "\n".join(
        "".join(f"{configurable}.{name} = {value!r}\n" for name, value in values.items())
        for configurable, values in bindings.items()
    )


def differences(old: Bindings, new: Bindings) -> dict[str, str]:
    """For each setting that both hold with different values, a phrase that gives the two."""
    return {
        f"{configurable}.{name}": f"{configurable}.{name} was {before!r} and is now {value!r}"
        for configurable, values in new.items()
        for name, value in values.items()
        if (before := old.get(configurable, {}).get(name, value)) != value
    }


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt `word`."""
    names = sorted(known)
    if closest := difflib.get_close_matches(word, names, n=1):
        return f"; did you mean {closest[0]}?"
    return f"; choose from {', '.join(names)}" if names else ""


def _file_statements(
    name: str | Path, including: tuple[Path, ...]
) -> Iterator[config_parser.BindingStatement]:
    folders = [Path(), *(path.parent for path in including[-1:]), _RECIPE_ROOT]
    path = next((folder / name for folder in folders if (folder / name).is_file()), None)
    if path is None:
        recipes = [f"configs/{recipe.name}" for recipe in _RECIPE_ROOT.glob("configs/*.gin")]
        raise UserError(f"there is no config file {name}{suggestion(str(name), recipes)}")
    if path.resolve() in map(Path.resolve, including):
        raise UserError(f"{path} includes itself")
    # Both ends of a link, since either may lie in a run folder.
    return _statements("\n".join(read_lines(path)), str(path), (*including, path, path.resolve()))


def _statements(
    text: str, origin: str, including: tuple[Path, ...]
) -> Iterator[config_parser.BindingStatement]:
    try:
        statements = list(config_parser.ConfigParser(text + "\n", _Delegate()))
    except SyntaxError as error:
        where = f"{origin}, line {error.lineno}" if including else origin
        raise UserError(
            f"{where}: {error.msg.splitlines()[0]} Write Part.name = value, with text in quotes."
        ) from None
    except (tokenize.TokenError, ValueError) as error:
        raise UserError(f"{origin} is not valid gin: {error.args[0]}") from None
    for statement in statements:
        if isinstance(statement, config_parser.BindingStatement):
            yield statement
        elif isinstance(statement, config_parser.IncludeStatement):
            yield from _file_statements(statement.filename, including)
        elif isinstance(statement, config_parser.ImportStatement):
            if any(map(_is_in_a_run, including)):
                raise UserError(
                    f"{origin}: a recipe in a run folder cannot import; "
                    f"remove '{statement.format()}', and name the module with --import"
                )
            import_user_module(statement.module, [path.parent for path in including[-1:]])


def _is_in_a_run(path: Path) -> bool:
    return any(
        (folder / "run.json").exists() and (folder / "config.gin").exists()
        for folder in path.absolute().parents
    )
