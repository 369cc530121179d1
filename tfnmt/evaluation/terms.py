"""How many of a glossary's terms a translation uses."""

from collections.abc import Sequence
from typing import NamedTuple

from tfnmt.text.rules.glossary import Glossary


class TermUse(NamedTuple):
    matched: int  # in the sources
    used: int  # of those: one of its forms is in the translation, exactly as written

    @property
    def accuracy(self) -> float | None:
        return self.used / self.matched if self.matched else None


def term_use(sources: Sequence[str], translations: Sequence[str], glossary: Glossary) -> TermUse:
    pairs = zip(sources, translations, strict=True)
    verdicts = [is_used for pair in pairs for is_used in glossary.terms_used(*pair)]
    return TermUse(len(verdicts), sum(verdicts))
