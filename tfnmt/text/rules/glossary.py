"""Source terms, and the translations that they must get."""

import functools
from collections.abc import Iterable, Mapping

from tfnmt.errors import UserError
from tfnmt.text.markers import HELD_END, RESERVED, VALUE
from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import Rewrite, compiled, holds, rewritten
from tfnmt.text.rules.line_rules import readings
from tfnmt.text.rules.placeholder_syntax import WRAPPED
from tfnmt.text.rules.placeholders import UNWRAPPING, wrapped_corpus_text
from tfnmt.text.rules.sentences import CAPITAL
from tfnmt.text.rules.term_matcher import MAX_TERM_CHARACTERS, Match, Span, TermMatcher
from tfnmt.text.units import SPACES, WORD_CHARACTER, split_units, term_key, unit_key

MAX_FORMS = 16
MAX_FORCED_CHARACTERS = 64
# A placeholder is one unit of a line, so a term may be or hold it, but never lies inside it.
LINE_UNIT = f"[{SPACES}]*(?:{WRAPPED}|{WORD_CHARACTER}+|[^ ])"
CASED_KEY: list[Rewrite] = [
    *UNWRAPPING,
    (f"[{SPACES}]*({WORD_CHARACTER}+|[^ ]|$)", r"\1 "),
    (f"^[{SPACES}]+|[{SPACES}]+$", ""),
    ("’", "'"),
]
NOT_PLAIN = rf"[^\p{{L}}\p{{M}}{SPACES}'’-]"
SMALL_LETTER = r"\p{Ll}"


class Glossary:
    """Of a term's several forms, any one will do, and a model is offered the first.

    A term without small letters matches only as it is written; any other matches in any case.
    """

    def __init__(self, entries: Mapping[str, str | Iterable[str]] | None = None) -> None:
        self.forms: dict[str, list[str]] = {}  # by the source term's key
        for source, forms in (entries or {}).items():
            self.add(source, [forms] if isinstance(forms, str) else forms)

    def __len__(self) -> int:
        return len(self.forms)

    def add(self, source: str, forms: Iterable[str]) -> str:
        """Adds to any forms that the term has. Returns its key."""
        key, new = _key_of(source), list(filter(None, map(normalize, forms)))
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
        """In a sentence as a model reads it, where `with_terms_held` has left only plain terms."""
        return self._matcher.find(sentence)

    def keys_in_line(self, wrapped: str) -> list[str]:
        """The key of each match, in a line whose placeholders are wrapped."""
        return [span.key for span in self._spans(split_units(wrapped, LINE_UNIT))]

    def terms_used(self, source: str, translation: str) -> list[bool]:
        """For each match in a raw line, whether one of its forms is there exactly as written."""
        keys = self.keys_in_line(wrapped_corpus_text(normalize(source)))
        return [any(form in translation for form in self.forms[key]) for key in keys]

    def with_terms_held(self, wrapped: str, held_forms: str | None = None) -> str:
        """Makes a placeholder of the first form of each term that the search cannot put in.

        The text rules could take such a term apart or change its case, or a form is so long that
        forcing it would take quadratic time. So it is too if that form holds `held_forms`.
        """
        units = split_units(wrapped, LINE_UNIT)
        for key, first, stop in self._spans(units):
            text, forms = "".join(units[first:stop]), self.forms[key]
            is_long = max(map(len, forms)) > MAX_FORCED_CHARACTERS
            is_held = is_long or (held_forms and holds(forms[0], held_forms))
            if is_held or holds(text, NOT_PLAIN) or holds(key, CAPITAL):
                space = text[: len(text) - len(text.lstrip(SPACES))]
                units[first:stop] = [space + VALUE + forms[0] + HELD_END] + [""] * (
                    stop - first - 1
                )
        return "".join(units)

    def rows_for(self, line: str) -> str:
        """The entries that may match in a raw line, as a SavedModel takes them."""
        keys = set()
        for text in readings(line):
            cased = list(map(_cased, split_units(text)))
            lower = list(map(unit_key, cased))
            keys |= {span.key for span in self._matcher.occurrences(cased, lower)}
        return "\n".join("\t".join([key, *self.forms[key]]) for key in sorted(keys))

    def _spans(self, units: list[str]) -> list[Span]:
        cased = [rewritten(unit, CASED_KEY) if HELD_END in unit else _cased(unit) for unit in units]
        return self._matcher.spans(cased, list(map(unit_key, cased)))

    @functools.cached_property
    def _matcher(self) -> TermMatcher:
        return TermMatcher(self.forms)


def _key_of(term: str) -> str:
    if holds(term, SMALL_LETTER):
        return term_key(term)
    return " ".join(map(_cased, split_units(normalize(term))))


def _cased(unit: str) -> str:
    return unit.lstrip(SPACES).replace("’", "'")
