"""A corpus as a user names it: two parallel files, files of translations, or monolingual text."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

from tfnmt.errors import UserError
from tfnmt.files.catalogue import READERS, LocalFiles, expand, suffix_of
from tfnmt.files.entries import Columns, Languages
from tfnmt.files.entry_files import EntryFiles
from tfnmt.files.resource_pairs import as_resource_pairs
from tfnmt.text.encodings import STANDARD_INPUT, Encoding
from tfnmt.text.languages import plain_code
from tfnmt.text.lines import stream_lines
from tfnmt.text.parallel import Pair, pair_lines


@dataclass(frozen=True)
class CorpusFiles:
    paths: tuple[str, ...]
    languages: Languages | None = None
    weight: float | None = None  # its share of training, beside the other corpora's
    columns: Columns | None = None
    # `in_one_direction` sets these two: the languages as read, and the files that it has scanned.
    direction: Languages | None = None
    scanned: EntryFiles | None = field(default=None, compare=False, repr=False)

    @property
    def name(self) -> str:
        return " ".join(PurePath(path).name for path in self.paths[:2])

    @property
    def target_language(self) -> str | None:
        return plain_code(self.languages[1].split(",")[0]) if self.languages else None

    def pairs(self, encoding: Encoding, files: LocalFiles, dropped: Counter[str]) -> Iterator[Pair]:
        """Counts the entries that give no pair in `dropped`, by reason."""
        if entries := self.entry_files(encoding, files):
            yield from (pair[:2] for pair in entries.pairs(dropped, self.direction))
            return
        source, target = self.paths
        if source == target == "-":
            raise UserError("only one of the two files can be standard input")
        if self.columns:
            raise UserError(f"--columns is for tables, and {self.name} are parallel text")
        sides = _lines(source, encoding, files), _lines(target, encoding, files)
        yield from pair_lines(*sides, (source, target))

    def entry_files(self, encoding: Encoding, files: LocalFiles) -> EntryFiles | None:
        """None for two files of parallel text."""
        if self.scanned:
            return self.scanned
        entries = EntryFiles(self.paths, self.languages, encoding, files, self.columns)
        if (resources := as_resource_pairs(entries)) or self._is_parallel_text(files):
            return resources
        if "-" in self.paths:
            raise UserError("standard input can be only one of two parallel files")
        return entries

    def lines(self, encoding: Encoding, files: LocalFiles) -> Iterator[str]:
        """As monolingual text."""
        return (line for path in self.paths for line in _lines(path, encoding, files))

    def file_names(self, files: LocalFiles) -> list[str]:
        return expand(self.paths, files)

    def _is_parallel_text(self, files: LocalFiles) -> bool:
        return len(self.paths) == 2 and not any(
            suffix_of(path) in READERS or files.inside(path) is not None for path in self.paths
        )


def _lines(path: str, encoding: Encoding, files: LocalFiles) -> Iterator[str]:
    if path == "-":
        yield from stream_lines(sys.stdin.buffer, STANDARD_INPUT, encoding)
        return
    with files.open(path) as stream:
        yield from stream_lines(stream, path, encoding)
