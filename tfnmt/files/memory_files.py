"""Files of translations as a memory, read the right way round for the language of a model."""

import dataclasses
import os
from collections import Counter
from collections.abc import Iterator, Sequence

from tfnmt.errors import UserError
from tfnmt.files.catalogue import LocalFiles
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.files.direction import by_endings
from tfnmt.files.entries import Columns, Languages, sides_into
from tfnmt.files.memory_cache import cached_memory
from tfnmt.files.resource_pairs import ResourcePairs
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import base_language
from tfnmt.text.parallel import Pair
from tfnmt.text.rules.memory import TranslationMemory


class MemoryFiles:
    """Whatever `--train` takes."""

    def __init__(
        self,
        paths: Sequence[str | os.PathLike[str]],
        languages: Languages | None = None,
        encoding: Encoding = None,
        columns: Columns | None = None,
    ) -> None:
        self._corpus = CorpusFiles(tuple(map(str, paths)), languages, columns=columns)
        self._encoding = encoding
        self._entries = self._corpus.entry_files(encoding, LocalFiles())
        self._read: dict[str | None, TranslationMemory] = {}

    def into(self, target: str | None) -> TranslationMemory:
        """`target` is None if the model does not know its language."""
        if target not in self._read:
            corpus = self._corpus
            # Before the sides are chosen, which takes a pass over the files.
            reading = target, corpus.languages, corpus.columns, self._encoding
            self._read[target] = cached_memory(self._files(), reading, lambda: self._pairs(target))
        return self._read[target]

    def _files(self) -> list[str]:
        if isinstance(self._entries, ResourcePairs):
            return [*self._entries.sources.values(), *self._entries.sources]
        return self._corpus.file_names(LocalFiles())

    def _pairs(self, target: str | None) -> Iterator[Pair]:
        corpus, sides = self._corpus, self._corpus.languages
        if self._entries is None:
            sides = sides or by_endings(corpus.paths)
        elif target and not sides:
            sides = sides_into(target, self._entries.codes, corpus.name)
        if target and sides and base_language(sides[1]) != base_language(target):
            raise UserError(
                f"the memory {corpus.name} goes into {sides[1]}, but the model translates into "
                f"{target}"
            )
        corpus = dataclasses.replace(corpus, direction=sides, scanned=self._entries)
        return corpus.pairs(self._encoding, LocalFiles(), Counter())
