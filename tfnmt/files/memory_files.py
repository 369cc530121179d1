"""Files of translations as a memory, read the right way round for the language of a model."""

import dataclasses
import os
from collections import Counter
from collections.abc import Sequence

from tfnmt.errors import UserError
from tfnmt.files.catalogue import LocalFiles
from tfnmt.files.corpus_files import CorpusFiles
from tfnmt.files.direction import by_endings
from tfnmt.files.entries import Columns, Languages, sides_into
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import base_language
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
        self._read: dict[Languages | None, TranslationMemory] = {}

    def into(self, target: str | None) -> TranslationMemory:
        """`target` is None if the model does not know its language."""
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
        if sides not in self._read:
            corpus = dataclasses.replace(corpus, direction=sides, scanned=self._entries)
            self._read[sides] = TranslationMemory(
                corpus.pairs(self._encoding, LocalFiles(), Counter())
            )
        return self._read[sides]
