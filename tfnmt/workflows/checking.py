"""Translates with the checks on, and sums up what they flag."""

import heapq
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tfnmt.files.documents.flagged import Flagged
from tfnmt.text.rules.checks import Review

if TYPE_CHECKING:
    from tfnmt.runtime.translator import Translator

_NAMED_LINES = 5

logger = logging.getLogger(__name__)


class CheckingTranslator:
    """Its translations carry their flags, for documents to note."""

    def __init__(self, translator: "Translator") -> None:
        self._translator, self.languages = translator, translator.languages
        self.flags = Counter[str]()
        self._count = self._flagged = 0
        self._riskiest: list[tuple[float, int]] = []

    def translate(self, lines: list[str], *, to: str | None = None) -> list[str]:
        return list(self.stream(lines, live=False, to=to))

    def stream(self, lines: Iterable[str], *, live: bool, to: str | None) -> Iterator[str]:
        return map(self._noted, self._translator.stream_reviews(lines, live=live, to=to))

    def log_summary(self, *, by_line: bool) -> None:
        if not self._flagged:
            return
        kinds = ", ".join(f"{count:,} {flag}" for flag, count in self.flags.most_common())
        lines = ", ".join(str(number) for _, number in sorted(self._riskiest, reverse=True))
        advice = f" Look first at line{'s' * (self._flagged > 1)} {lines}." * by_line
        logger.info(
            "Flagged %s of %s: %s.%s", f"{self._flagged:,}", f"{self._count:,}", kinds, advice
        )

    def _noted(self, review: Review) -> str:
        self._count += 1
        if review.flags:
            self._flagged += 1
            self.flags.update(review.flags)
            self._riskiest = heapq.nlargest(
                _NAMED_LINES, [*self._riskiest, (review.risk, self._count)]
            )
        return Flagged(review.text, review.flags)
