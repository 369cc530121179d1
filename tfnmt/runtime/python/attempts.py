"""Translates sentences so that their placeholders and numbers all arrive.

A model first reads the numbers as text, so that it can write them as the target language does. If
it changes one, it gets the sentence again with slots for them.
`tfnmt.runtime.graph.attempts` does the same in the graph.
"""

from collections.abc import Callable, Sequence

from tfnmt.runtime.python.segments import Candidates, Segment
from tfnmt.search.options import SearchOptions
from tfnmt.text.normalize import normalize
from tfnmt.text.patterns import LETTER, compiled, holds, rewritten
from tfnmt.text.rules import capitals, numbers, placeholders, sentences
from tfnmt.text.rules.folding import FOLDED, folded
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.rules.restoring import put_back


def translate_sentences(
    segments: Sequence[Segment],
    translate: Callable[[list[tuple[str, int]]], list[Candidates]],
    rules: LineRules,
    options: SearchOptions,
    dotless: bool,
    n_best: int,
) -> list[Candidates]:
    """`translate` takes texts as a model reads them, each with its line.

    `dotless` is of the target language.
    """

    def attempt(segments: Sequence[Segment]) -> list[tuple[Candidates, bool]]:
        attempts = [_Attempt(segment, rules, options, dotless) for segment in segments]
        found = iter(translate([(a.as_read, a.line) for a in attempts if a.has_letters]))
        return [
            a.result(next(found) if a.has_letters else Candidates.copied(a.source, n_best))
            for a in attempts
        ]

    results = attempt(segments)
    failed = [
        segment._replace(text=rewritten(segment.text, numbers.HOLDING))
        for segment, (_, kept) in zip(segments, results, strict=True)
        if not kept
    ]
    again = iter(attempt(failed) if failed else [])
    return [found if kept else next(again)[0] for found, kept in results]


class _Attempt:
    def __init__(
        self, sentence: Segment, rules: LineRules, options: SearchOptions, dotless: bool
    ) -> None:
        self._rules, self._guards = rules, options.protect_placeholders
        self._dotless, self._goes_on, self.line = dotless, sentence.goes_on, sentence.line
        text, self._held = placeholders.hold_back(sentence.text)
        if holds(text, FOLDED):
            text = folded(text, rules.folds)
        self._shouts = options.restore_capitals and capitals.is_in_capitals(text)
        if self._shouts:
            text = capitals.in_sentence_case(text, rules.profile.dotless_source)
        if self._held:
            text = placeholders.slotted(rewritten(text, rules.spacing))
        self.source = normalize(text)
        self.as_read = rewritten(self.source, rules.writing_slots)
        self.has_letters = holds(self.source, LETTER)

    def result(self, found: Candidates) -> tuple[Candidates, bool]:
        """The translations, and whether the best has kept its numbers.

        A glossary's terms stay exactly as written, so nothing beside them is changed.
        """
        texts, totals, kept = list[str](), [], []
        for text, total in zip(found.texts, found.totals, strict=True):
            if self._held:
                text = rewritten(text, self._rules.reading_slots)
            if self._guards and not found.has_terms:
                text = self._without_inventions(text)
            kept.append(not self._guards or numbers.has_numbers_of(self.source, text))
            if self._shouts and not found.has_terms:
                text = capitals.in_capitals(text, self._dotless)
            if self._held or holds(text, placeholders.SLOT):
                text = put_back(self.source, text, self._held)
            texts.append(text if kept[-1] or not texts else texts[0])
            totals.append(total if kept[-1] else found.totals[0])
        return Candidates(texts, totals, found.searches), kept[0]

    def _without_inventions(self, text: str) -> str:
        if self._held:
            text = compiled(placeholders.INVENTED).sub("", text)
        if holds(text, numbers.DIGIT) and not holds(self.source, self._rules.has_numbers):
            text = rewritten(text, numbers.WITHOUT_LONG_NUMBERS)
            text = text if holds(text, LETTER) else self.source
        closing = compiled(sentences.CLOSING_MARK).search(self.source)
        if closing or (self._goes_on and not holds(self.source, sentences.FULL_STOP)):
            bare = rewritten(text, sentences.WITHOUT_FULL_STOP)
            text = text if bare == text else bare + (closing[0] if closing else "")
        return text
