"""Takes pairs from files that each hold both languages, and counts what gives none."""

import contextlib
import functools
import gzip
import io
import logging
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO, cast

from tfnmt.errors import UserError
from tfnmt.files.catalogue import READERS, LocalFiles, expand, reader_of, suffix_of
from tfnmt.files.entries import (
    SOURCE,
    TARGET,
    Columns,
    Entry,
    Languages,
    Opened,
    Sides,
    choose_sides,
    with_variants,
)
from tfnmt.files.gettext import installed_language
from tfnmt.files.tables.reader import read_table
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import covers
from tfnmt.text.lines import GZIP_MAGIC
from tfnmt.text.normalize import is_blank

MAX_PIPED_BYTES = 500_000_000
# A folder of these has a file for each locale, so there `pt` and `pt_BR` are two languages.
_BY_LOCALE = (READERS[".po"], READERS[".mo"], READERS[".xlf"])

logger = logging.getLogger(__name__)


@dataclass
class EntryFiles:
    """The files are read twice: the languages can be chosen only once all are known."""

    paths: Sequence[str]
    languages: Languages | None = None
    encoding: Encoding = None
    files: LocalFiles = field(default_factory=LocalFiles)
    columns: Columns | None = None
    alternatives: bool = False  # whether a table's further forms join its target
    _piped: dict[str, bytes] = field(default_factory=dict)

    @property
    def codes(self) -> list[str]:
        """What the files hold, their own source first."""
        return list(dict.fromkeys(code for codes in self._codes.values() for code in codes))

    def own_direction(self) -> Languages:
        """The two languages that the files declare. SOURCE or TARGET stands for an unnamed one."""
        found = self.codes
        if len(found) > 2 and all(
            len(codes) <= 2 and not self._is_by_locale(name) for name, codes in self._codes.items()
        ):  # One file may say en-US where another says en.
            found = [min((c for c in found if covers(c, code)), key=len) for code in found]
        sides = choose_sides(found, None, self._name)
        return sides.source[0], sides.target[0]

    def pairs(
        self,
        dropped: Counter[str],
        languages: Languages | None = None,
        *,
        keep_untranslated: bool = False,
    ) -> Iterator[tuple[str, str, Entry]]:
        """Adds the other entries to `dropped`. Raises UserError for a path that gives no pair."""
        sides = self._sides(languages or self.languages)
        for path in self.paths:
            left_out, count = Counter[str](), 0
            for name in expand([path], self.files):
                if name not in sides:
                    left_out["other_languages"] += self._entry_count(name)
                    continue
                for entry in self._entries(name):
                    source, target = sides[name].texts_of(entry)
                    reason = _reason(entry, source, target)
                    if reason and not (keep_untranslated and source):
                        left_out[reason] += 1
                    else:
                        count += 1
                        yield source or "", target or "", entry
            listed = ", ".join(f"{number:,} {reason}" for reason, number in (+left_out).items())
            if not count:
                raise UserError(f"{path} gives no pair" + (listed and f" (left out: {listed})"))
            if listed:
                logger.info("%s gives %s pairs (left out: %s).", path, f"{count:,}", listed)
            dropped += left_out

    @contextlib.contextmanager
    def opened(self, name: str) -> Iterator[Opened]:
        """Uncompressed, and seekable even if it is a pipe."""
        with self._seekable(name) as stream:
            is_gzipped = stream.read(len(GZIP_MAGIC)) == GZIP_MAGIC
            stream.seek(0)
            if is_gzipped:
                stream = cast(BinaryIO, gzip.GzipFile(fileobj=stream))
            try:
                yield Opened(stream, name, self.encoding, self.languages, self.columns)
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise UserError(f"{name} is a damaged or incomplete gzip file: {error}") from None

    @property
    def _name(self) -> str:
        return ", ".join(self.paths[:3])

    def _sides(self, languages: Languages | None) -> dict[str, Sides]:
        """Of each file that has both."""
        for path in self.paths:
            if self._codes.get(path) == []:
                raise UserError(f"{path} holds no translations")
        own = languages or self.own_direction()
        languages = languages if {SOURCE, TARGET} & set(own) else own
        common = choose_sides(self.codes, languages, self._name)
        sides = {}
        for name, codes in self._codes.items():
            if not languages or self._is_by_locale(name):
                if all(set(side) & set(codes) for side in common):
                    sides[name] = common
                continue
            try:
                sides[name] = with_variants(choose_sides(codes, languages, name), codes)
            except UserError:
                if name in self.paths:
                    raise
        return sides

    def _is_by_locale(self, name: str) -> bool:
        return name not in self.paths and READERS.get(suffix_of(name)) in _BY_LOCALE

    @functools.cached_property
    def _codes(self) -> dict[str, list[str]]:
        return {name: self._codes_in(name) for name in expand(self.paths, self.files)}

    def _codes_in(self, name: str) -> list[str]:
        language = installed_language(name)
        if language and language != "en" and _is_compiled(name):
            return ["en", language]  # spares reading a whole system's catalogues
        orders = dict.fromkeys(tuple(entry.texts) for entry in self._entries(name))
        # An entry that lacks its source must not make the target the first language.
        codes = (code for order in sorted(orders, key=lambda o: len(o) < 2) for code in order)
        return list(dict.fromkeys(codes))

    def _entry_count(self, name: str) -> int:
        if not _is_compiled(name):
            return sum(1 for _ in self._entries(name))
        with self.opened(name) as file:
            header = file.stream.read(12)  # its mark, its revision, and the number of its strings
        count = int.from_bytes(header[8:], "little" if header[:1] == b"\xde" else "big")
        return max(count - 1, 0)  # The first string is the catalogue's own header.

    def _entries(self, name: str) -> Iterator[Entry]:
        with self.opened(name) as file:
            reader = reader_of(file)
            if reader is read_table:
                yield from read_table(file, alternatives=self.alternatives)
            else:
                yield from reader(file)

    def _seekable(self, name: str) -> BinaryIO:
        if name not in self._piped:
            stream = self.files.open(name)
            if stream.seekable():
                return stream
            with stream:
                content = stream.read(MAX_PIPED_BYTES + 1)
            if len(content) > MAX_PIPED_BYTES:
                raise UserError(
                    f"{name} is a pipe of more than the limit of {MAX_PIPED_BYTES:,} bytes; "
                    "save it as a file"
                )
            self._piped[name] = content
        return io.BytesIO(self._piped[name])


def _is_compiled(name: str) -> bool:
    return READERS.get(suffix_of(name)) is READERS[".mo"]


def _reason(entry: Entry, source: str | None, target: str | None) -> str:
    """Why the entry gives no pair; empty if it gives one."""
    if entry.left_out:
        return entry.left_out
    has_one_side = source is not None or target is not None
    if (source is None or target is None) and len(entry.texts) > has_one_side:
        return "other_languages"
    if is_blank(source or "") or is_blank(target or ""):
        return "untranslated"
    return "fuzzy" if entry.is_fuzzy else ""
