"""How many of a glossary's terms a translation uses."""

from collections.abc import Sequence
from typing import NamedTuple

from tfnmt.text.normalize import normalize
from tfnmt.text.rules.glossary import Glossary
from tfnmt.text.rules.placeholders import wrapped_corpus_text


class TermUse(NamedTuple):
    matched: int  # in the sources
    used: int  # of those: one of its forms is in the translation, exactly as written

    @property
    def accuracy(self) -> float | None:
        return self.used / self.matched if self.matched else None


def term_use(sources: Sequence[str], translations: Sequence[str], glossary: Glossary) -> TermUse:
    verdicts = [
        any(form in translation for form in glossary.forms[key])
        for source, translation in zip(sources, translations, strict=True)
        for key in glossary.keys_in_line(wrapped_corpus_text(normalize(source)))
    ]
    return TermUse(len(verdicts), sum(verdicts))
