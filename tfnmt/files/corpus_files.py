"""A corpus as a user names it: two parallel files, files of translations, or monolingual text."""

import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from tfnmt.errors import UserError
from tfnmt.files.catalogue import READERS, EntryFiles, LocalFiles, expand, suffix_of
from tfnmt.files.entries import Languages
from tfnmt.text.languages import plain_code
from tfnmt.text.lines import stream_lines
from tfnmt.text.normalize import is_blank
from tfnmt.text.parallel import Pair, pair_lines


@dataclass(frozen=True)
class CorpusFiles:
    paths: tuple[str, ...]
    languages: Languages | None = None
    weight: float | None = None  # its share of training, beside the other corpora's

    @property
    def name(self) -> str:
        return " ".join(PurePath(path).name for path in self.paths[:2])

    @property
    def target_language(self) -> str | None:
        return plain_code(self.languages[1].split(",")[0]) if self.languages else None

    def pairs(
        self, encoding: str | None, files: LocalFiles, dropped: Counter[str]
    ) -> Iterator[Pair]:
        """Counts the untranslated and fuzzy entries in `dropped`."""
        if self._is_parallel_text(files):
            source, target = self.paths
            if source == target == "-":
                raise UserError("only one of the two files can be standard input")
            sides = _lines(source, encoding, files), _lines(target, encoding, files)
            yield from pair_lines(*sides, (source, target))
            return
        if "-" in self.paths:
            raise UserError("standard input can be only one of two parallel files")
        for source, target, entry in EntryFiles(
            self.paths, self.languages, encoding, files
        ).pairs():
            if is_blank(source) or is_blank(target):
                dropped["untranslated"] += 1
            elif entry.is_fuzzy:
                dropped["fuzzy"] += 1
            else:
                yield source, target

    def lines(self, encoding: str | None, files: LocalFiles) -> Iterator[str]:
        """As monolingual text."""
        return (line for path in self.paths for line in _lines(path, encoding, files))

    def file_names(self, files: LocalFiles) -> list[str]:
        return expand(self.paths, files)

    def _is_parallel_text(self, files: LocalFiles) -> bool:
        return len(self.paths) == 2 and not any(
            suffix_of(path) in READERS or files.inside(path) is not None for path in self.paths
        )


def _lines(path: str, encoding: str | None, files: LocalFiles) -> Iterator[str]:
    if path == "-":
        yield from stream_lines(sys.stdin.buffer, "standard input", encoding)
        return
    with files.open(path) as stream:
        yield from stream_lines(stream, path, encoding)
