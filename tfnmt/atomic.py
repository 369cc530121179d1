"""Writes files and folders whole or not at all, and clears away what killed jobs left.

The managers replace what stands at the path, so a caller first checks that it may. A symbolic
link is followed: its target is replaced and the link stays.
"""

import contextlib
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tfnmt.errors import UserError
from tfnmt.locks import TOKEN_PATTERN, new_lock, remove_if_abandoned

_HIDDEN_NAME = re.compile(rf"(\..+)\.(lock|partial|previous)-({TOKEN_PATTERN})(\.[^.]*)?")


@contextlib.contextmanager
def writing_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields an empty sibling of `path`, which takes its place if the block succeeds."""
    final = Path(path).resolve()
    if final.exists() and not final.is_file():
        raise UserError(f"cannot write {path}: it is a folder or a device, not a file")
    # A rename asks only the folder's permission, and `access` allows the superuser anything.
    if final.exists() and not (final.stat().st_mode & 0o222 and os.access(final, os.W_OK)):
        raise UserError(f"cannot write {path}: the file is read-only")
    with _claimed(path) as token:
        temporary = _sibling(final, "partial", token)
        with _blaming(path):
            temporary.touch(exist_ok=False)
        yield temporary
        with _blaming(path):
            _flush(temporary)
            if final.exists():
                shutil.copymode(final, temporary)
            temporary.replace(final)
        _flush(final.parent)


@contextlib.contextmanager
def writing_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields an empty sibling of `path`, which takes its place if the block succeeds."""
    final = Path(path).resolve()
    if final.exists() and not final.is_dir():
        raise UserError(f"cannot write the folder {path}: a file has that name")
    with _claimed(path) as token:
        temporary = _sibling(final, "partial", token)
        with _blaming(path):
            temporary.mkdir()
        yield temporary
        for entry in [*temporary.rglob("*"), temporary]:
            _flush(entry)
        # A rename cannot replace a folder that holds files, so the old one steps aside first.
        if final.exists():
            final.rename(_sibling(final, "previous", token))
        temporary.rename(final)
        _flush(final.parent)


@contextlib.contextmanager
def scratch_folder(beside: str | os.PathLike[str], mode: int = 0o777) -> Iterator[Path]:
    """Yields an empty folder on the same disk as `beside`, and removes it afterwards."""
    with _claimed(beside) as token:
        folder = _sibling(Path(beside).resolve(), "partial", token)
        with _blaming(beside):
            folder.mkdir(mode)
        yield folder


def temporary_folder() -> contextlib.AbstractContextManager[Path]:
    """A private scratch folder in the system's temporary one."""
    return scratch_folder(Path(tempfile.gettempdir(), "tfnmt"), 0o700)


@contextlib.contextmanager
def _claimed(path: str | os.PathLike[str]) -> Iterator[str]:
    """Yields the token for hidden siblings of `path`, which last no longer than the block."""
    final = Path(path).resolve()
    with contextlib.ExitStack() as stack:
        with _blaming(path):
            final.parent.mkdir(parents=True, exist_ok=True)
            _remove_leftovers(final)
            token = stack.enter_context(new_lock(final.parent, f"{_hidden_stem(final)}.lock-"))
        stack.callback(_clear_siblings, final, token)
        yield token


def _remove_leftovers(final: Path) -> None:
    """Of every job in the folder that has ended, whatever it was writing."""
    try:
        names = [entry.name for entry in final.parent.iterdir() if entry.name.startswith(".")]
    except PermissionError:  # a drop box
        return
    ended = set()
    for match in filter(None, map(_HIDDEN_NAME.fullmatch, names)):
        stem, state, token, _ = match.groups()
        lock = final.with_name(f"{stem}.lock-{token}")
        # What has no lock, as from an older tfnmt, goes only when its own name is written again.
        is_own = stem == _hidden_stem(final)
        if remove_if_abandoned(lock) or (is_own and not os.path.lexists(lock)):
            ended.add(token)
        if token in ended and state == "partial":
            _remove(final.with_name(match[0]))
        elif token in ended and is_own:
            _clear_siblings(final, token)


def _clear_siblings(final: Path, token: str) -> None:
    """A folder that stepped aside for one that never came goes back."""
    previous = _sibling(final, "previous", token)
    if previous.exists() and not final.exists():
        previous.rename(final)
    _remove(previous)
    _remove(_sibling(final, "partial", token))


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)


def _sibling(path: Path, state: str, token: str) -> Path:
    # The suffix stays last, for writers that choose a format by it.
    return path.with_name(f"{_hidden_stem(path)}.{state}-{token}{path.suffix}")


def _hidden_stem(path: Path) -> str:
    return f".{path.stem[:48]}"


@contextlib.contextmanager
def _blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Reports a failure under the name that the user gave, not the temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


def _flush(path: Path) -> None:
    """Windows cannot open a folder, and flushes only a file that is open for writing."""
    on_windows = sys.platform == "win32"
    if on_windows and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if on_windows else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
