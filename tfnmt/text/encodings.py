"""Which encoding a file is read in."""

import codecs
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import webencodings

from tfnmt.errors import UserError

STANDARD_INPUT = "standard input"


@dataclass(frozen=True)
class Encodings:
    """What the --encoding options of one command say."""

    general: str | None = None  # of the files that are not UTF-8
    by_path: tuple[tuple[str, str], ...] = ()

    def with_option(self, value: str) -> "Encodings":
        """`value` is NAME or NAME:FILE."""
        name, _, path = value.partition(":")
        look_up(name)
        if not path:
            return Encodings(name, self.by_path)
        if path != "-" and "://" not in path and not Path(path).exists():
            raise UserError(f"--encoding names the file {path}, which does not exist")
        path = STANDARD_INPUT if path == "-" else path
        return Encodings(self.general, (*self.by_path, (os.path.realpath(path), name)))


# A plain name is the encoding of the one file at hand.
Encoding: TypeAlias = str | Encodings | None


def encodings_of(path: str, encoding: Encoding) -> tuple[str | None, str | None]:
    """The encoding named for this very file; else the one to take if it is not UTF-8."""
    if not isinstance(encoding, Encodings):
        return encoding, None
    own = dict(encoding.by_path).get(os.path.realpath(path))
    return own, None if own else encoding.general


def look_up(name: str) -> webencodings.Encoding:
    try:
        "\n".encode(name)  # also refuses codecs that are not for text, such as "hex"
    except (LookupError, ValueError):
        raise UserError(f"unknown encoding {name!r}; try latin-1, gb18030 or utf-16") from None
    codec = codecs.lookup(name)
    # The web's table reads Latin-1 as Windows-1252, which is what such files really hold.
    return webencodings.lookup(codec.name) or webencodings.Encoding(codec.name, codec)
