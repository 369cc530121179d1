"""Takes a line apart into sentences and what stands between them, and joins their translations.

`tfnmt.runtime.graph.segments` does the same in the graph.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfnmt.runtime.translation import BLANK_LINE, Translation
from tfnmt.search.options import SearchOptions
from tfnmt.text.markers import BREAK, EDGE, JOINT
from tfnmt.text.normalize import composed
from tfnmt.text.patterns import LETTER, compiled, holds, rewritten
from tfnmt.text.rules import placeholders, sentences
from tfnmt.text.rules.glossary import Glossary
from tfnmt.text.rules.line_rules import CONTROLS, PLAIN_LINE, TRIMMING, LineRules
from tfnmt.text.rules.placeholder_syntax import WRAPPED

_LONGEST_PLAIN = 2000  # Failing to match a far longer line costs more than the shortcut saves.


class Segment(NamedTuple):
    text: str  # with its placeholders wrapped
    is_sentence: bool
    goes_on: bool = False  # whether anything follows it in the line
    line: int = 0  # its number among those that are translated together


class Candidates(NamedTuple):
    """N translations of a stretch of text, best first. The best stands in for any that it lacks."""

    texts: Sequence[str]
    totals: Sequence[float]  # of the scores of its searches
    searches: int
    has_terms: bool = False

    @classmethod
    def copied(cls, text: str, count: int) -> "Candidates":
        return cls([text] * count, [0.0] * count, 0)

    @classmethod
    def joined(cls, stretches: Sequence["Candidates"], separator: str = "") -> "Candidates":
        if len(stretches) == 1:
            return stretches[0]
        texts, totals, searches, has_terms = zip(*stretches, strict=True)
        return cls(
            [separator.join(rank) for rank in zip(*texts, strict=True)],
            [sum(rank) for rank in zip(*totals, strict=True)],
            sum(searches),
            any(has_terms),
        )


def split_line(
    line: str, rules: LineRules, options: SearchOptions, glossary: Glossary | None = None
) -> list[Segment]:
    """A line has at least one segment."""
    line = composed(line)
    names = rules.names if options.protect_placeholders else None
    is_plain = not glossary and len(line) < _LONGEST_PLAIN and compiled(PLAIN_LINE).fullmatch(line)
    if is_plain and not holds(line, rules.unusual) and not (names and names.may_be_in(line)):
        return [Segment(line, True)]
    line = rewritten(line, [*CONTROLS, *TRIMMING]).rstrip(" \t\n")
    if compiled(BLANK_LINE).fullmatch(line):
        return [Segment("", False)]
    wrapped = rewritten(line, rules.wrapping) if options.protect_placeholders else line
    wrapped = names.wrapped(wrapped) if names else wrapped
    wrapped = glossary.with_terms_held(wrapped, rules.held_forms) if glossary else wrapped
    wrapped = rewritten(wrapped, rules.joining_names)
    marked, held = placeholders.hold_back(wrapped, WRAPPED)
    if not holds(marked, LETTER):
        return [Segment(wrapped, False)]
    marked, edges = rewritten(marked, rules.cleaning), sentences.GAP_EDGES
    if options.split_sentences:
        has_capitals, edges = holds(marked, sentences.CAPITAL), sentences.EDGES
        marked = rewritten(
            marked, sentences.BREAKS if has_capitals else sentences.BREAKS_WITHOUT_CAPITALS
        )
    stretches = BREAK.join(map(_thinned, marked.split(BREAK))).split(BREAK)
    fields = [
        field
        for stretch in stretches
        for field in rewritten(EDGE + stretch + BREAK, edges).split(BREAK)
    ]
    last, waiting = max(index for index, field in enumerate(fields) if field), iter(held)
    return [
        Segment(placeholders.filled(field, waiting), holds(field, LETTER), index < last)
        for index, field in enumerate(fields)
        if field
    ]


def _thinned(marked: str) -> str:
    return rewritten(marked, sentences.THINNING) if holds(marked, sentences.CROWDED) else marked


def joined_line(
    segments: Sequence[Segment], translations: Iterator[Candidates], n_best: int
) -> list[Translation]:
    """Takes a translation for each sentence. Scores are averaged, and repeats left out."""
    line = Candidates.joined(
        [
            next(translations) if segment.is_sentence else Candidates.copied(segment.text, n_best)
            for segment in segments
        ]
    )
    found: dict[str, float] = {}
    for text, total in zip(line.texts, line.totals, strict=True):
        text = placeholders.unwrapped(text)
        text = rewritten(text, sentences.JOINS) if JOINT in text else text
        found.setdefault(text, total / max(line.searches, 1))
    return sorted((Translation(*item) for item in found.items()), key=lambda t: -t.score)
