"""Answers lines, and sentences within them, from a translation memory. The engine gets the rest."""

import functools
from collections.abc import Callable

from tfnmt.runtime.python.segments import Candidates, Segment, joined_line, split_line
from tfnmt.runtime.translation import Translation
from tfnmt.search.options import SearchOptions
from tfnmt.text.rules.line_rules import LineRules
from tfnmt.text.rules.memory import TranslationMemory
from tfnmt.text.rules.placeholders import unwrapped
from tfnmt.text.rules.profile import CorpusProfile


def translate_with_memory(
    lines: list[str],
    memory: TranslationMemory,
    translate: Callable[[list[str]], list[list[Translation]]],
    n_best: int,
) -> list[list[Translation]]:
    """What the memory gives has no alternatives, and adds nothing to a line's score."""
    layouts = [_layout(line, memory) for line in lines]
    found = translate([s.text for layout in layouts for s in layout if s.is_sentence])
    candidates = (_candidates(translations, n_best) for translations in found)
    return [joined_line(layout, candidates, n_best) for layout in layouts]


def _layout(line: str, memory: TranslationMemory) -> list[Segment]:
    """Its segments: matches are text to copy, and the others plain text to translate."""
    if whole := memory.match(line):
        return [Segment(whole, False)]
    segments = split_line(line, _rules(), SearchOptions())
    texts = [unwrapped(segment.text) for segment in segments]
    matches = [s.is_sentence and memory.match(t) for s, t in zip(segments, texts, strict=True)]
    if not any(matches):
        return [Segment(line, True)]
    return [
        Segment(match or text, segment.is_sentence and not match)
        for segment, text, match in zip(segments, texts, matches, strict=True)
    ]


def _candidates(translations: list[Translation], n_best: int) -> Candidates:
    texts, scores = zip(
        *translations, *translations[:1] * (n_best - len(translations)), strict=True
    )
    return Candidates(texts, scores, 1)


@functools.cache
def _rules() -> LineRules:
    return LineRules(CorpusProfile.of_anything())
