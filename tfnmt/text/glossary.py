"""Source terms, and the translations that they must get."""

import functools
from collections.abc import Iterable, Mapping

from tfnmt.errors import UserError
from tfnmt.text.markers import RESERVED
from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import compiled
from tfnmt.text.placeholders import hold_back
from tfnmt.text.term_matcher import MAX_TERM_CHARACTERS, Match, TermMatcher
from tfnmt.text.units import term_key

MAX_FORMS = 16


class Glossary:
    """Of a term's several forms, any one will do, and a model is offered the first."""

    def __init__(self, entries: Mapping[str, str | Iterable[str]] | None = None) -> None:
        self.forms: dict[str, list[str]] = {}  # by the source term's key
        for source, forms in (entries or {}).items():
            self.add(source, [forms] if isinstance(forms, str) else forms)

    def __len__(self) -> int:
        return len(self.forms)

    def add(self, source: str, forms: Iterable[str]) -> str:
        """Adds to any forms that the term has. Returns its key."""
        key, new = term_key(source), list(filter(None, map(normalize, forms)))
        if not key or not new:
            raise UserError(f"the glossary entry {source!r} lacks a term or a translation")
        if max(len(source), *map(len, new)) > MAX_TERM_CHARACTERS:
            raise UserError(
                f"the glossary entry {source[:40]!r} is longer than the limit of "
                f"{MAX_TERM_CHARACTERS} characters"
            )
        if compiled(RESERVED).search("".join(new)):
            raise UserError(f"the glossary entry {source!r} holds a character that tfnmt reserves")
        self.forms[key] = list(dict.fromkeys([*self.forms.get(key, ()), *new]))
        if len(self.forms[key]) > MAX_FORMS:
            raise UserError(f"{source!r} has more than the limit of {MAX_FORMS} translations")
        vars(self).pop("_matcher", None)
        return key

    def find(self, sentence: str) -> list[Match]:
        return self._matcher.find(sentence)

    def rows_for(self, line: str) -> str:
        """The entries that may match in a raw line, as a SavedModel takes them."""
        text = normalize(line.replace("\u00a0", " "))
        keys = self._matcher.keys_in(hold_back(text)[0]) | self._matcher.keys_in(normalize(line))
        return "\n".join("\t".join([key, *self.forms[key]]) for key in sorted(keys))

    @functools.cached_property
    def _matcher(self) -> TermMatcher:
        return TermMatcher(self.forms)
