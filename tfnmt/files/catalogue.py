"""Finds the files in a folder, and tells their formats apart."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import BinaryIO

from tfnmt.errors import UserError
from tfnmt.files.entries import Entry, Opened
from tfnmt.files.gettext import read_mo, read_po
from tfnmt.files.json_lines import read_json_lines
from tfnmt.files.tables.reader import read_table
from tfnmt.files.tbx import read_tbx
from tfnmt.files.tmx import read_tmx
from tfnmt.files.xcstrings import read_xcstrings
from tfnmt.files.xliff import read_xliff

Reader = Callable[[Opened], Iterator[Entry]]

READERS: dict[str, Reader] = {
    ".tmx": read_tmx,
    ".tbx": read_tbx,
    ".xcstrings": read_xcstrings,
    **dict.fromkeys([".xlf", ".xliff", ".sdlxliff", ".mqxliff"], read_xliff),
    **dict.fromkeys([".po", ".pot"], read_po),
    **dict.fromkeys([".mo", ".gmo"], read_mo),
    **dict.fromkeys([".tsv", ".tab", ".csv", ".xlsx", ".xlsm"], read_table),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json_lines),
}
_NOT_FOUND_IN_FOLDERS = (".json", ".pot", ".tab")
_SNIFFED_BYTES = 4096
_SIGNS = {
    ".tmx": rb"(?s)(<[?!].*)?<tmx\b",
    ".tbx": rb"(?s)(<[?!].*)?<(martif|tbx)\b",
    ".xlf": rb"(?s)(<[?!].*)?<xliff\b",
    ".jsonl": rb'[{[]\s*"',
    ".po": rb'(#.*\n|\s)*+msgid "',
}


class LocalFiles:
    """A subclass reaches other file systems."""

    def open(self, path: str) -> BinaryIO:
        try:
            return open(path, "rb")
        except OSError as error:
            raise UserError(f"cannot read {path}: {error.strerror}") from None

    def inside(self, path: str) -> list[str] | None:
        """The files in a folder and below it, in a fixed order. None for a file."""
        if not Path(path).is_dir():
            return None
        found = (file.relative_to(path) for file in Path(path).rglob("*") if file.is_file())
        # Excel keeps a file named ~$name.xlsx beside a workbook that is open.
        visible = (f for f in found if not any(part.startswith((".", "~$")) for part in f.parts))
        return sorted(os.fspath(path / file) for file in visible)


def suffix_of(path: str) -> str:
    """In lower case, and looking past .gz."""
    return PurePath(path.lower().removesuffix(".gz")).suffix


def expand(paths: Sequence[str], files: LocalFiles) -> list[str]:
    """With each folder replaced by its files of a known format."""
    names = []
    for path in paths:
        if (inside := files.inside(path)) is None:
            names.append(path)
            continue
        known = READERS.keys() - _NOT_FOUND_IN_FOLDERS
        if not (found := [name for name in inside if suffix_of(name) in known]):
            raise UserError(
                f"{path} holds no TMX, XLIFF, PO, MO, TSV, CSV, XLSX or JSON Lines file"
            )
        names += found
    return names


def reader_of(file: Opened) -> Reader:
    """By the name's ending; for a pipe and the like, by how the content starts."""
    if reader := READERS.get(suffix_of(file.name)):
        return reader
    start = file.stream.read(_SNIFFED_BYTES).replace(b"\0", b"")  # UTF-16 has NULs
    file.stream.seek(0)
    start = start.lstrip(b"\xef\xbb\xbf\xfe\xff \t\r\n")
    suffix = next((suffix for suffix, sign in _SIGNS.items() if re.match(sign, start)), ".csv")
    if suffix == ".csv" and start.startswith(b"<?xml"):
        raise UserError(f"{file.name} is XML, but not TMX, TBX or XLIFF")
    return READERS[suffix]
