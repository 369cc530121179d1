"""Imports the module that a user names, in a recipe or with --import."""

import importlib
import importlib.util
import sys
import traceback
import zlib
from collections.abc import Sequence
from pathlib import Path

from tfnmt.errors import UserError
from tfnmt.quiet import start_tensorflow


def import_user_module(name: str, folders: Sequence[Path] = ()) -> None:
    """Imports a .py file, or a module from `folders`, the current folder or Python's path."""
    found = _find_file(name, [*folders, Path()])
    start_tensorflow()  # quietly, before the module imports it
    importlib.invalidate_caches()
    try:
        if found:
            _import_file(*found)
        else:
            importlib.import_module(name)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            beside = "beside the recipe, " * bool(folders)
            raise UserError(
                f"there is no module {name} {beside}in the current folder or on Python's path"
            ) from None
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame for frame in frames if frame.name == "<module>"]
        own = [frame for frame in lines if found and frame.filename == str(found[2])] or lines
        where = f"{own[0].filename}, line {own[0].lineno}" if own else name
        kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
        raise UserError(f"{where}: {kind}{error}") from error


def _find_file(name: str, folders: Sequence[Path]) -> tuple[str, Path, Path] | None:
    """The module's name, the folder that the name starts from, and the file."""
    if name.endswith(".py") or not all(word.isidentifier() for word in name.split(".")):
        file = Path(name).expanduser().resolve()
        if not (file.is_file() and file.suffix == ".py"):
            raise UserError(f"there is no Python file {name}")
        return file.stem.replace(".", "_"), file.parent, file
    for folder in map(Path.resolve, folders):
        stem = folder.joinpath(*name.split("."))
        for file in (stem / "__init__.py", stem.with_suffix(".py")):
            if file.is_file():
                return name, folder, file
    return None


def _import_file(name: str, folder: Path, file: Path) -> None:
    # Last, so that the module finds its neighbours and none of them hides an installed package.
    sys.path.append(str(folder))
    try:
        if _file_of(name) == file.resolve():
            importlib.import_module(name)
            return
        # Another module has the name, as with a user's export.py, or a second model.py.
        name = f"{name}@{zlib.crc32(bytes(file)):08x}"
        spec = importlib.util.spec_from_file_location(name, file)
        if name not in sys.modules and spec and spec.loader:
            sys.modules[name] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(sys.modules[name])
            except BaseException:
                del sys.modules[name]
                raise
    finally:
        del sys.path[-1 - sys.path[::-1].index(str(folder))]


def _file_of(name: str) -> Path | None:
    try:
        spec = importlib.util.find_spec(name)
    except (ModuleNotFoundError, ValueError):
        return None
    return Path(spec.origin).resolve() if spec and spec.origin else None
