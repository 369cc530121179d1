"""The forms in which callers give paths and encodings."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path

from tfnmt.text.encodings import Encodings

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]
# "NAME" or "NAME:FILE", as --encoding takes them.
EncodingNames = str | Iterable[str] | Encodings | None


def paths_in(given: Paths) -> list[Path]:
    """One path, or several."""
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


def encodings_in(given: EncodingNames) -> Encodings | None:
    if given is None or isinstance(given, Encodings):
        return given
    names = [given] if isinstance(given, str) else given
    return functools.reduce(Encodings.with_option, names, Encodings())
