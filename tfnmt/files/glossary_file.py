"""A glossary file, read the right way round for the language that a model writes."""

import logging
import os
from collections.abc import Iterator

from tfnmt.errors import UserError
from tfnmt.files.entries import SOURCE, Columns, Languages, sides_into
from tfnmt.files.entry_files import EntryFiles
from tfnmt.files.term_lists import glossary_in
from tfnmt.text.encodings import Encoding
from tfnmt.text.languages import base_language
from tfnmt.text.rules.glossary import Glossary
from tfnmt.text.rules.term_matcher import TermMatcher
from tfnmt.text.units import term_key

_WATCHED_LINES = 200

logger = logging.getLogger(__name__)


class GlossaryFile:
    def __init__(
        self,
        path: str | os.PathLike[str],
        languages: Languages | None = None,
        encoding: Encoding = None,
        columns: Columns | None = None,
    ) -> None:
        self._path, self._languages = os.fspath(path), languages
        self._files = EntryFiles(
            [self._path], languages, encoding, columns=columns, alternatives=True
        )
        self._codes = self._files.codes
        self._read: dict[Languages | None, Glossary] = {}
        self._lines_to_watch = 0 if columns else _WATCHED_LINES
        self._translations: TermMatcher | None = None

    def into(self, target: str | None) -> Glossary:
        """`target` is None if the model does not know its language."""
        languages = self._sides(target)
        if languages not in self._read:
            self._read[languages] = glossary_in(self._files, languages)
        return self._read[languages]

    def watching_direction(
        self, windows: Iterator[list[str]], target: str | None
    ) -> Iterator[list[str]]:
        """If nothing settles the direction, warns when the text holds translations and no term."""
        glossary, is_settled = self.into(target), self._sides(target) is not None
        for window in windows:
            if not is_settled and self._lines_to_watch > 0:
                self._watch(glossary, window[: self._lines_to_watch])
            yield window

    def _sides(self, target: str | None) -> Languages | None:
        if target is None:
            return self._languages
        if self._languages is None:
            return sides_into(target, self._codes, self._path)
        if base_language(self._languages[1]) != base_language(target):
            raise UserError(
                f"--languages reads {self._path} into {self._languages[1]}, but the model "
                f"translates into {target}"
            )
        return self._languages

    def _watch(self, glossary: Glossary, lines: list[str]) -> None:
        self._lines_to_watch -= len(lines)
        keys = {key for line in lines for key in glossary.keys_in_line(line)}
        # A term that is its own translation says nothing of the direction.
        if any(term_key(glossary.forms[key][0]) != term_key(key) for key in keys):
            self._lines_to_watch = 0
            return
        if self._translations is None:
            forms = {term_key(form) for forms in glossary.forms.values() for form in forms}
            self._translations = TermMatcher(
                dict.fromkeys(forms - {"", *map(term_key, glossary.forms)})
            )
        if any(map(self._translations.find, lines)):
            self._lines_to_watch = 0
            source, target = self._files.own_direction()
            option = "--columns" if source == SOURCE else f"--languages {target} {source}"
            logger.warning(
                "%s is read from %s to %s, but the text holds its translations and none of its "
                "terms. If it is the wrong way round, turn it with %s.",
                *(self._path, source, target, option),
            )
