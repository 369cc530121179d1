"""Tells the formats apart by a file's name, and reads the entries of files and folders."""

import contextlib
import gzip
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import BinaryIO, cast

from tfnmt.errors import UserError
from tfnmt.files.entries import Entry, Languages, Opened, Sides, choose_sides
from tfnmt.files.gettext import installed_language, read_mo, read_po
from tfnmt.files.json_lines import read_json_lines
from tfnmt.files.tables import read_table
from tfnmt.files.tbx import read_tbx
from tfnmt.files.tmx import read_tmx
from tfnmt.files.xliff import read_xliff

Reader = Callable[[Opened], Iterator[Entry]]

READERS: dict[str, Reader] = {
    ".tmx": read_tmx,
    ".tbx": read_tbx,
    **dict.fromkeys([".xlf", ".xliff", ".sdlxliff", ".mqxliff"], read_xliff),
    **dict.fromkeys([".po", ".pot"], read_po),
    **dict.fromkeys([".mo", ".gmo"], read_mo),
    **dict.fromkeys([".tsv", ".tab", ".csv"], read_table),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json_lines),
}
_NOT_FOUND_IN_FOLDERS = (".json", ".pot", ".tab")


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
        visible = (file for file in found if not any(part[0] == "." for part in file.parts))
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
            raise UserError(f"{path} holds no TMX, XLIFF, PO, MO, TSV, CSV or JSON Lines file")
        names += found
    return names


@dataclass
class EntryFiles:
    """Files that each hold both languages. One with an unknown suffix is read as a table."""

    paths: Sequence[str]
    languages: Languages | None = None
    encoding: str | None = None
    files: LocalFiles = field(default_factory=LocalFiles)
    table_reader: Reader = read_table

    def pairs(self) -> Iterator[tuple[str, str, Entry]]:
        """Each entry's source and target, which is empty if it has none.

        The files are read twice: the languages can be chosen only once all are known.
        """
        codes = {name: self._codes_in(name) for name in expand(self.paths, self.files)}
        found = [code for in_file in codes.values() for code in in_file]
        sides = choose_sides(found, self.languages, ", ".join(self.paths[:3]))
        for name, in_file in codes.items():
            if all(set(side) & set(in_file) for side in sides):
                yield from self._pairs_in(name, sides)

    @contextlib.contextmanager
    def opened(self, name: str) -> Iterator[Opened]:
        with self.files.open(name) as stream:
            if name.lower().endswith(".gz"):
                stream = cast(BinaryIO, gzip.GzipFile(fileobj=stream))
            try:
                yield Opened(stream, name, self.encoding, self.languages)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise UserError(f"{name} is a damaged or incomplete gzip file: {error}") from None

    def _pairs_in(self, name: str, sides: Sides) -> Iterator[tuple[str, str, Entry]]:
        for entry in self._entries(name):
            source, target = sides.texts_of(entry)
            yield source or "", target or "", entry

    def _codes_in(self, name: str) -> list[str]:
        language = installed_language(name)
        if language and language != "en" and READERS.get(suffix_of(name)) is read_mo:
            return ["en", language]  # spares reading a whole system's catalogues
        orders = dict.fromkeys(tuple(entry.texts) for entry in self._entries(name))
        # An entry that lacks its source must not make the target the first language.
        return [code for order in sorted(orders, key=lambda o: len(o) < 2) for code in order]

    def _entries(self, name: str) -> Iterator[Entry]:
        reader = READERS.get(suffix_of(name), read_table)
        with self.opened(name) as file:
            yield from (self.table_reader if reader is read_table else reader)(file)
